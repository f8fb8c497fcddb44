"""Runs the guide's commands, and checks what its text says about each reply."""

import json

import numpy as np
import pytest

from tests.docs import run_examples


def column(rows, name):
    return [row[name] for row in rows]


def upload(reply):
    assert reply["n_rows"] == 150


def thresholds(reply):
    assert reply["parameters"]["means"][1:] == [[pytest.approx(4.26)], [pytest.approx(5.552)]]
    assert reply["parameters"]["boundaries"][2]["thresholds"] == [pytest.approx(4.906)]


def decisions(reply):
    assert reply["predictions"] == ["virginica", "virginica"]
    assert reply["posteriors"][0][1] == pytest.approx(0.68, abs=0.005)
    assert reply["posteriors"][1][2] > 0.999
    assert reply["tail_probabilities"][1] < 1e-9


def estimators(reply):
    rows = {(row["estimator"], row["n_rows"]): row for row in reply["rows"]}
    cases = [("mean", 5), ("variance_ml", 5), ("variance_ml", 500), ("variance_unbiased", 5)]
    assert [rows[case]["bias"] for case in cases] == pytest.approx([0, -0.2, 0, 0], abs=0.02)
    assert rows["variance_unbiased", 5]["mse"] > rows["variance_ml", 5]["mse"]


def prior(reply):
    assert reply["parameters"]["means"] == [[pytest.approx(1)], [pytest.approx(3.5)]]


def normality(reply):
    departing = [(t["name"], t["label"], t["feature"]) for t in reply["tests"] if t["departure"] != "none"]
    assert departing == [("shapiro_wilk", "setosa", "petal_width"), ("box_m", None, None)]
    assert reply["distributions"][3]["skewness"] > 1
    assert "petal_width" in reply["verdict"]
    assert "covariances differ" in reply["verdict"]


def covariances(reply):
    assert column(reply["candidates"], "n_parameters") == [15, 26, 24, 44]
    scores = column(reply["candidates"], "score")
    assert max(scores[2:]) < min(scores[:2])


def learning(reply):
    (shared_few, _, shared_all), (own_few, _, own_all) = column(reply["curves"], "points")
    assert own_few["train_score"] < 0.01
    assert own_few["validation_score"] > 3 * shared_few["validation_score"]
    assert own_all["validation_score"] <= shared_all["validation_score"]


def line(reply):
    assert reply["parameters"]["coefficients"] == pytest.approx([-0.363, 0.416], abs=5e-4)
    assert reply["parameters"]["noise_sd"] == pytest.approx(0.21, abs=5e-3)


def dilemma(reply):
    rows = reply["rows"]
    assert column(rows, "order") == list(range(8))
    assert (np.diff(column(rows, "bias_squared")) < 0).all()
    assert (np.diff(column(rows, "variance")) > 0).all()
    assert column(rows, "error") == pytest.approx([r["bias_squared"] + r["variance"] + 1 for r in rows])
    assert reply["best"] == 5


def remedies(reply):
    plain, ridge, bagged = reply["rows"]
    assert ridge["variance"] < plain["variance"] < bagged["variance"]
    assert ridge["bias_squared"] > plain["bias_squared"]
    assert plain["mean_curve"] == pytest.approx(reply["curves"]["f"], abs=0.2)


def validation(reply):
    orders = column(column(reply["candidates"], "spec"), "order")
    assert (np.diff(column(reply["candidates"], "train_score")) < 0).all()
    assert (orders[reply["best"]], orders[reply["chosen"]]) == (3, 1)


def criteria(reply):
    chosen = reply["candidates"][reply["chosen"]]
    assert chosen["spec"]["order"] == 3
    assert chosen["probability"] > 0.5
    assert None not in [chosen["criteria"][name] for name in ("aic", "aicc", "bic", "mdl", "srm", "evidence")]


def penguins(reply):
    assert reply["n_rows"] == 344
    assert max(column(reply["columns"], "n_missing")) == 11


def categories(reply):
    terms = dict(zip(reply["parameters"]["terms"], reply["parameters"]["coefficients"], strict=True))
    assert {"species[Chinstrap]", "species[Gentoo]", "missing(sex)"} < terms.keys()
    assert not {"species[Adelie]", "sex[female]"} & terms.keys()
    assert terms["sex[male]"] == pytest.approx(530, abs=10)
    assert reply["n_rows"] == 342


def estimate(reply):
    assert reply["estimate"]["score"] >= reply["candidates"][reply["chosen"]]["score"]
    assert reply["estimate"]["metrics"]["rmse"] == pytest.approx(290, abs=10)
    assert reply["no_skill"] ** 0.5 == pytest.approx(800, abs=5)
    assert set(column(reply["importance"], "feature")[:3]) == {"species", "flipper_length_mm", "sex"}


CLAIMS = [upload, thresholds, decisions, estimators, prior, normality, covariances, learning, line, dilemma]
CLAIMS += [remedies, validation, criteria, penguins, categories, estimate]


def test_every_reply_is_as_the_guide_says(start_server):
    for check, output in zip(CLAIMS, run_examples("docs/guide.md", start_server()), strict=True):
        check(json.loads(output))
