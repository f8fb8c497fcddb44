"""Concurrent writes to one name, through two workers on each database."""

import random
import secrets
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api.calls import SET_B, classifier, refusal
from tests.server import Server, wait_for

TWO_ROWS = {"data": {"x": [[2], [8]], "y": ["a", "b"]}}


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def workers(request, tmp_path_factory):
    """A client for each of two processes on one store, so that a test chooses where a request goes."""
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgres" else ""
    shared = {"PARAFIT_DATABASE_URL": url, "PARAFIT_DATA_DIR": tmp_path_factory.mktemp("data")}
    with (
        Server(tmp_path_factory.mktemp("one"), **shared) as one,
        Server(tmp_path_factory.mktemp("other"), **shared) as other,
    ):
        yield one.client, other.client


def at_once(workers, number, method, path, **options):
    with ThreadPoolExecutor(number) as pool:
        return list(pool.map(lambda n: workers[n % 2].request(method, path, **options), range(number)))


@pytest.mark.parametrize("number", [2, 24])
def test_updates_at_once_all_land_one_after_another(workers, number):
    name = classifier(workers[0], SET_B, f"m{number}")["name"]
    replies = at_once(workers, number, "POST", f"/models/{name}/update", json=TWO_ROWS)
    landed = sorted((reply.json()["version"], reply.json()["n_rows"]) for reply in replies)
    assert landed == [(1 + n, 6 + 2 * n) for n in range(1, number + 1)]
    assert workers[1].get(f"/models/{name}").json()["n_rows"] == 6 + 2 * number


def test_tries_of_one_update_add_its_rows_once(workers):
    classifier(workers[0], SET_B, "once")
    at_once(workers, 8, "POST", "/models/once/update", json=TWO_ROWS, headers={"Idempotency-Key": "u"})
    assert [model["n_rows"] for model in workers[1].get("/models?name=once").json()["items"]] == [8, 6]


def test_a_pinned_version_is_updated_as_it_is(workers):
    classifier(workers[0], SET_B, "pinned")
    replies = at_once(workers, 4, "POST", "/models/pinned@1/update", json=TWO_ROWS)
    assert [reply.json()["n_rows"] for reply in replies] == [8] * 4


def test_deletes_at_once_each_remove_a_version(workers):
    for _ in range(48):
        classifier(workers[0], SET_B, "many")
    for left in (40, 32, 24):
        assert [reply.status_code for reply in at_once(workers, 8, "DELETE", "/models/many")] == [204] * 8
        assert workers[0].get("/models/many").json()["version"] == left


def test_deletes_at_once_each_remove_a_version_of_a_data_set(workers):
    for _ in range(8):
        workers[0].post("/datasets", files={"file": ("a.csv", b"x,y\n1,2\n")}, data={"name": "many"})
    statuses = [reply.status_code for reply in at_once(workers, 10, "DELETE", "/datasets/many")]
    assert sorted(statuses) == [204] * 8 + [404] * 2


def test_a_key_in_quotes_is_the_same_key(workers):
    body = {"spec": {"kind": "gaussian"}, "data": SET_B}
    first, second = (
        client.post("/models", json=body, headers={"Idempotency-Key": key}).json()
        for client, key in zip(workers, ['"k"', "k"], strict=True)
    )
    assert first["id"] == second["id"]


@pytest.mark.parametrize("pin", ["", "@1"])
def test_a_model_that_is_deleted_during_its_update_stays_deleted(workers, pin):
    one, other = workers
    file = {"file": ("rows.csv", b"x,y\n" + b"2,a\n8,b\n" * 300_000)}
    rows = {"data": {"dataset": one.post("/datasets", files=file).json()["id"], "target": "y"}}

    def race():
        name = classifier(one, SET_B, f"m{secrets.token_hex(6)}")["name"]
        with ThreadPoolExecutor(1) as pool:
            updating = pool.submit(one.post, f"/models/{name}{pin}/update", json=rows)
            time.sleep(random.uniform(0, 0.03))
            assert other.delete(f"/models/{name}").status_code == 204
        left = [model["version"] for model in other.get("/models", params={"name": name}).json()["items"]]
        # The deletion came first, came midway, or took the version that the update had stored.
        assert (updating.result().status_code, left) in [(404, []), (409, []), (201, [1])]
        return updating.result().status_code == 409 and updating.result()

    assert "deleted during this update" in refusal(wait_for(race), 409)
