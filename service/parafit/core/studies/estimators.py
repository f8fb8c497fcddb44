"""The sampling distributions of estimators of one Gaussian's mean μ and variance σ².

Every estimator is a function of the sample mean and the scatter, which are independent:
the mean is N(μ, σ²/n), and the scatter is σ² times χ² with n - 1 degrees of freedom.
"""

from dataclasses import dataclass

import numpy as np

from parafit.core.types import Floats

_BLOCK_CELLS = 1 << 16


@dataclass(frozen=True)
class Prior:
    offset: float  # μ₀ - μ
    mean_weight: float  # κ
    scale: float  # Ψ
    degrees_of_freedom: float  # ν


@dataclass(frozen=True)
class Sampled:
    """(trials,) of each, for samples of n rows."""

    n: int
    miss: Floats  # the sample mean less μ
    scatter: Floats


@dataclass(frozen=True)
class Errors:
    """An estimator's errors in each trial, and their exact mean and variance."""

    simulated: Floats
    bias: float
    variance: float


def draw_rows(rng: np.random.Generator, n: int, variance: float, trials: int) -> Sampled:
    means, scatters = np.empty(trials), np.empty(trials)
    step = max(_BLOCK_CELLS // n, 1)
    for at in range(0, trials, step):
        rows = rng.standard_normal((min(step, trials - at), n))
        means[at : at + step] = mean = rows.mean(axis=1)
        rows -= mean[:, None]
        scatters[at : at + step] = np.vecdot(rows, rows)
    return Sampled(n, means * variance**0.5, scatters * variance)


def draw_summaries(rng: np.random.Generator, n: int, variance: float, trials: int) -> Sampled:
    """The same distribution as `draw_rows`, at a cost that does not grow with n."""
    return Sampled(n, rng.normal(0, (variance / n) ** 0.5, trials), rng.chisquare(n - 1, trials) * variance)


def estimation_errors(sampled: Sampled, variance: float, prior: Prior) -> dict[str, Errors]:
    n, miss, scatter = sampled.n, sampled.miss, sampled.scatter
    miss_variance, scatter_variance = variance / n, 2 * (n - 1) * variance**2
    pull = prior.mean_weight / (prior.mean_weight + n)
    # The joint posterior mode is (Ψ + scatter + n pull (mean - μ₀)²) / (ν + n + 3).
    divisor = prior.degrees_of_freedom + n + 3
    surprise = n * pull * (miss - prior.offset) ** 2
    surprise_mean = n * pull * (miss_variance + prior.offset**2)
    surprise_variance = (n * pull) ** 2 * (2 * miss_variance**2 + 4 * prior.offset**2 * miss_variance)
    return {
        "mean": Errors(miss, 0, miss_variance),
        "variance_ml": Errors(scatter / n - variance, -variance / n, scatter_variance / n**2),
        "variance_unbiased": Errors(scatter / (n - 1) - variance, 0, scatter_variance / (n - 1) ** 2),
        "mean_map": Errors(
            pull * prior.offset + (1 - pull) * miss, pull * prior.offset, (1 - pull) ** 2 * miss_variance
        ),
        "variance_map": Errors(
            (prior.scale + scatter + surprise) / divisor - variance,
            (prior.scale + surprise_mean - (prior.degrees_of_freedom + 4) * variance) / divisor,
            (scatter_variance + surprise_variance) / divisor**2,
        ),
    }
