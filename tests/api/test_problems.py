import gzip
import json
import logging
import re

import pytest

from parafit.server.logs import JsonLines
from parafit.server.operations.failures import explain
from tests.api.calls import SET_B, refusal, refused

SPEC = {"kind": "gaussian"}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            {"spec": SPEC | {"shrinkge": 0}, "data": SET_B},
            "spec has no field 'shrinkge'. Did you mean 'shrinkage'?",
        ),
        ({"sepc": SPEC, "data": SET_B}, "The body has no field 'sepc'. Did you mean 'spec'?"),
        ({"spec": {"kind": "polynomial"}, "data": SET_B}, "spec.order is required."),
        ({"spec": {}, "data": SET_B}, "spec needs the field 'kind'."),
        ({"spec": {"kind": "tree"}, "data": SET_B}, "'polynomial', 'average', not 'tree'."),
        (
            {"spec": SPEC | {"pooling": 2}, "data": SET_B},
            "spec.pooling should be less than or equal to 1, not 2.",
        ),
        ({"spec": SPEC, "data": []}, "data should be an object."),
    ],
)
def test_a_fault_names_its_field(client, body, expected):
    assert expected in refused(client, "/models", **body)


def test_many_long_faults_get_a_short_reply(client):
    assert "more faults" in refused(client, "/models", **{f"{i}{'é' * 5000}": 0 for i in range(200)})


@pytest.mark.parametrize(
    "body", [b'{"\\ud800": 1}', b'{"spec": {"kind": "\\ud800"}}', b'{"name": NaN}', b"7", b""]
)
def test_odd_bodies_are_refused(client, body):
    assert refusal(client.post("/models", content=body))


def test_routes_methods_and_queries(client):
    assert "/docs" in refusal(client.get("/nothing"), 404)
    assert "PUT" in refusal(client.put("/jobs"), 405)
    assert refusal(client.get("/jobs?limit=0")).startswith("limit should be greater")
    assert list(client.get("/v2/nothing/here").json()) == ["error"]


@pytest.mark.parametrize(
    ("path", "allowed"),
    [
        ("/models", "GET, HEAD, POST"),
        ("/models/m", "DELETE, GET, HEAD"),
        ("/models/m/predict", "POST"),
        ("/datasets", "GET, HEAD, POST"),
    ],
)
def test_a_wrong_method_is_told_all_the_right_ones(client, path, allowed):
    reply = client.patch(path)
    assert (reply.status_code, reply.headers["allow"]) == (405, allowed)
    assert 405 not in {client.request(method, path).status_code for method in allowed.split(", ")}


@pytest.mark.parametrize("path", ["/models", "/models/m/predict", "/datasets"])
def test_a_compressed_body_gets_415(client, path):
    reply = client.post(path, content=gzip.compress(b"{}"), headers={"Content-Encoding": "gzip"})
    assert "compressed" in refusal(reply, 415)


def test_every_operation_publishes_its_errors(client):
    document = client.get("/openapi.json").json()
    assert "ValidationError" not in json.dumps(document)
    operations = [operation for path in document["paths"].values() for operation in path.values()]
    assert all({"4XX", "5XX"} <= operation["responses"].keys() for operation in operations)
    assert len({operation["operationId"] for operation in operations}) == len(operations)


def test_the_docs_load_only_from_the_service(client):
    links = re.findall(r'(?:src|href)="([^"]+)"', client.get("/docs").text)
    assert len(links) == 3
    for link in links:
        assert link.startswith("docs/")
        assert client.get(link).is_success


def test_a_fault_of_the_service_is_logged_without_its_message(caplog, capfd):
    with caplog.at_level(logging.ERROR):
        error = explain(ValueError("a private row"), request_id="r1")
    JsonLines(debug=False).emit(caplog.records[0])
    line = capfd.readouterr().err
    assert (error.status, json.loads(line)["request_id"], json.loads(line)["error"]) == (
        500,
        "r1",
        "ValueError",
    )
    assert "private" not in line + error.detail
