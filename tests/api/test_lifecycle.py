"""Lineage, stored decisions and guarded updates."""

import csv
import io
import json
import secrets

import numpy as np
import pandas as pd
import pytest

from tests.api.calls import (
    SET_B,
    classifier,
    note_codes,
    polynomial,
    post,
    predict,
    refusal,
    refused,
    select,
    upload,
)
from tests.api.operations import IRIS
from tests.api.test_jobs import poll
from tests.docs import run_examples

LDA = {"kind": "gaussian"}
SEARCH = {"kind": "gaussian", "covariances": ["shared_full", "full"]}
ROWS = [[3.0], [4.4], [5.0]]
PRIORS = [{"label": "a", "probability": 0.99}, {"label": "b", "probability": 0.01}]
# With the labels that each gives ROWS. Without any, they are a, a and b.
DECISIONS = [
    ({"loss_matrix": [[0, 1], [200, 0]]}, ["b", "b", "b"]),
    ({"priors": PRIORS}, ["a", "a", "a"]),
    ({"reject_below": 0.9}, ["a", None, None]),
]


def rows(seed, n=60, labels=("bad", "good"), shift=0):
    rng = np.random.default_rng(seed)
    x = rng.normal([0, shift], size=(n, 2))
    return {"x": x.tolist(), "y": [labels[at % len(labels)] for at in range(n)]}


def stored(client, tmp_path, data):
    path = tmp_path / "rows.csv"
    pd.DataFrame(data["x"], columns=["x1", "x2"]).assign(y=data["y"]).to_csv(path, index=False)
    return {"dataset": upload(client, path)["id"], "target": "y"}


def update(client, model, status=201, **body):
    return post(client, f"/models/{model['id']}/update", status, **body)


def copy_of(client, model):
    return post(client, "/models/import", 201, **client.get(f"/models/{model['id']}/export").json())


def lineage(model):
    return [model[field] for field in ("parent_id", "selection_id", "dataset_id", "dataset_ids", "estimate")]


def test_a_model_says_where_it_came_from(client, tmp_path):
    name, (first, second) = secrets.token_hex(8), (stored(client, tmp_path, rows(seed)) for seed in (1, 2))
    report = select(client, first, search=SEARCH, name=name)
    model, ids = report["model"], [first["dataset"], second["dataset"]]
    estimate = {key: report["estimate"][key] for key in ("score", "standard_error")}
    estimate |= {"metric": "log_loss", "no_skill": report["no_skill"]}
    assert lineage(model) == [None, report["id"], ids[0], ids[:1], estimate]
    assert client.get("/model-selection").json()["items"][0]["estimate"] == estimate

    decided = update(client, model, decision={"reject_below": 0.6})
    assert lineage(decided) == [model["id"], report["id"], ids[0], ids[:1], estimate]
    assert decided["parameters"] == model["parameters"]
    grown = update(client, decided, data=second)
    assert lineage(grown) == [decided["id"], report["id"], None, ids, None]
    listed = client.get("/models", params={"name": name}).json()["items"]
    assert list(map(lineage, listed)) == list(map(lineage, [grown, decided, model]))
    assert lineage(copy_of(client, model)) == [None, None, None, [], estimate]


def made_in_every_way(client, decision):
    fit = {"spec": LDA, "data": SET_B, "decision": decision}
    search = {"data": SET_B, "decision": decision, "search": {**LDA, "covariances": ["shared_full"]}}
    fitted, halves = (
        post(client, "/models", 201, **fit),
        [{k: v[at::2] for k, v in SET_B.items()} for at in (0, 1)],
    )
    yield fitted
    yield copy_of(client, fitted)
    yield post(client, "/model-selection", **search)["model"]
    yield post(client, "/model-selection", **search, rule="average")["model"]
    yield update(client, classifier(client, SET_B), decision=decision)
    yield update(client, classifier(client, halves[0]), data=halves[1], decision=decision)
    yield update(client, post(client, "/models", 201, **fit | {"data": halves[0]}), data=halves[1])
    yield poll(client, post(client, "/jobs", 202, kind="models", request=fit)["id"])["result"]
    yield poll(client, post(client, "/jobs", 202, kind="model-selection", request=search)["id"])["result"][
        "model"
    ]


@pytest.mark.parametrize(("decision", "labels"), DECISIONS)
def test_every_route_uses_a_stored_decision(client, decision, labels):
    truth = {"x": ROWS, "y": ["a", "a", "a"]}
    error_rate = labels.count("b") / (3 - labels.count(None))
    tensor = {"name": "x", "datatype": "FP64", "shape": [3, 1], "data": ROWS}
    for model in made_in_every_way(client, decision):
        path = f"/models/{model['id']}"
        assert model["decision"].items() >= decision.items()
        assert predict(client, model, ROWS)["predictions"] == labels
        assert post(client, f"{path}/evaluate", data=truth)["metrics"]["error_rate"] == error_rate
        compared = post(client, "/compare", models=[model["id"]] * 2, data=truth, metric="error_rate")
        assert compared["models"][0]["score"] == pytest.approx(error_rate)
        answer = client.post(f"{path}/predict-file", files={"file": ("rows.csv", b"x\n3.0\n4.4\n5.0\n")})
        assert [row["prediction"] or None for row in csv.DictReader(io.StringIO(answer.text))] == labels
        outputs = post(client, f"/v2{path}/infer", inputs=[tensor])["outputs"]
        assert [label or None for label in outputs[0]["data"]] == labels


