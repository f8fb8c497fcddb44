from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parafit.server.api.idempotency import Fingerprint
from tests.api.calls import SET_B, refusal

FIT = {"spec": {"kind": "gaussian"}, "data": SET_B}
CSV = b"x,y\n1,a\n2,b\n"


@pytest.fixture
def key():
    return {"Idempotency-Key": str(uuid4())}


creates = pytest.mark.parametrize(
    ("path", "options"),
    [
        ("/models", {"json": FIT | {"name": "once"}}),
        ("/model-selection", {"json": {"data": SET_B, "validation": {"folds": 3}}}),
        ("/jobs", {"json": {"kind": "models", "request": FIT}}),
        ("/datasets", {"files": {"file": ("rows.csv", CSV)}, "data": {"name": "once"}}),
    ],
)


@creates
def test_a_repeat_does_not_bring_back_what_was_deleted(client, key, path, options):
    first = client.post(path, headers=key, **options).json()
    assert client.delete(f"{path}/{first['id']}").status_code == 204
    assert "has been deleted" in refusal(client.post(path, headers=key, **options), 409)
    assert client.get(f"{path}/{first['id']}").status_code == 404


@pytest.mark.parametrize(("path", "rest"), [("/models", {"spec": FIT["spec"]}), ("/model-selection", {})])
def test_a_repeat_gives_the_first_answer_after_a_name_has_moved(client, key, path, rest):
    replies = []
    for last in (9, 90):
        rows = f"x,y\n1,a\n2,a\n3,a\n5,b\n7,b\n{last},b\n".encode()
        client.post("/datasets", files={"file": ("rows.csv", rows)}, data={"name": "moving"})
        body = {"data": {"dataset": "moving", "target": "y"}, **rest}
        replies.append(client.post(path, json=body, headers=key).raise_for_status().json())
    assert replies[0] == replies[1]


@creates
def test_repeats_store_one_thing_even_when_they_overlap(client, key, path, options):
    with ThreadPoolExecutor(3) as pool:
        replies = list(pool.map(lambda _: client.post(path, headers=key, **options), range(4)))
    assert all(reply.is_success for reply in replies), [reply.text for reply in replies]
    assert len({(reply.json()["id"], reply.json()["created_at"]) for reply in replies}) == 1
    assert client.post(path, **options).json()["id"] != replies[0].json()["id"]


def test_a_key_is_for_one_request(client, key):
    assert client.post("/datasets", files={"file": ("rows.csv", CSV)}, headers=key).is_success
    other_file = client.post("/datasets", files={"file": ("rows.csv", CSV + b"3,b\n")}, headers=key)
    assert "different request" in refusal(other_file)
    assert "different request" in refusal(client.post("/models", json=FIT, headers=key))


def test_a_refused_request_leaves_its_key_free(client, key):
    assert client.post("/models", json={"data": SET_B}, headers=key).status_code == 422
    assert client.post("/models", json=FIT, headers=key).status_code == 201


def test_a_key_outlives_a_crash(start_server, database_url, key):
    server = start_server(PARAFIT_DATABASE_URL=database_url)
    first = server.client.post("/models", json=FIT, headers=key).json()
    server.restart()
    assert server.client.post("/models", json=FIT, headers=key).json() == first


@given(st.integers(1, 30), st.binary(max_size=40))
def test_a_fingerprint_depends_on_neither_the_boundary_nor_the_chunks(size, content):
    def digest(boundary, size, content):
        body = b"--%b\r\n%b\r\n--%b--" % (boundary, content, boundary)
        fingerprint = Fingerprint(b"/datasets", b"multipart/form-data; boundary=" + boundary)
        for at in range(0, len(body), size):
            fingerprint.add(body[at : at + size])
        return fingerprint.finish()

    assert digest(b"first-boundary", size, content) == digest(b"another-one", 999, content)
    assert digest(b"first-boundary", size, content) != digest(b"first-boundary", size, content + b"!")
