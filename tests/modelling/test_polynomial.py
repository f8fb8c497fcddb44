"""The polynomial family: fits, intervals, degenerate data, updates and stored arrays."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st

from parafit.errors import InvalidInputError
from parafit.limits import Limits
from parafit.modelling.families.polynomial import Polynomial
from parafit.schemas.polynomial import PolynomialSearch, PolynomialSpec
from parafit.schemas.predictions import PredictOptions
from tests.core.polynomial.samples import rows_of, sample
from tests.datasets import reference_columns, reference_results
from tests.reference import polynomial as textbook


def fitted(x, y, weights=None, **spec):
    return Polynomial.fit(PolynomialSpec(kind="polynomial", **spec), rows_of(x, y, weights), Limits())


def scores(model, x, **options):
    x = np.asarray(x, dtype=float).reshape(-1, len(model.features))
    return model.scorer(PredictOptions(**options))(x)


def curve(model, x):
    return scores(model, x).outputs["predictions"]


def parameters(model):
    return model.parameters((), Limits())


def codes(model):
    return [note.code for note in model.notes]


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    ("d", "order", "weighted"), [(1, 1, False), (1, 4, True), (3, 2, True), (2, 3, False)]
)
def test_agrees_with_statsmodels(d, order, weighted, intercept):
    x, y, weights = sample(60, d, weighted)
    new = sample(5, d, seed=1)[0]
    model = fitted(x, y, weights, order=order, intercept=intercept)
    peer = sm.WLS(y, textbook.powers(x, order, intercept), weights / weights.mean()).fit()
    found = parameters(model)
    assert found.coefficients == pytest.approx(peer.params, rel=1e-8)
    assert found.standard_errors == pytest.approx(peer.bse, rel=1e-8)
    assert found.p_values == pytest.approx(peer.pvalues, rel=1e-7)
    assert (found.noise_sd, found.r_squared) == pytest.approx((peer.scale**0.5, peer.rsquared))
    assert model.log_likelihood == pytest.approx(peer.llf - np.log(weights / weights.mean()).sum() / 2)
    assert model.n_parameters == len(peer.params) + 1
    outputs = scores(model, new, level=0.9, mean_interval=True).outputs
    prediction = peer.get_prediction(textbook.powers(new, order, intercept), weights=1)
    for prefix, observation in ("", True), ("mean_", False):
        interval = np.column_stack([outputs[f"{prefix}lower"], outputs[f"{prefix}upper"]])
        assert interval == pytest.approx(prediction.conf_int(obs=observation, alpha=0.1))
    metrics = model.evaluate(rows_of(x, y, weights, part_size=25), PredictOptions())["metrics"]
    assert (metrics["mse"], metrics["r_squared"]) == pytest.approx((peer.ssr / 60, peer.rsquared))


def test_published_coefficients_on_wage():
    data, published = reference_columns("islr_wage/data.csv"), reference_results("islr_wage")["published"]
    found = parameters(fitted(data["age"], data["wage"], order=4))
    assert found.terms == ["1", "x", "x^2", "x^3", "x^4"]
    assert found.coefficients == pytest.approx(published[0]["recomputed"], rel=1e-9)
    assert found.standard_errors == pytest.approx(published[1]["recomputed"], rel=1e-9)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("n", [6, 60])
def test_ridge(n, intercept):
    x, y, weights = sample(n, 2, weighted=True)
    new = sample(5, 2, seed=1)[0]
    model = fitted(x, y, weights, order=3, ridge=0.02, intercept=intercept)
    expected = textbook.fit(x, y, weights, 3, 0.02, intercept)(new)
    assert curve(model, new) == pytest.approx(expected, rel=1e-10)
    assert textbook.powers(new, 3, intercept) @ parameters(model).coefficients == pytest.approx(expected)
    assert parameters(model).p_values is None


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.integers(-140, 140), min_size=4, max_size=4), st.floats(-1e3, 1e3), st.sampled_from([0, 0.1])
)
def test_units_never_matter(exponents, shift, ridge):
    x, y, weights = sample(40, 2, weighted=True)
    *x_unit, y_unit, weight_unit = 10.0 ** np.array(exponents)
    usual = scores(fitted(x, y, weights, order=3, ridge=ridge), x).outputs
    moved = (x + shift) * x_unit * [1, -1]
    model = fitted(moved, (y + shift) * y_unit, weights * weight_unit, order=3, ridge=ridge)
    for name, values in scores(model, moved).outputs.items():
        assert values / y_unit - shift == pytest.approx(usual[name], abs=1e-9)
    assert "NaN" not in parameters(model).model_dump_json()


def test_whole_weights_equal_repeated_rows():
    x, y, _ = sample(20)
    times = np.arange(20) % 3 + 1
    repeated = fitted(x.repeat(times), y.repeat(times), order=3, ridge=0.1)
    assert curve(fitted(x, y, times, order=3, ridge=0.1), x) == pytest.approx(curve(repeated, x), rel=1e-12)


def test_plain_coefficients_get_a_note_only_when_they_fail():
    i = np.arange(10.0)
    assert codes(fitted(1.7e9 + i, i**2, order=2)) == ["imprecise_coefficients"]
    assert codes(fitted(2000 + i, 1e12 + i**2, order=2)) == []
    tiny = fitted(1e-200 * i, i**2, order=2)
    assert (parameters(tiny).coefficients[2], codes(tiny)) == (None, ["imprecise_coefficients"])
    assert codes(fitted(1e140 * i, i**3, order=3)) == ["imprecise_coefficients"]


def test_a_far_training_row_gets_a_note_on_the_digits_that_it_costs():
    x, y, _ = sample()
    x[0] = 1e10
    assert codes(fitted(x, y, order=1)) == []
    assert codes(fitted(x, y, order=2)) == ["ill_conditioned", "imprecise_coefficients"]


def test_wide_data():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1100, 1000))
    slopes = rng.normal(size=1000)
    assert parameters(fitted(x, x @ slopes, order=1)).coefficients[1:] == pytest.approx(slopes, abs=1e-9)
    model = fitted(x[:, :32], x[:, 0] * x[:, 31], order=2)
    found = dict(zip(parameters(model).terms, parameters(model).coefficients, strict=True))
    assert found == pytest.approx(dict.fromkeys(found, 0) | {"x1*x32": 1}, abs=1e-10)
    assert (len(found), fitted(x[:40], x[:40, 0], order=1).n_parameters) == (561, 41)


def test_no_intercept_passes_through_a_distant_origin():
    x = 1e6 + np.arange(10.0)
    y = x * (x - 1e6 - 4) ** 2
    model = fitted(x, y, order=3, intercept=False)
    assert curve(model, x) == pytest.approx(y, abs=1e-6)
    assert curve(model, 0) == 0


@pytest.mark.parametrize("ridge", [0, 0.01])
def test_a_constant_feature_is_ignored(ridge):
    x, y, _ = sample()
    model = fitted(np.column_stack([np.full(60, 7), x]), y, order=3, ridge=ridge)
    assert (codes(model), parameters(model).terms) == (["constant_feature"], ["1", "x2", "x2^2", "x2^3"])
    assert curve(model, [1e300, 2]) == pytest.approx(curve(fitted(x, y, order=3, ridge=ridge), 2))


def test_without_an_intercept_a_constant_feature_serves_as_one():
    x, y, _ = sample()
    model = fitted(np.column_stack([np.full(60, 2), x]), y, order=1, intercept=False)
    level, slope = parameters(fitted(x, y, order=1)).coefficients
    assert parameters(model).coefficients == pytest.approx([level / 2, slope])


@pytest.mark.parametrize("n", [60, 150_000])
@pytest.mark.parametrize("shift", [0, 1e6])
def test_repeated_terms_are_dropped(n, shift):
    x, y, _ = sample(n)
    group = np.arange(n) % 3
    columns = np.column_stack([x, 1.8 * x + shift, group == 0, group == 1, group == 2])
    model = fitted(columns, y, order=2)
    assert parameters(model).terms == ["1", "x1", "x3", "x4", "x1^2", "x1*x3", "x1*x4"]
    assert codes(model) == ["dropped_terms"]
    design = textbook.powers(columns, 2)[:, model.model.kept]
    assert parameters(model).coefficients == pytest.approx(np.linalg.lstsq(design, y)[0])


@pytest.mark.parametrize("values", [[1, 2], [5], 2.0 ** np.arange(8), np.linspace(0, 1, 20)])
def test_the_highest_usable_order_is_one_below_the_distinct_values(values):
    x = np.tile(values, 500)
    y = np.sin(np.arange(len(x)))
    assert fitted(x, y, order=len(values) - 1).n_parameters == len(values) + 1
    with pytest.raises(InvalidInputError, match=f"highest usable order is {len(values) - 1}\\."):
        fitted(x, y, order=len(values) + 1)
    assert np.isfinite(curve(fitted(x, y, order=len(values) + 1, ridge=0.01), x)).all()


def test_an_interpolating_curve_has_no_intervals():
    model = fitted([0, 1], [1, 3], order=1)
    found, result = parameters(model), scores(model, [0.5])
    assert (found.coefficients, found.noise_sd, model.log_likelihood) == ([1, 2], None, None)
    assert np.isnan(result.outputs["lower"]).all()
    assert [note.code for note, n in result.counts.items() if n] == ["no_interval"]


@pytest.mark.parametrize("level", [0, 0.1])
def test_a_constant_target(level):
    model = fitted(np.arange(9), np.full(9, level), order=2)
    found = parameters(model)
    assert (found.coefficients, found.noise_sd, found.r_squared) == ([level, 0, 0], 0, None)
    assert found.p_values[1:] == [1, 1]
    assert np.isfinite(model.log_likelihood)


def test_rows_that_are_missing_far_or_outside():
    result = scores(fitted(*sample(), order=3), [1, np.nan, 1e200, 4, 1e80])
    assert result.unscored.tolist() == [False, True, True, False, False]
    assert {note.code: n for note, n in result.counts.items()} == {"outside_training_range": 2}
    assert not any(np.isinf(values).any() for values in result.outputs.values())


def test_an_error_that_overflows_is_null():
    result = fitted(*sample(), order=3).evaluate(rows_of([1, 1e120], [1, 2]), PredictOptions())
    assert [result["metrics"][name] for name in ("mse", "rmse", "r_squared")] == [None] * 3


@pytest.mark.parametrize(
    ("x", "y", "weights", "spec", "message"),
    [
        ([-1e308, 0, 1e308], [1, 2, 3], None, {}, "A feature"),
        ([1, 2, 3], [1e308, 1e308, 0], None, {}, "The target"),
        ([1, 2, 3], [1e-320, 3e-320, 0], None, {}, "The target"),
        ([1, 2, 3], [1, 2, 3], [1e308] * 3, {}, "A weight"),
        ([1, 2, 3], [1, 2, 3], None, {"order": 0, "intercept": False}, "no term"),
        ([0, 0, 0], [1, 2, 3], None, {"intercept": False, "ridge": 1}, "no term"),
        ([1, 2, 3], [1, 2, 3], None, {"order": 31}, "MAX_ORDER"),
        (np.eye(70), np.arange(70), None, {"order": 2}, "MAX_TERMS"),
        ([1, 2, 3], [1, 2, 3], None, {"bagging": 10**6}, "MAX_RESAMPLES"),
    ],
)
def test_refusals(x, y, weights, spec, message):
    with pytest.raises(InvalidInputError, match=message):
        fitted(x, y, weights, **{"order": 1} | spec)


@pytest.mark.parametrize("spec", [{}, {"ridge": 0.01}, {"intercept": False}])
@pytest.mark.parametrize(
    ("d", "stretch", "shift"), [(1, 1, 0), (2, 1, 0), (1, 1, 100), (1, 1e6, 1e6), (2, 50, 0)]
)
def test_an_update_equals_a_refit(spec, d, stretch, shift):
    x, y, weights = sample(80, d, weighted=True)
    x[50:] = x[50:] * stretch + shift
    old = fitted(x[:50], y[:50], weights[:50], order=3, **spec)
    updated = old.update(rows_of(x[50:], y[50:], weights[50:]), Limits())
    whole = fitted(x, y, weights, order=3, **spec)
    for name, values in scores(whole, x).outputs.items():
        assert scores(updated, x).outputs[name] == pytest.approx(values, abs=1e-9)
    assert parameters(updated).coefficients == pytest.approx(parameters(whole).coefficients, rel=1e-9)
    assert (updated.n_rows, updated.log_likelihood) == (80, pytest.approx(whole.log_likelihood))


def test_an_update_revives_a_dropped_term():
    x, y, _ = sample(60, 2)
    x[:30, 1] = 1
    updated = fitted(x[:30], y[:30], order=2).update(rows_of(x[30:], y[30:]), Limits())
    assert parameters(updated).coefficients == pytest.approx(parameters(fitted(x, y, order=2)).coefficients)


def test_a_bagged_model_cannot_be_updated():
    with pytest.raises(InvalidInputError, match="cannot be updated"):
        fitted(*sample(), order=2, bagging=5).update(rows_of(*sample()), Limits())


@pytest.mark.parametrize("spec", [{}, {"ridge": 0.1}, {"intercept": False}, {"bagging": 7}, {"order": 0}])
@pytest.mark.parametrize("n", [5, 60])
def test_arrays_give_back_identical_answers(spec, n):
    x, y, weights = sample(n, 2, weighted=True)
    x[:, 1] = x[:, 1] > 1
    model = fitted(x, y, weights, **{"order": 2} | spec)
    arrays = {name: np.array(values.tolist()) for name, values in model.arrays().items()}
    loaded = Polynomial.load(model.spec, model.header, arrays)
    np.testing.assert_equal(scores(loaded, x + 0.1).outputs, scores(model, x + 0.1).outputs)
    assert (parameters(loaded), loaded.log_likelihood) == (parameters(model), model.log_likelihood)


def test_damaged_arrays_are_refused_or_harmless():
    x, y, _ = sample(30, 2)
    model = fitted(x, y, order=2)
    for name, values in model.arrays().items():
        for broken in values[:-1], values[None], values * np.nan:
            with pytest.raises(InvalidInputError, match="Import an export as it was written"):
                Polynomial.load(model.spec, model.header, {**model.arrays(), name: broken})
        for odd in (
            values * 0,
            -values,
            values[::-1],
            values * 1e-320,
            np.sign(values) * 1.7e308,
            values + 0.5,
        ):
            try:
                loaded = Polynomial.load(model.spec, model.header, {**model.arrays(), name: odd})
            except InvalidInputError:
                continue
            assert not any(word in repr(parameters(loaded)) for word in ("nan", "inf"))
            assert loaded.log_likelihood is None or np.isfinite(loaded.log_likelihood)
            assert not any(np.isinf(output).any() for output in scores(loaded, x).outputs.values())
            assert loaded.update(rows_of(x, y), Limits()).n_rows > 30


@pytest.mark.parametrize(
    ("n", "d", "search", "highest", "n_candidates"),
    [
        (1000, 1, {"ridge": [0]}, 10, 11),
        (6, 1, {"ridge": [0]}, 2, 3),
        (5000, 32, {"ridge": [0]}, 2, 3),
        (50, 1000, {"ridge": [1]}, 1, 2),
        (1000, 1, {"ridge": [0, 1]}, 10, 22),
        (1000, 1, {"orders": [3, 1]}, 3, 2),
        (1000, 1, {"ridge": [0], "intercept": False}, 10, 10),
    ],
)
def test_the_default_orders_suit_the_shape_of_the_data(n, d, search, highest, n_candidates):
    search = PolynomialSearch(kind="polynomial", **search)
    trainers = Polynomial.trainers(search, rows_of(*sample(n, d)), "mse", Limits(), named=True)
    specs = [spec for trainer in trainers for spec in trainer.specs]
    assert (max(spec.order for spec in specs), len(specs)) == (highest, n_candidates)