def test_a_request_overrides_only_what_it_names(client):
    decision = {key: value for one, _ in DECISIONS for key, value in one.items()}
    model, bare = (
        post(client, "/models", 201, spec=LDA, data=SET_B, decision=decision),
        classifier(client, SET_B),
    )
    neutral = {"equal_priors": True, "loss_matrix": [[0, 1], [1, 0]], "reject_below": 0}
    for asked in [*({key: value} for key, value in neutral.items()), neutral]:
        merged = decision | asked | ({"priors": None} if "equal_priors" in asked else {})
        ours, theirs = predict(client, model, ROWS, **asked), predict(client, bare, ROWS, **merged)
        assert ours == theirs | {"model_id": model["id"]}
    assert ours["predictions"] == predict(client, bare, ROWS)["predictions"] == ["a", "a", "b"]


def test_a_version_that_loses_its_decision_says_so(client):
    name = secrets.token_hex(8)
    model = post(client, "/models", 201, spec=LDA, data=SET_B, name=name, decision=DECISIONS[0][0])
    dropped = update(client, model, decision={})
    assert dropped["decision"] is None
    assert "decision_dropped" in note_codes(dropped) - note_codes(classifier(client, SET_B, name))


def test_a_decision_must_suit_the_model(client):
    path, line = f"/models/{classifier(client, SET_B)['id']}/update", {"x": ROWS, "y": [1, 2, 3.5]}
    assert "data to add" in refused(client, path)
    assert "2 × 2" in refused(client, path, decision={"loss_matrix": [[0]]})
    path = f"/models/{polynomial(client, line, 1)['id']}/update"
    assert "regression" in refused(client, path, decision={"reject_below": 0.5})


@pytest.mark.parametrize("decision", [DECISIONS[0][0], DECISIONS[1][0]])
def test_a_new_class_needs_its_place_in_the_decision(client, decision):
    model = post(client, "/models", 201, spec=LDA, data=SET_B, decision=decision)
    data = {"x": [[20], [22]], "y": ["aa", "aa"]}
    assert update(client, model, 422, data=data, force=True)["code"] == "decision_incomplete"
    update(client, model, 422, data=data, decision=decision)
    grown = update(client, model, data=data, decision={"loss_matrix": 1 - np.eye(3)})
    assert predict(client, grown, [[21]])["predictions"] == ["aa"]
    assert update(client, model, data=data, decision={})["decision"] is None


def test_rows_that_a_model_holds_are_refused_however_they_come(client, tmp_path):
    first, second = stored(client, tmp_path, rows(1)), rows(2)
    model = update(client, classifier(client, first), data=second)
    backwards = {key: values[::-1] for key, values in second.items()}
    for data in (first, rows(1), stored(client, tmp_path, rows(1)), stored(client, tmp_path, backwards)):
        for holder in (model, copy_of(client, model)):
            assert "already holds" in refusal(
                client.post(f"/models/{holder['id']}/update", json={"data": data}), 409
            )
        assert update(client, model, data=data, force=True)["n_rows"] == 180
    assert update(client, model, data=second | {"y": backwards["y"]})["n_rows"] == 180


def test_a_large_table_is_known_again_and_a_few_rows_may_repeat(client):
    large = {"x": np.arange(300_000.0), "y": np.arange(300_000) % 7}
    update(client, polynomial(client, large, 1), 409, data=large)
    assert update(client, classifier(client, SET_B), data=SET_B)["n_rows"] == 12


def test_a_repeated_request_is_not_taken_for_repeated_rows(client):
    name = classifier(client, rows(1), secrets.token_hex(8))["name"]
    request = {"json": {"data": rows(2)}, "headers": {"Idempotency-Key": name}}
    first, again = (client.post(f"/models/{name}/update", **request) for _ in range(2))
    assert (again.status_code, again.json()) == (201, first.json())


@pytest.mark.parametrize("slip", ["Setosa", "setosa ", "versicolour", "virginia", "vigrinica"])
def test_a_slip_for_a_class_is_refused(client, slip):
    model = classifier(client, {"dataset": upload(client, IRIS)["id"], "target": "species"})
    data = {"x": [[5, 3, 1.5, 0.2]], "y": [slip]}
    assert update(client, model, 422, data=data)["code"] == "label_slip"
    assert slip in update(client, model, data=data, force=True)["parameters"]["classes"]


@pytest.mark.parametrize(
    "labels", [("typical", "atypical"), ("stage II", "stage III"), ("A+", "A-"), ("1", "11")]
)
def test_a_class_that_is_merely_alike_is_added(client, labels):
    model = classifier(client, rows(1, labels=(labels[0], "other")))
    assert len(update(client, model, data=rows(2, labels=labels))["parameters"]["classes"]) == 3


def test_a_batch_that_differs_is_noted_by_column(client):
    model = classifier(client, rows(1, 300))
    assert "batch_differs" not in note_codes(update(client, model, data=rows(2)))
    notes = {note["code"]: note["message"] for note in update(client, model, data=rows(2, shift=3))["notes"]}
    assert "'x2'" in notes["batch_differs"]
    assert "'x1'" not in notes["batch_differs"]


def test_the_manuals_examples(start_server):
    _, decided, compared, watched = run_examples("docs/api.md", start_server())
    assert json.loads(decided.replace("}{", "}\n{").splitlines()[-1])["predictions"] == ["bad"]
    assert (json.loads(compared)["best"], json.loads(compared)["significant"]) == (1, False)
    assert json.loads(watched)["drifted"]
