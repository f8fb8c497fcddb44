"""Textbook results, from uploaded files to replies."""

import numpy as np
import pytest

from tests.api.calls import classifier, polynomial, post, predict, select, upload
from tests.datasets import reference_columns, reference_path, reference_results


def stored(client, name, target, **data):
    return {"dataset": upload(client, reference_path(name))["id"], "target": target, **data}


def confusion(client, model, data, **options):
    """With predicted classes as rows, as the books print it."""
    return np.transpose(post(client, f"/models/{model['id']}/evaluate", data=data, **options)["confusion"])


def published(folder, index):
    return np.array(reference_results(folder)["published"][index]["value"], float)


@pytest.mark.parametrize(("covariance", "errors"), [("shared_full", [167, 257]), ("full", [6, 244])])
def test_vowel_errors(client, covariance, errors):
    train, test = (stored(client, f"esl_vowel/{part}.csv", "y") for part in ("train", "test"))
    model = classifier(client, train, covariance=covariance)
    tables = [confusion(client, model, data) for data in (train, test)]
    assert [table.sum() - table.trace() for table in tables] == errors


@pytest.mark.parametrize(
    ("index", "covariance", "estimator"),
    [
        (0, "shared_full", "unbiased"),
        (1, "full", "unbiased"),
        (2, "diagonal", "unbiased"),
        (3, "diagonal", "ml"),
    ],
)
def test_smarket_confusion(client, index, covariance, estimator):
    train = stored(client, "islr_smarket/train.csv", "Direction", features=["Lag1", "Lag2"])
    model = classifier(client, train, covariance=covariance, estimator=estimator)
    table = confusion(client, model, stored(client, "islr_smarket/test.csv", "Direction"))
    np.testing.assert_array_equal(table, published("islr_smarket", index))


def test_default_confusion_at_two_thresholds(client):
    columns = reference_columns("islr_default/data.csv")
    data = {"x": np.column_stack([columns["balance"], columns["student"] == "Yes"]), "y": columns["default"]}
    model = classifier(client, data, estimator="unbiased")
    np.testing.assert_array_equal(confusion(client, model, data), published("islr_default", 0))
    # Missing a default costs four times a false alarm, which is the threshold 0.2.
    cautious = confusion(client, model, data, loss_matrix=[[0, 1], [4, 0]])
    np.testing.assert_array_equal(cautious, published("islr_default", 1))


def test_auto_leave_one_out(client):
    data = stored(client, "islr_auto/data.csv", "mpg", features=["horsepower"])
    search = {"kind": "polynomial", "orders": list(range(1, 11))}
    report = select(client, data, search=search, validation={"method": "loo"})
    assert [c["score"] for c in report["candidates"]] == pytest.approx(published("islr_auto", 0), abs=5e-6)
    assert report["model"]["spec"]["order"] == 7


def test_wage_coefficients(client):
    parameters = polynomial(client, stored(client, "islr_wage/data.csv", "wage", features=["age"]), 4)[
        "parameters"
    ]
    assert parameters["coefficients"] == pytest.approx(published("islr_wage", 0), rel=5e-7)
    assert parameters["standard_errors"] == pytest.approx(published("islr_wage", 1), rel=5e-7)


def test_boston_intervals(client):
    model = polynomial(client, stored(client, "islr_boston/data.csv", "medv"), 1)
    reply = predict(client, model, [5, 10, 15], mean_interval=True)
    for index, fields in enumerate([("predictions", "lower", "upper"), ("mean_lower", "mean_upper")]):
        table = np.transpose([reply[field] for field in fields])
        np.testing.assert_allclose(table, published("islr_boston", index), atol=5e-8, rtol=0)


def test_filip_digits(client):
    certified = np.array(reference_results("nist_filip")["published"]["coefficients"], float)
    model = polynomial(client, stored(client, "nist_filip/data.csv", "y"), 10)
    np.testing.assert_allclose(model["parameters"]["coefficients"], certified, rtol=1e-13)


def test_raw_penguins_need_only_a_target(client):
    report = select(client, stored(client, "penguins/penguins_raw.csv", "Species"), metric="error_rate")
    assert len(report["model"]["parameters"]["classes"]) == 3
    assert report["candidates"][report["best"]]["score"] < 0.02
    assert "columns_left_out" in {note["code"] for note in report["notes"]}
    assert report["n_rows"] == 344
