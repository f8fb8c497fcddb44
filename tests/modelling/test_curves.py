"""Transforms and extrapolation of polynomials, against statsmodels and SciPy."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from parafit.errors import InvalidInputError
from tests.modelling.requests import answers, fit, on, parameters
from tests.modelling.tables import mixed, polynomial

FRAME, NEW = mixed(gaps=False), mixed(20, seed=1, gaps=False)


@pytest.mark.parametrize(("name", "undo"), [("log", np.exp), ("sqrt", np.square)])
def test_a_transformed_target_is_predicted_by_its_mean_in_its_own_units(name, undo):
    model = fit(on(FRAME, features=["a", "colour"]), **polynomial(1, target_transform=name))
    peer = smf.ols(f"np.{name}(y) ~ a + colour", FRAME).fit()
    prediction, sd = peer.get_prediction(NEW), (peer.ssr / 240) ** 0.5
    points, chances = np.polynomial.hermite_e.hermegauss(30)
    means = np.average(undo(prediction.predicted_mean[:, None] + sd * points), axis=1, weights=chances)
    assert_allclose(answers(model, NEW), np.c_[means, undo(prediction.conf_int(obs=True))])
    slopes = 1 / FRAME.y if name == "log" else 0.5 / np.sqrt(FRAME.y)
    assert model.fitted.log_likelihood == pytest.approx(peer.llf + np.log(slopes).sum())


@pytest.mark.parametrize(("name", "value"), [("log", 0), ("sqrt", -1e-9)])
def test_a_target_that_cannot_be_transformed_is_refused(name, value):
    frame = FRAME.assign(y=FRAME.y.mask(FRAME.index == 200, value))
    with pytest.raises(InvalidInputError, match="target_transform"):
        fit(on(frame, features=["a"]), **polynomial(1, target_transform=name))


def test_a_transformed_feature_is_yeo_johnson_of_the_standardised_one():
    model = fit(on(FRAME, features=["b"]), **polynomial(2, transform=True))
    found, z = parameters(model), stats.zscore(FRAME.b)
    (power,) = found.transform.powers
    assert power == pytest.approx(stats.yeojohnson_normmax(z), abs=0.01)
    bent = FRAME.assign(b=FRAME.b.mean() + FRAME.b.std(ddof=0) * stats.yeojohnson(z, power))
    peer = smf.ols("y ~ b + I(b**2)", bent).fit()
    assert found.terms == ["1", "power(b)", "power(b)^2"]
    assert_allclose(found.coefficients, peer.params)
    assert_allclose(answers(model, FRAME)[:, 0], peer.fittedvalues)


def test_ranks_are_nearly_those_of_the_rows():
    frame = FRAME.assign(y=FRAME.b.rank(pct=True))
    model = fit(on(frame, features=["b"]), **polynomial(1, ranks=True))
    assert_allclose(answers(model, frame)[:, 0], frame.y, atol=0.04)


def test_a_projection_is_regression_on_principal_components():
    columns = ["a", "b", "w"]
    peer = make_pipeline(StandardScaler(), PCA(2), LinearRegression()).fit(FRAME[columns], FRAME.y)
    model = fit(on(FRAME, features=columns), **polynomial(1, projection=2))
    assert_allclose(answers(model, NEW)[:, 0], peer.predict(NEW[columns]))


def test_screening_keeps_the_features_that_say_most():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(240, 30))).add_prefix("noise")
    model = fit(on(noise.join(FRAME[["a", "colour", "y"]])), **polynomial(1, max_features=2))
    assert parameters(model).terms == ["1", "a", "colour[green]", "colour[red]", "colour[white]"]


def test_linear_extrapolation_changes_nothing_inside_and_follows_the_linear_term_outside():
    data, (low, high) = on(FRAME, features=["a"]), FRAME.a.agg(["min", "max"])
    plain, safe = (fit(data, **polynomial(5, extrapolation=way)) for way in ("polynomial", "linear"))
    assert_allclose(answers(safe, FRAME), answers(plain, FRAME))
    peer = np.polynomial.Chebyshev.fit(FRAME.a, FRAME.y, 5)
    slope, beyond = peer.coef[1] * 2 / (high - low), np.array([1e-9, 1, 1000])
    for edge, steps in (high, beyond), (low, -beyond):
        found = answers(safe, pd.DataFrame({"a": edge + steps}))
        assert_allclose(found[:, 0], peer(edge) + slope * steps)
        assert (np.diff(found[:, 2] - found[:, 1]) > 0).all()


@pytest.mark.parametrize("name", ["log", "sqrt"])
def test_a_transformed_target_also_grows_only_linearly(name):
    model = fit(on(FRAME, features=["a"]), **polynomial(2, target_transform=name, extrapolation="linear"))
    far = answers(model, pd.DataFrame({"a": [100.0, 200, 300]}))[:, 0]
    assert far[2] - far[1] == pytest.approx(far[1] - far[0])
    assert 0 < far[0] < 100 * FRAME.y.max()
