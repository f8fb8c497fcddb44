"""Each type of covariance against its dense matrices."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose

from parafit.core.linalg.covariance import Dense, Diagonal, Subspace, covariance_of

K, D = 3, 4
SCALE = np.array([0.1, 1, 3, 20])


@pytest.fixture(params=[(kind, m) for kind in (Diagonal, Dense, Subspace) for m in (1, K)], ids=str)
def case(request):
    """A covariance, its matrices (M, D, D), and rows (K, 5, D) that it could have produced."""
    (kind, m), rng = request.param, np.random.default_rng(0)
    rank = D - (kind is Subspace)
    # In the subspace the third variable is the sum of the first two, and the last is free.
    span = np.array([[1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 0, 1.0]]) if kind is Subspace else np.eye(D)
    roots = np.eye(rank) * rng.uniform(1, 2, (m, 1, rank))
    roots = span @ (roots if kind is Diagonal else roots + 0.4 * rng.normal(size=roots.shape))
    whitening = np.linalg.pinv(roots).mT / SCALE[:, None]
    roots = roots * SCALE[:, None]
    matrices, own = roots @ roots.mT, [0, 1, 3] if kind is Subspace else list(range(D))
    log_dets = np.linalg.slogdet(matrices[:, own][:, :, own])[1]
    covariance = covariance_of(
        np.einsum("kii->ki", whitening) if kind is Diagonal else whitening, log_dets, SCALE
    )
    assert (type(covariance), covariance.rank, len(covariance)) == (kind, rank, m)
    return covariance, matrices, rng.normal(size=(K, 5, rank)) @ roots.mT


def distances(rows, matrices):
    return np.vecdot(rows @ np.linalg.pinv(matrices, 1e-12), rows)


def test_dense_and_reduced_forms(case):
    covariance, matrices, _ = case
    assert_allclose(covariance.dense(), matrices, atol=1e-10)
    reduced = covariance.basis.T @ (matrices / np.outer(SCALE, SCALE)) @ covariance.basis
    shares = np.arange(1, len(matrices) + 1) / sum(range(len(matrices) + 1))
    assert_allclose(covariance.reduced(), reduced, atol=1e-10)
    assert_allclose(covariance.reduced(shares), np.average(reduced, 0, shares, keepdims=True), atol=1e-10)
    assert_allclose(covariance.take(np.array([-1])).dense(), matrices[-1:], atol=1e-10)


def test_whitening_and_precisions(case):
    covariance, matrices, rows = case
    expected = distances(rows, matrices)
    assert_allclose((covariance.whiten(rows) ** 2).sum(axis=2), expected)
    assert_allclose(covariance.precision_times(rows) @ matrices, rows, atol=1e-9)
    axes, precisions = covariance.principal_form()
    assert_allclose(np.vecdot((rows if axes is None else rows @ axes) ** 2, precisions[:, None]), expected)
    scatters = rows.mT @ rows
    scatters = scatters if len(covariance) == K else scatters.sum(axis=0, keepdims=True)
    assert covariance.trace_against((rows**2).sum(axis=1), scatters) == pytest.approx(expected.sum())


def test_widening(case):
    covariance, matrices, _ = case
    factors = np.array([0.5, 2, 7])
    wider = covariance.widened(factors)
    assert_allclose(wider.dense(), matrices * factors[:, None, None], atol=1e-9)
    gains = np.linalg.slogdet(wider.reduced())[1] - np.linalg.slogdet(covariance.reduced())[1]
    assert_allclose(wider.log_dets - covariance.log_dets, gains)


@pytest.mark.parametrize("n_missing", [1, 2, 3])
def test_marginals(case, n_missing):
    covariance, matrices, rows = case
    patterns = np.array(list(combinations(range(D), n_missing)))
    present = np.array([~np.isin(range(D), pattern) for pattern in patterns])
    found = covariance.marginal(rows[:, None] * present[:, None], patterns)
    for at, seen in enumerate(present):
        own = matrices[:, seen][:, :, seen]
        rank = np.linalg.matrix_rank(own[0], rtol=1e-12)
        assert found.ranks[at] == rank
        assert_allclose((found.whitened[:, at] ** 2).sum(axis=2), distances(rows[:, :, seen], own))
        log_dets = np.log(np.linalg.eigvalsh(own)[:, -rank:]).sum(axis=1)
        # In a subspace a density is defined only up to a factor, which is the same in every class.
        excess = found.log_dets[:, at] - log_dets
        assert_allclose(excess, excess[0] * isinstance(covariance, Subspace), atol=1e-8)
