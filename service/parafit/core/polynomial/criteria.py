"""Criteria that weigh the training fit against complexity. Lower is better; NaN is undefined."""

import numpy as np
from scipy.special import gammaln

from parafit.core.polynomial.solve import Solution
from parafit.core.polynomial.summary import EXACT, Summary
from parafit.core.selection.criteria import information_criteria
from parafit.core.types import Floats, Ints

# With fewer rows than this beyond its effective coefficients, a curve interpolates: the noise is unknown.
FEWEST_SPARE_ROWS = 0.5

# The g-prior's g is N 4^j, with probability in proportion to 1 / ((j + 1)(j + 2)).
_STEPS = np.arange(48)
_G_PER_ROW = 4.0**_STEPS
_G_PRIOR = 1 / ((_STEPS + 1) * (_STEPS + 2)) * (len(_STEPS) + 1) / len(_STEPS)


def log_likelihood(variance: Floats | float, n_rows: int) -> Floats:
    """Of Gaussian noise, at the maximum-likelihood variance."""
    return np.asarray(-n_rows / 2 * (np.log(variance) + np.log(2 * np.pi) + 1))


def criteria(solution: Solution, summary: Summary, orders: Ints) -> dict[str, Floats]:
    """Each criterion, for each of the solution's polynomials, which have these orders."""
    n, intercept = summary.n_rows, solution.problem.basis.intercept
    floor = summary.least_variance(intercept)
    variation = max(summary.variation(intercept), floor)
    effective = solution.effective
    variance = np.where(n - effective < FEWEST_SPARE_ROWS, np.nan, np.maximum(solution.mse, floor))
    # With it, likelihoods are of the target itself, whatever transform of it was fitted.
    jacobian = n * summary.log_jacobian if np.isfinite(summary.log_jacobian) else np.nan
    return {
        **information_criteria(log_likelihood(variance, n) + jacobian, effective + 1, n),
        "mdl": _description_length(variance, variation, effective, orders, n) - jacobian,
        "srm": _risk_bound(variance, effective, n) * (np.nan if jacobian else 1),
        "evidence": _evidence(solution, variation, floor, n) - jacobian,
    }


def _description_length(
    variance: Floats, variation: float, effective: Floats, orders: Ints, n: int
) -> Floats:
    """Nats in a two-part code: the order, σ and the coefficients on grids, then the residuals.

    A parameter with Fisher information I is best sent in steps of √(12 / I), and rounding it then
    lengthens the residuals' code by half a nat on average.
    """
    order_code = np.log((orders + 1) * (orders + 2))
    # ln σ has information 2N, and lies between that of an exact fit and that of y itself.
    noise_code = np.log1p(-np.log(EXACT) / np.sqrt(6 / n)) + 0.5
    # An orthonormal coefficient has information N / σ², and is no larger than the spread of y.
    coefficient_code = np.log1p(2 * np.sqrt(variation / variance * n / 12)) + 0.5
    return np.asarray(order_code + noise_code + effective * coefficient_code - log_likelihood(variance, n))


def _risk_bound(variance: Floats, effective: Floats, n: int) -> Floats:
    """Vapnik's practical bound on the mean squared error."""
    p = np.where((effective > 0) & (effective < n), effective / n, np.nan)
    margin = 1 - np.sqrt(p - p * np.log(p) + np.log(n) / (2 * n))
    return np.asarray(variance / np.where(margin > 0, margin, np.nan))


def _evidence(solution: Solution, variation: float, floor: float, n: int) -> Floats:
    """-ln p(y), with a flat prior on the intercept and on ln σ², and a normal one on the rest.

    Under ridge r that prior is the penalty's own, N(0, σ² I / (N r)). Otherwise it is Zellner's g-prior,
    averaged over g, since any single g caps the reward for a close fit.
    """
    free = int(solution.problem.basis.intercept)
    spare = n - free
    if not spare:
        return np.full(len(solution.sizes), np.nan)
    shared = spare / 2 * np.log(np.pi * n) - gammaln(spare / 2) + free * np.log(n) / 2
    objective = np.maximum(solution.objective, floor)
    if solution.ridge:
        occam = np.zeros(len(solution.kept))
        occam[free:] = np.log(
            np.abs(solution.factor.diagonal()[free:-1]) / np.sqrt(solution.penalties[free:])
        )
        return np.asarray(shared + solution.totals(occam) + spare / 2 * np.log(objective))
    g = n * _G_PER_ROW[:, None]
    shrunk = objective + np.maximum(variation - objective, 0) / (1 + g)
    given_g = (solution.sizes - free) / 2 * np.log1p(g) + spare / 2 * np.log(shrunk)
    return np.asarray(shared - np.logaddexp.reduce(np.log(_G_PRIOR)[:, None] - given_g, axis=0))
