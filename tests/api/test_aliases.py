import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api.calls import SET_B, classifier, note_codes, post, refusal, select
from tests.api.test_stopping import LONG
from tests.docs import ROOT, run_examples
from tests.server import Server, wait_for

ROW = {"data": {"x": [[4]]}}
TENSOR = {"inputs": [{"name": "x", "shape": [1, 1], "datatype": "FP64", "data": [4]}]}
PREDICTING = {"Authorization": "Bearer predicting-key"}


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def replicas(request, tmp_path_factory):
    """Clients of two servers on one store."""
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgres" else ""
    folder = tmp_path_factory.mktemp("replicas")
    settings = {"PARAFIT_API_KEYS": "full-key", "PARAFIT_PREDICT_KEYS": "predicting-key"}
    settings |= {"PARAFIT_DATABASE_URL": url, "PARAFIT_DATA_DIR": folder / "data"}
    with Server(folder / "one", **settings) as one, Server(folder / "two", **settings) as two:
        one.client.headers = two.client.headers = {"Authorization": "Bearer full-key"}
        yield one.client, two.client


def versions(client, name, n):
    return [classifier(client, SET_B, name)["id"] for _ in range(n)]


def put(client, name, version, alias="prod"):
    return client.put(f"/models/{name}/aliases/{alias}", json={"version": version})


def history(client, name, **query):
    return client.get(f"/models/{name}/aliases/prod/history", params=query).json()


def test_an_alias_stays_put_and_moves_at_once_on_every_replica(replicas):
    one, two = replicas
    ids = versions(one, "moving", 1)
    assert put(one, "moving", 1).json()["previous_version"] is None
    ids += versions(one, "moving", 1)
    assert post(two, "/models/moving/predict", **ROW)["model_id"] == ids[1]
    held = 1
    for version in (2, 1, 2, 1):
        assert post(two, "/models/moving@prod/predict", **ROW)["model_id"] == ids[held - 1]
        moved = put(one, "moving", version).json()
        assert (moved["previous_version"], moved["model_id"]) == (held, ids[version - 1])
        assert two.get(f"/models/moving@{held}").json()["aliases"] == []
        assert two.get("/models/moving@prod").json()["aliases"] == ["prod"]
        held = version
    assert one.delete("/models/moving/aliases/prod").status_code == 204
    assert "moving@prod" in refusal(two.post("/models/moving@prod/predict", json=ROW), 404)


def test_an_alias_works_wherever_a_version_does(replicas):
    client, _ = replicas
    first, _ = versions(client, "doors", 2)
    put(client, "doors", 1)
    path = "/models/doors@prod"
    assert client.post(f"{path}/predict", json=ROW, headers=PREDICTING).json()["model_id"] == first
    answer = client.post(f"{path}/predict-file", files={"file": ("a.csv", b"x\n4\n")}, headers=PREDICTING)
    assert answer.headers["parafit-model-id"] == first
    for v2 in (f"/v2{path}", "/v2/models/doors%40prod", "/v2/models/doors/versions/prod"):
        assert client.post(f"{v2}/infer", json=TENSOR, headers=PREDICTING).json()["model_version"] == "1"
        assert client.get(f"{v2}/ready", headers=PREDICTING).json()["ready"]
    assert post(client, f"{path}/evaluate", data=SET_B)["model_id"] == first
    for part in ("export", "plot"):
        assert client.get(f"{path}/{part}").content == client.get(f"/models/doors@1/{part}").content
    assert post(client, f"{path}/update", 201, data=SET_B)["version"] == 3
    assert client.get(path).json()["id"] == first
    for method in ("PUT", "DELETE"):
        refusal(client.request(method, "/models/doors/aliases/prod", headers=PREDICTING), 403)
    client.post("/datasets", files={"file": ("a.csv", b"x\n4\n")}, data={"name": "doors"}).raise_for_status()
    refusal(client.get("/datasets/doors@prod"), 404)


