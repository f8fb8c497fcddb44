"""The chance that a statistic is at least as large as the one observed."""

import numpy as np
from scipy.special import gammaincc, ndtr, polygamma

from parafit.core.types import Floats, Ints

_TAIL_SHARE = 0.04


def gamma_tail(z: float, skewness: float) -> float:
    """For a standardised statistic, from the gamma distribution that has its first three moments."""
    shape = 4 / skewness**2
    return float(gammaincc(shape, max(shape + z * shape**0.5, 0)))


def simulated_tail(value: float, simulated: Floats) -> float:
    """The share of the simulated values that reach it.

    Few of them lie far out, so there the share falls as a power of the distance from their median, with
    Hill's (1975) estimate of the exponent. That errs toward too large a chance.
    """
    distances, distance = np.sort(simulated) - np.median(simulated), value - np.median(simulated)
    n_far = int(_TAIL_SHARE * len(simulated))
    edge = distances[-n_far - 1]
    if distance <= edge:
        return float(((distances >= distance).sum() + 1) / (len(simulated) + 1))
    exponent = 1 / np.log(distances[-n_far:] / edge).mean()
    return float(_TAIL_SHARE * (edge / distance) ** exponent)


def kurtosis_tails(z: float, n: int, d: int) -> tuple[float, float]:
    """Above and below a standardised b₂, by Anscombe and Glynn's (1983) transform.

    The skewness of b₂ is the limiting one, times an approximate factor for finite n.
    """
    skewness = (d + 8) * (8 / (d * (d + 2) * n)) ** 0.5 * (1 - (2 * d + 12) / n)
    a = 6 + 8 / skewness * (2 / skewness + (1 + 4 / skewness**2) ** 0.5)
    ratio = (1 - 2 / a) / max(1 + z * (2 / (a - 4)) ** 0.5, 1e-9)
    score = (1 - 2 / (9 * a) - ratio ** (1 / 3)) / (2 / (9 * a)) ** 0.5
    return float(ndtr(-score)), float(ndtr(score))


def box_cumulants(free: Ints, d: int) -> tuple[float, float, float]:
    """The exact first three cumulants of Box's M, from those of the log determinants of Wishart matrices."""
    f, signs = np.append(free, free.sum()).astype(float), np.append(np.ones(len(free)), -1)
    halves = (f[:, None] - np.arange(d)) / 2
    first = signs @ (f * (np.log(f / 2)[:, None] - polygamma(0, halves)).sum(axis=1))
    second, third = (signs @ ((-f) ** k * polygamma(k - 1, halves).sum(axis=1)) for k in (2, 3))
    return float(first), float(second), float(third)
