"""Each criterion against its definition, and what each should choose."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import integrate, stats
from scipy.special import logsumexp
from statsmodels.tools import eval_measures

from parafit.core.features.training import TrainingSet
from parafit.core.polynomial.spec import Spec
from parafit.core.polynomial.trainer import PolynomialTrainer
from tests.core.polynomial.samples import rows_of, sample
from tests.reference import polynomial as textbook

NAMES = ["aic", "aicc", "bic", "mdl", "srm", "evidence"]


def criteria_of(x, y, order, ridge=0.0, intercept=True, weights=None):
    """For each order from 0 to this one."""
    rows = rows_of(x, y, weights)
    trainer = PolynomialTrainer([Spec(k, ridge, intercept) for k in range(order + 1)], rows.header)
    return trainer.figures(TrainingSet(rows), range(order + 1)).criteria


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("ridge", [0, 0.05])
def test_information_criteria_agree_with_statsmodels(ridge, intercept):
    x, y, weights = sample(60, 2, weighted=True)
    found, weights = criteria_of(x, y, 3, ridge, intercept, weights), weights / weights.mean()
    for order in 1, 2, 3:
        residuals = textbook.fit(x, y, weights, order, ridge, intercept)(x, y)
        log_likelihood = weights @ stats.norm.logpdf(residuals, scale=np.mean(weights * residuals**2) ** 0.5)
        if not ridge:
            peer = sm.WLS(y, textbook.powers(x, order, intercept), weights).fit()
            assert log_likelihood == pytest.approx(peer.llf - np.log(weights).sum() / 2)
        k = textbook.effective_coefficients(x, weights, order, ridge, intercept) + 1
        for name in "aic", "aicc", "bic":
            expected = getattr(eval_measures, name)(log_likelihood, 60, k)
            assert found[name][order] == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("order", [1, 3])
def test_mdl_is_the_length_of_a_two_part_message(order):
    """The message is really built: the order, then ln σ and each orthonormal coefficient as a cell of a grid,
    then the residuals of the rounded curve. The criterion is its mean length over placings of the grids.
    """
    n, rng = 2000, np.random.default_rng(0)
    x, y, _ = sample(n)
    columns = np.linalg.qr(textbook.powers(x, order))[0] * n**0.5
    coefficients = columns.T @ y / n
    sd = np.std(y - columns @ coefficients)
    steps = np.append(np.full(order + 1, sd * (12 / n) ** 0.5), (12 / (2 * n)) ** 0.5)
    widths = np.append(np.full(order + 1, 2 * y.std()), np.log(1e12))
    model = -np.log(1 / (order + 1) - 1 / (order + 2)) + np.log(widths / steps + 1).sum()
    lengths = []
    for shifts in rng.random((2000, order + 2)):
        *sent, log_sd = (np.round(np.append(coefficients, np.log(sd)) / steps - shifts) + shifts) * steps
        lengths.append(model - stats.norm.logpdf(y, columns @ sent, np.exp(log_sd)).sum())
    assert criteria_of(x, y, order)["mdl"][order] == pytest.approx(np.mean(lengths), abs=0.08)


def test_srm_has_the_value_worked_by_hand_and_bounds_the_error_on_new_rows():
    # p = 2/8, so 1 - √(p - p ln p + ln 8 / 16) = 1 - √0.726539 = 0.147627. The line is flat, and misses by 1.
    x, y = np.arange(8.0), np.array([1.0, -1, -1, 1, 1, -1, -1, 1])
    assert criteria_of(x, y, 1)["srm"][1] == pytest.approx(1 / 0.147627, rel=1e-5)
    new_x, new_y, _ = sample(5000, seed=100)
    for seed in range(10):
        x, y, weights = sample(80, seed=seed)
        errors = [np.mean(textbook.fit(x, y, weights, order)(new_x, new_y) ** 2) for order in range(1, 5)]
        assert (criteria_of(x, y, 4)["srm"][1:] > errors).all()


def integrated_line(column, y, slope_variance):
    """ln of the likelihood × prior, integrated on a grid over the intercept, the slope and ln σ²."""
    log_variance = np.linspace(-8, 10, 91)[:, None, None]
    sd = np.exp(log_variance / 2)
    # The grids follow σ, and are centred near the peak.
    best_slope = column @ (y - y.mean()) / (column @ column - column.sum() ** 2 / len(y) + 1 / slope_variance)
    grid = np.linspace(-6, 6, 61)
    slope = best_slope + sd * grid[:, None]
    level = y.mean() - slope * column.mean() + sd * grid / 2
    log_density = stats.norm.logpdf(slope, scale=sd * slope_variance**0.5) + sum(
        stats.norm.logpdf(value, level + slope * at, sd) for at, value in zip(column, y, strict=True)
    )
    inner = np.exp(log_density).sum(axis=(1, 2)) * (0.2 * sd.ravel()) * (0.1 * sd.ravel())
    return np.log(integrate.trapezoid(inner, log_variance.ravel()))


def test_evidence_agrees_with_numerical_integration():
    x, y = np.array([0, 1, 2, 4, 5, 6, 9, 10.0]), np.array([0.3, 0.1, 1.2, 0.9, 2.2, 1.4, 2.9, 2.2])
    z = x / 5 - 1
    assert criteria_of(x, y, 1, 0.1)["evidence"][1] == pytest.approx(
        -integrated_line(z, y, 1 / 0.8), abs=1e-6
    )
    steps = np.arange(48)
    prior = 1 / ((steps + 1) * (steps + 2))
    given_g = [integrated_line(z, y, 8 * 4.0**j / (8 * z.var())) for j in steps[:20]]
    expected = -logsumexp(given_g, b=(prior / prior.sum())[:20])
    assert criteria_of(x, y, 1)["evidence"][1] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("order", [0, 1, 3, 6])
def test_large_samples_recover_the_order(order):
    rng = np.random.default_rng(order)
    x = rng.uniform(-1, 1, 20_000)
    found = criteria_of(x, 3 * x**order + rng.normal(0, 0.5, len(x)), 10)
    assert [np.argmin(found[name]) for name in ("bic", "mdl", "evidence")] == [order] * 3


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("start", "offset"), [(-3, 0), (1000, 0), (0.1, 1e9)])
def test_an_exact_parabola(name, start, offset):
    x = start + np.arange(40) / 7
    values = criteria_of(x, offset + 0.3 * x**2 - x, 8)[name]
    assert np.isfinite(values).all()
    assert np.argmin(values) == 2


@pytest.mark.parametrize("ridge", [0, 0.01])
def test_units_shift_every_order_alike(ridge):
    x, y, _ = sample()
    usual, other = criteria_of(x, y, 6, ridge), criteria_of(1e6 * x + 5e7, 1e-9 * y + 1e-7, 6, ridge)
    for name in NAMES:
        change = np.log(other[name] / usual[name]) if name == "srm" else other[name] - usual[name]
        assert np.ptp(change) < 1e-8


def test_an_interpolating_curve_has_no_likelihood():
    x, y, _ = sample(5)
    found = criteria_of(x, y, 4)
    assert [name for name in NAMES if np.isnan(found[name][4])] == NAMES[:-1]
