"""Measures of how far whitened rows z (n, d) are from Gaussian, and what Gaussian rows make of them."""

from functools import lru_cache

import numpy as np

from parafit.core.studies.sampling import stream
from parafit.core.types import Floats
from parafit.parallel import while_wanted

_PAIR_BLOCK = 64
_SIMULATIONS = 1000


def skewness(white: Floats) -> float:
    """b₁ = Σ_ij (z_i·z_j)³ / n², which is also the sum of the squares of all third moments."""
    n, d = white.shape
    if n < d * d:
        products = (white[at : at + _PAIR_BLOCK] @ white.T for at in range(0, n, _PAIR_BLOCK))
        return float(sum(np.vdot(each * each, each) for each in products) / n**2)
    return sum(float(np.square((white * column[:, None]).T @ white / n).sum()) for column in white.T)


def kurtosis(white: Floats) -> float:
    """b₂ = Σ_i |z_i|⁴ / n."""
    return float(np.mean(np.vecdot(white, white) ** 2))


def smoothing(n: int, d: int) -> float:
    """Henze and Zirkler's β²."""
    return float((n * (2 * d + 1) / 4) ** (2 / (d + 4)) / 2)


def distance(white: Floats) -> float:
    """HZ - 1, since with many features HZ is 1 to the last digit.

    HZ is n times the weighted squared distance from the Gaussian characteristic function.
    """
    n, d = white.shape
    b = smoothing(n, d)
    half_lengths = np.vecdot(white, white) * (b / 2)
    pairs = 0.0
    for at in range(0, n, _PAIR_BLOCK):
        block = slice(at, at + _PAIR_BLOCK)
        kernel = np.exp(b * white[block] @ white[at:].T - half_lengths[block, None] - half_lengths[at:])
        np.fill_diagonal(kernel, 0)
        pairs += 2 * kernel.sum() - kernel[:, :_PAIR_BLOCK].sum()
    singles = (1 + b) ** (-d / 2) * np.exp(-half_lengths / (1 + b)).sum()
    return float(pairs / n - 2 * singles + n * (1 + 2 * b) ** (-d / 2))


@lru_cache(256)
def under_normality(n: int, d: int) -> Floats:
    """(3, simulations) b₁, b₂ and HZ - 1 of Gaussian rows. Whitening makes every Gaussian alike."""
    rng, found = stream(0, "null"), []
    for _ in while_wanted(range(_SIMULATIONS)):
        x = rng.standard_normal((n, d))
        white = np.linalg.qr(x - x.mean(axis=0)).Q * n**0.5
        found.append([skewness(white), kurtosis(white), distance(white)])
    return np.transpose(found)