def test_a_job_keeps_the_version_that_its_alias_held(start_server):
    client = start_server(PARAFIT_CONCURRENT_JOBS=1).client
    classifier(client, SET_B, "m")
    classifier(client, {"x": [[1, 2], [2, 1], [5, 7], [7, 6]], "y": list("aabb")}, "m")
    put(client, "m", 1)
    request = {"model": "m@prod", "data": SET_B}
    expected = post(client, "/normality", **request)
    ahead = post(client, "/jobs", 202, kind="model-selection", request=LONG)["id"]
    path = f"/jobs/{post(client, '/jobs', 202, kind='normality', request=request)['id']}"
    put(client, "m", 2)
    assert client.get(path).json()["status"] == "queued"
    client.post(f"/jobs/{ahead}/cancel")
    wait_for(lambda: client.get(path).json()["status"] in ("succeeded", "failed"))
    assert client.get(path).json()["result"] == expected


def test_aliases_are_listed_and_their_history_outlives_them(replicas):
    client, _ = replicas
    ids = versions(client, "listed", 2)
    assert client.get("/models/listed/aliases").json() == {"items": []}
    for alias, version in [("prod", 1), ("prod", 2), ("prod", 2), ("canary", 2)]:
        put(client, "listed", version, alias)
    items = client.get("/models/listed/aliases").json()["items"]
    assert [(item["alias"], item["model_id"]) for item in items] == [("canary", ids[1]), ("prod", ids[1])]
    models = client.get("/models?name=listed").json()["items"]
    assert [model["aliases"] for model in models] == [["canary", "prod"], []]
    assert client.get("/models?name=unlisted").json()["items"] == []
    client.delete("/models/listed/aliases/prod")
    client.delete("/models/listed@1").raise_for_status()
    page = history(client, "listed", limit=2)
    moves = page["items"] + history(client, "listed", cursor=page["next"])["items"]
    assert [(move["version"], move["model_id"]) for move in moves] == [(None, None), (2, ids[1]), (1, ids[0])]


def test_a_held_version_cannot_be_deleted(replicas):
    one, two = replicas
    (id,) = versions(one, "held", 1)
    put(one, "held", 1)
    for reference in (id, "held", "held@1", "held@prod"):
        assert "held@1 is in use as 'prod'" in refusal(two.delete(f"/models/{reference}"), 409)
    one.delete("/models/held/aliases/prod")
    assert two.delete("/models/held").status_code == 204


def test_of_a_move_and_a_deletion_at_once_only_one_succeeds(replicas):
    one, two = replicas
    versions(one, "raced", 25)
    start = threading.Barrier(2)

    def status(call, *arguments):
        start.wait()
        return call(*arguments).status_code

    with ThreadPoolExecutor(2) as pool:
        for version in range(1, 26):
            moving = pool.submit(status, put, one, "raced", version)
            deleting = pool.submit(status, two.delete, f"/models/raced@{version}")
            assert (moving.result(), deleting.result()) in [(200, 409), (404, 204)]


def test_moves_at_once_form_one_history_and_leave_no_gap(replicas):
    one, two = replicas
    versions(one, "crowded", 13)
    put(one, "crowded", 1)
    with ThreadPoolExecutor(8) as pool:
        moves, reads = [], []
        for version in range(2, 14):
            moves.append(pool.submit(put, replicas[version % 2], "crowded", version))
            reads += [pool.submit(post, client, "/models/crowded@prod/predict", **ROW) for client in replicas]
    assert all(read.result()["predictions"] for read in reads)
    before = {move.result().json()["version"]: move.result().json()["previous_version"] for move in moves}
    held = [move["version"] for move in history(two, "crowded")["items"]]
    assert [before[version] for version in held[:-1]] == held[1:]
    assert (len(held), two.get("/models/crowded@prod").json()["version"]) == (13, held[0])


