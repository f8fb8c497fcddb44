"""Intervals that cover, and reading x back from y."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from tests.api.answers import coverage_by_fifth, records, table
from tests.api.calls import note_codes, polynomial, post, predict, refused, select


def test_a_new_rows_weight_sets_its_interval(client):
    x = np.array([1.0, 2, 5, 10, 20, 50, 100])
    y = 2 * x * (1 + np.random.default_rng(0).normal(0, 0.04, 7))
    model = polynomial(client, {"x": x, "y": y, "weights": x**-2}, 1)
    new, weights = np.array([100, 3, 30]), np.array([1e-4, 0.1, 2])
    peer = sm.WLS(y, sm.add_constant(x), x**-2).fit().get_prediction(sm.add_constant(new), weights=weights)
    for data in (
        {"x": new[:, None], "weights": weights},
        records(pd.DataFrame({"x": new, "w": weights}), weight_column="w"),
    ):
        reply = predict(client, model, data)
        assert np.transpose([reply["lower"], reply["upper"]]) == pytest.approx(peer.conf_int(obs=True))


@pytest.mark.parametrize("shape", ["constant", "proportional", "skewed"])
def test_default_intervals_cover_in_every_fifth(client, shape):
    rng = np.random.default_rng(1)
    x = rng.uniform(1, 10, (6000, 2))
    mean = 3 * x[:, 0] + x[:, 1]
    spread = {"constant": rng.normal(0, 2, 6000), "proportional": mean * rng.normal(0, 0.1, 6000)}
    y = mean + spread.get(shape, mean * 0.2 * (rng.exponential(size=6000) - 1))
    model = select(client, {"x": x[:1000], "y": y[:1000]})["model"]
    assert (model["spec"]["noise"] == "constant") == (shape == "constant") or model["spec"][
        "target_transform"
    ]
    coverage = coverage_by_fifth(predict(client, model, x[1000:]), y[1000:])
    assert ((coverage >= 0.9) & (coverage <= 0.99)).all(), coverage


def test_intervals_for_prices_cover_in_every_fifth_and_stay_positive(client):
    stones = table("ggplot2", "diamonds").sample(5000, random_state=0)
    model = select(client, records(stones[:2000], "price"))["model"]
    reply = predict(client, model, records(stones[2000:]))
    coverage = coverage_by_fifth(reply, stones.price[2000:].to_numpy())
    assert ((coverage >= 0.9) & (coverage <= 0.99)).all(), coverage
    assert np.mean(np.array(reply["lower"]) < 0) < 0.01


@pytest.mark.parametrize("intercept", [True, False])
def test_an_update_keeps_the_sandwich_of_varying_noise(client, intercept):
    rng = np.random.default_rng(0)
    x, w = np.sort(rng.uniform(1, 40, 400)), rng.uniform(0.5, 2, 400)
    site = np.where((x > 35) & (rng.random(400) < 0.5), "c", rng.choice(["a", "b"], 400))
    y = 2 * x + rng.normal(size=400) * x**2 / 100
    old, new = (
        {
            "x": [[*row] for row in zip(x[rows].tolist(), site[rows].tolist(), strict=True)],
            "y": y[rows],
            "weights": w[rows],
        }
        for rows in (x <= 35, x > 35)
    )
    first = polynomial(client, old, 1, noise="varying", intercept=intercept)
    found = post(client, f"/models/{first['id']}/update", 201, data=new)["parameters"]
    columns = {"1": np.ones(400), "x1": x} | {f"x2[{level}]": site == level for level in "abc"}

    def terms_of(fit):
        return np.column_stack([columns[term] for term in fit["terms"]])

    before, after = (terms_of(fit) @ fit["coefficients"] for fit in (first["parameters"], found))
    knots = [[knot[name] for knot in found["noise"]] for name in ("fitted", "noise_sd")]
    noise = np.interp(np.where(x <= 35, before, after), *knots)
    terms = terms_of(found) * np.sqrt(w / w.mean())[:, None]
    bread = np.linalg.inv(terms.T @ terms)
    assert "x2[c]" in found["terms"]
    assert found["standard_errors"] == pytest.approx(
        np.diag(bread @ (terms.T * noise**2) @ terms @ bread) ** 0.5
    )


def test_varying_noise_gives_standard_errors_that_match_the_sandwich(client):
    rng = np.random.default_rng(0)
    x = rng.exponential(size=4000) + 0.5
    y = 2 * x + x * rng.normal(0, 0.3, 4000)
    found = polynomial(client, {"x": x, "y": y}, 1, noise="varying")["parameters"]["standard_errors"]
    assert found == pytest.approx(sm.OLS(y, sm.add_constant(x)).fit(cov_type="HC1").bse, rel=0.2)


def test_a_line_is_read_backwards_with_its_interval(client):
    model = polynomial(client, {"x": [0, 10, 20, 30, 40, 50], "y": [4, 21.2, 44.6, 61.8, 78, 105.2]}, 1)
    path = f"/models/{model['id']}/invert"
    reply = post(client, path, y=[15, 500])
    assert [reply[name][0] for name in ("x", "lower", "upper")] == pytest.approx(
        [6.0938, 0.9669, 10.8374], abs=1e-4
    )
    assert note_codes(reply) == {"outside_training_range"}
    assert post(client, path, y=[15], replicates=4) == post(client, path, y=[15], weights=[4])
    assert post(client, path, y=[15], replicates=4)["upper"][0] < reply["upper"][0]


def test_inverting_says_when_there_is_no_answer_or_several(client):
    x = np.linspace(-2, 3, 30)
    model = polynomial(client, {"x": x, "y": x * x + np.random.default_rng(0).normal(0, 0.01, 30)}, 2)
    reply = post(client, f"/models/{model['id']}/invert", y=[-1, 1, 6.25])
    assert reply["x"] == [None, None, pytest.approx(2.5, abs=0.01)]
    assert note_codes(reply) == {"no_answer", "several_answers"}
    plane = polynomial(client, {"x": np.c_[x, x * x], "y": x}, 1)
    assert "one number" in refused(client, f"/models/{plane['id']}/invert", y=[1])


def test_lack_of_fit_is_the_f_test_against_a_mean_for_each_x(client):
    x = np.repeat([1.0, 2, 3, 4, 5, 6], 3)
    y = np.sqrt(x) + np.random.default_rng(0).normal(0, 0.05, 18)
    line, means = sm.OLS(y, sm.add_constant(x)).fit(), sm.OLS(y, pd.get_dummies(x, dtype=float)).fit()
    statistic, p_value, _ = means.compare_f_test(line)
    found = polynomial(client, {"x": x, "y": y}, 1)["parameters"]["lack_of_fit"]
    assert found == {
        "statistic": pytest.approx(statistic),
        "degrees_of_freedom": [4, 12],
        "p_value": pytest.approx(p_value),
    }


def test_an_interval_allows_for_a_gap_or_a_level_that_training_never_had(client):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"a": rng.normal(size=3000), "b": rng.normal(size=3000), "g": rng.choice(list("pqrstu"), 3000)}
    )
    frame["y"] = 3 * frame.a + frame.b + 2 * frame.g.map("pqrstu".index) + rng.normal(0, 0.3, 3000)
    model = polynomial(client, records(frame[:1000], "y"), 1, missing="fill")
    for changed in ({}, {"a": None}, {"g": "new"}, {"a": None, "g": None}):
        reply = predict(client, model, records(frame[1000:].assign(**changed)))
        assert 0.93 < coverage_by_fifth(reply, frame.y[1000:].to_numpy()).mean() <= 1 - 0.03 * (not changed)
