"""A bagged polynomial is the mean of the fits to bootstrap samples."""

import numpy as np
import pytest

from parafit.core.polynomial.fitting import fit
from parafit.core.polynomial.spec import Spec
from tests.core.polynomial.samples import rows_of, sample
from tests.reference import polynomial as textbook

GRID = np.linspace(-1, 3, 9)[:, None]


@pytest.mark.parametrize(("ridge", "intercept"), [(0, True), (0.1, True), (0.1, False)])
@pytest.mark.parametrize("part_size", [None, 12])
def test_it_agrees_with_a_loop_of_bootstrap_fits(ridge, intercept, part_size):
    x, y, weights = sample(30, weighted=True)
    samples = np.random.default_rng(1).integers(0, 30, (1500, 30))
    curves = np.array([textbook.fit(x[i], y[i], weights[i], 3, ridge, intercept, x)(GRID) for i in samples])
    rows = rows_of(x, y, weights, part_size)
    bagged = fit(Spec(3, ridge, intercept, bagging=20_000), rows)
    error = curves.std(axis=0) / len(curves) ** 0.5
    assert (np.abs(bagged.predict(GRID) - curves.mean(axis=0)) <= 4 * error).all()
    assert (
        np.abs(fit(Spec(3, ridge, intercept), rows).predict(GRID) - curves.mean(axis=0)) > 4 * error
    ).any()
    assert bagged.mse == pytest.approx(np.average((bagged.predict(x) - y) ** 2, weights=weights))


def test_a_sample_takes_as_many_rows_as_there_are():
    """With y as 0 or 1 at order 0, one sample's fit is a count of rows over their number."""
    y = np.arange(700_001) % 2
    mean = fit(Spec(0, bagging=1), rows_of(y, y)).predict(np.zeros((1, 1)))[0]
    assert mean * len(y) == pytest.approx(round(mean * len(y)), abs=1e-6)
    assert 0 < abs(mean - y.mean()) < 0.003


def test_the_seed_decides():
    rows = rows_of(*sample())
    first, again, other = (fit(Spec(4, bagging=10, seed=seed), rows).predict(GRID) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).all()


def test_samples_with_too_few_distinct_rows_keep_an_exact_fit():
    x = np.arange(5.0)[:, None]
    assert fit(Spec(3, bagging=200), rows_of(x, x**3)).predict(GRID) == pytest.approx(
        GRID[:, 0] ** 3, abs=1e-9
    )