def test_bad_requests_name_their_cause(replicas):
    client, _ = replicas
    (id,) = versions(client, "picky", 1)
    assert "'picky@2'" in refusal(put(client, "picky", 2), 404)
    assert id in refusal(put(client, id, 1), 404)
    for version in (0, "1", None, 2**40):
        assert "version" in refusal(put(client, "picky", version))
    for alias in ("2", "a@b", "a%00", "a%0A", "é", "a" * 101):
        assert "alias" in refusal(put(client, "picky", 1, alias))
    for name in ("picky@1", "a%00"):
        assert "name" in refusal(put(client, name, 1))
    assert "no alias 'prod'" in refusal(client.delete("/models/picky/aliases/prod"), 404)
    assert "no alias 'prod'" in refusal(client.get("/models/picky/aliases/prod/history"), 404)
    assert "'nobody'" in refusal(client.get("/models/nobody/aliases"), 404)


def changes(reply):
    return {note["code"]: note["message"] for note in reply["notes"] if note["code"].endswith("_changed")}


def test_a_note_says_what_a_new_version_changes(client):
    x = [[1, 2], [2, 1], [3, 4], [5, 7], [7, 5], [9, 9]]
    data = {"x": x, "y": list("aaabbb"), "features": ["p", "q"]}

    def fit(**other):
        return changes(classifier(client, data | other, "changing"))

    assert fit() == fit() == {}
    assert fit(features=["p", "r"]) == {
        "features_changed": "Compared with version 2, the features have changed: added 'r'; dropped 'q'."
    }
    assert "another order" in fit(features=["r", "p"])["features_changed"]
    assert "added 0, 1; dropped 'a', 'b'" in fit(y=[0, 0, 0, 1, 1, 1])["classes_changed"]
    assert "added False, True; dropped 0, 1" in fit(y=[False] * 3 + [True] * 3)["classes_changed"]
    numbers = data | {"y": [0.5, 1, 2.5, 6, 12, 20], "target": "price"}
    chosen = select(client, numbers, name="changing", search={"kind": "polynomial", "orders": [1]})["model"]
    assert changes(chosen).keys() == {"kind_changed", "target_changed", "classes_changed"}
    assert changes(client.get("/models/changing").json()) == changes(chosen)
    copy = post(
        client, "/models/import?name=changing-copy", 201, **client.get("/models/changing/export").json()
    )
    assert changes(copy) == {}
    assert put(client, "changing", 1).json()["notes"] == []
    assert note_codes(put(client, "changing", 3).json()) == {"features_changed"}


def test_updates_and_new_types_are_noted_too(client):
    records = [{"flag": i % 2, "size": i, "kind": "ab"[i // 4]} for i in range(8)]
    classifier(client, {"records": records, "target": "kind", "features": ["flag", "size"]}, "retyped")
    records = [record | {"flag": bool(record["flag"])} for record in records]
    model = classifier(
        client, {"records": records, "target": "kind", "features": ["flag", "size"]}, "retyped"
    )
    assert "another type for 'flag'" in changes(model)["features_changed"]
    records = [record | {"kind": "other"} for record in records]
    updated = post(client, "/models/retyped/update", 201, data={"records": records, "target": "kind"})
    assert changes(updated) == {
        "classes_changed": "Compared with version 2, the classes have changed: added 'other'."
    }


def test_a_released_store_gains_aliases_which_survive_a_crash(start_server, tmp_path):
    folder = shutil.copytree(ROOT / "tests/released/format-1/store", tmp_path / "store")
    server = start_server(PARAFIT_DATA_DIR=folder)
    first = server.client.get("/models/lda@1").json()
    assert put(server.client, "lda", 1).is_success
    assert changes(post(server.client, "/models/lda/update", 201, data={"dataset": "iris"}, force=True)) == {}
    server.restart()
    assert server.client.get("/models/lda@prod").json() == first | {"aliases": ["prod"]}
    *_, prediction = run_examples("docs/api.md", server)[0].replace("}{", "}\n{").splitlines()
    assert json.loads(prediction)["predictions"] == ["good"]
