import re

import pytest

from tests.api.calls import SET_B, refusal
from tests.docs import ROOT
from tests.server import Server, wait_for

FULL = {"Authorization": "Bearer full-key"}
PREDICTING = {"Authorization": "Bearer predicting-key"}
FIT = {"spec": {"kind": "gaussian"}, "data": SET_B, "name": "b"}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    keys = {"PARAFIT_API_KEYS": "other-key,full-key", "PARAFIT_PREDICT_KEYS": "predicting-key"}
    with Server(tmp_path_factory.mktemp("keyed"), PARAFIT_DEBUG="false", **keys) as server:
        assert server.client.post("/models", json=FIT, headers=FULL).status_code == 201
        yield server


def test_every_operation_needs_a_key_unless_it_is_published_as_open(keyed):
    opened = set()
    for path, operations in keyed.client.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            reply = keyed.client.request(method, path.replace("{", "").replace("}", ""))
            if operation.get("security") == []:
                assert reply.status_code == 200
                opened.add(path)
            else:
                assert (reply.status_code, reply.headers["www-authenticate"]) == (401, "Bearer")
    assert {path.removeprefix("/v2") for path in opened} <= {"/health", "/health/live", "/health/ready"}
    assert keyed.client.get("/docs").status_code == 200


@pytest.mark.parametrize("header", ["Bearer wrong", "Bearer", "Basic full-key", "full-key"])
def test_other_credentials_are_refused(keyed, header):
    assert "Bearer <key>" in refusal(keyed.client.get("/models", headers={"Authorization": header}), 401)


def test_a_predict_key_can_only_predict_on_the_rows_it_sends(keyed):
    client = keyed.client
    assert client.post("/models/b/predict", json={"data": {"x": [[1]]}}, headers=PREDICTING).is_success
    for method, path in [("GET", "/models"), ("DELETE", "/models/b"), ("POST", "/models"), ("GET", "/jobs")]:
        assert "only predict" in refusal(client.request(method, path, headers=PREDICTING), 403)
    stored = client.post("/models/b/predict", json={"data": {"dataset": "any"}}, headers=PREDICTING)
    assert "stored data sets" in refusal(stored, 403)


def test_keys_and_rows_stay_out_of_the_log(keyed):
    bad = {**FIT, "data": {"x": [["private"]], "y": ["private"]}}
    reply = keyed.client.post("/models?key=full-key", json=bad, headers=FULL)
    wait_for(lambda: reply.headers["x-request-id"] in keyed.log)
    assert "private" not in keyed.log
    assert "-key" not in keyed.log


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Origin": "https://page.example"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_without_keys_a_foreign_host_or_origin_is_refused(client, headers, status):
    assert client.get("/jobs", headers=headers).status_code == status


@pytest.mark.parametrize("further", ["", "models.example"])
def test_with_compose_another_container_calls_the_service_by_its_name(start_server, further):
    (hosts,) = re.findall(r"^ +PARAFIT_ALLOWED_HOSTS: (.*)", (ROOT / "docker-compose.yml").read_text(), re.M)
    client = start_server(PARAFIT_ALLOWED_HOSTS=hosts.replace("${PARAFIT_ALLOWED_HOSTS:-}", further)).client
    assert client.get("/jobs", headers={"Host": "parafit:8000"}).is_success
    assert client.get("/jobs", headers={"Host": "models.example"}).is_success == bool(further)


def test_listed_hosts_and_origins_are_allowed(start_server):
    origin = "https://page.example"
    client = start_server(PARAFIT_ALLOWED_HOSTS="models.example", PARAFIT_ALLOWED_ORIGINS=origin).client
    reply = client.get("/jobs", headers={"Host": "models.example:443", "Origin": origin})
    assert (reply.status_code, reply.headers["access-control-allow-origin"]) == (200, origin)
    assert client.options(
        "/jobs", headers={"Origin": origin, "Access-Control-Request-Method": "POST"}
    ).is_success
    assert "ALLOWED_ORIGINS" in refusal(client.get("/jobs", headers={"Origin": "https://other.example"}), 403)
