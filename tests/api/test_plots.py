import re
from xml.etree import ElementTree

import pytest

from tests.api.calls import SET_B, classifier, post, refusal, select
from tests.docs import ROOT, run_examples
from tests.server import wait_for

STUDIES = {
    "bias-variance": {"orders": [1, 3], "n_datasets": 5},
    "learning-curve": {"data": {"x": list(range(20)), "y": [x % 3 + x / 2 for x in range(20)]}},
    "normality": {"data": SET_B},
    "estimator-study": {"trials": 10},
}


def title_of(reply):
    assert reply.status_code == 200, reply.text
    assert reply.headers["content-type"] == "image/svg+xml"
    assert "default-src 'none'" in reply.headers["content-security-policy"]
    return ElementTree.fromstring(reply.content).find("{*}title").text


def test_a_model_is_drawn_by_name_as_svg_or_png(client):
    classifier(client, SET_B | {"target": "<b>"}, name="drawn")
    assert title_of(client.get("/models/drawn/plot")) == "Classes of <b>"
    png = client.get("/models/drawn@1/plot?format=png")
    assert png.headers["content-type"] == "image/png"
    assert png.content.startswith(b"\x89PNG")


def test_a_selection_is_drawn_after_its_model_is_deleted(client):
    report = select(client, SET_B)
    client.delete(f"/models/{report['model_id']}").raise_for_status()
    assert title_of(client.get(f"/model-selection/{report['id']}/plot")) == "Error against complexity"


@pytest.mark.parametrize(("labels", "roc"), [("ab", "ROC curve"), ("abc", "Areas under the ROC curves")])
def test_a_classifier_is_judged_in_pictures(client, labels, roc):
    data = {"x": [at % len(labels) + at % 5 / 3 for at in range(60)], "y": list(labels * 30)[:60]}
    report = select(client, data, search={"kind": "gaussian", "covariances": ["full"]})
    for view, title in {"roc": roc, "calibration": "Calibration"}.items():
        assert title_of(client.get(f"/model-selection/{report['id']}/plot?view={view}")) == title
        path = f"/models/{report['model_id']}/evaluate/plot?view={view}"
        assert title_of(client.post(path, json={"data": data})) == title
    one_class = {"data": {"x": [1, 2], "y": ["a", "a"]}}
    assert "two of" in refusal(client.post(f"/models/{report['model_id']}/evaluate/plot", json=one_class))


def test_a_regression_has_importance_but_no_roc_curve(client):
    data = {"x": [[at % 7, at % 5] for at in range(40)], "y": [at % 7 + at % 3 / 4 for at in range(40)]}
    report = select(client, data)
    path = f"/model-selection/{report['id']}/plot"
    assert title_of(client.get(f"{path}?view=importance")) == "Importance of the features"
    assert "for classifiers" in refusal(client.get(f"{path}?view=roc"))
    assert "for classifiers" in refusal(
        client.post(f"/models/{report['model_id']}/evaluate/plot", json={"data": data})
    )


@pytest.mark.parametrize("study", STUDIES)
def test_a_study_is_drawn_from_its_own_body_and_refuses_alike(client, study):
    assert title_of(client.post(f"/{study}/plot", json=STUDIES[study]))
    faulty = STUDIES[study] | {"sead": 1}
    assert refusal(client.post(f"/{study}/plot", json=faulty)) == refusal(
        client.post(f"/{study}", json=faulty)
    )


@pytest.mark.parametrize("study", STUDIES)
def test_a_job_is_drawn_as_its_study_is(client, study):
    job = f"/jobs/{post(client, '/jobs', 202, kind=study, request=STUDIES[study])['id']}"
    wait_for(lambda: client.get(job).json()["status"] == "succeeded")
    drawn = client.post(f"/{study}/plot?format=png", json=STUDIES[study]).raise_for_status()
    assert client.get(f"{job}/plot?format=png").content == drawn.content


def test_a_job_with_no_result_is_not_drawn(client):
    flat = {"spec": {"kind": "polynomial", "order": 3}, "data": {"x": [1, 1, 2, 2], "y": [1, 2, 3, 4.5]}}
    job = f"/jobs/{post(client, '/jobs', 202, kind='models', request=flat)['id']}"
    wait_for(lambda: client.get(job).json()["status"] == "failed")
    assert "failed" in refusal(client.get(f"{job}/plot"), 409)


def test_the_dark_theme_shares_no_colour_with_the_light_one_and_narrow_is_narrower(client):
    model = classifier(client, SET_B)["id"]
    light, dark = (client.get(f"/models/{model}/plot?{look}").text for look in ("", "theme=dark&narrow=true"))
    assert not set(re.findall("#[0-9a-f]{6}", light)) & set(re.findall("#[0-9a-f]{6}", dark))
    assert [ElementTree.fromstring(svg).get("width") for svg in (light, dark)] == ["410pt", "320pt"]


def test_unknown_things_and_formats_are_refused(client):
    assert "nothing" in refusal(client.get("/models/nothing/plot"), 404)
    assert "nothing" in refusal(client.get("/model-selection/nothing/plot"), 404)
    assert "png" in refusal(client.post("/estimator-study/plot?format=pdf", json={}))


def test_the_manual(server, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    run_examples("docs/plots.md", server, tmp_path)
    assert (tmp_path / "petals.png").read_bytes().startswith(b"\x89PNG")
    assert b"Bias and variance" in (tmp_path / "orders.svg").read_bytes()
