"""What the eye needs to judge whether a column is bell-shaped."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from parafit.core.types import Floats, Ints

_MOST_BINS = 40
_MOST_POINTS = 100


@dataclass(frozen=True)
class Shape:
    skewness: float
    excess_kurtosis: float
    edges: Floats  # (bins + 1,)
    counts: Ints  # (bins,)
    normal_quantiles: Floats  # (points,) of the standard normal
    sample_quantiles: Floats  # (points,)


def shape_of(values: Floats, z: Floats) -> Shape:
    """From a column that varies, and the same standardised."""
    n = len(values)
    counts, _ = np.histogram(z, min(int(np.ceil(2 * np.cbrt(n))), _MOST_BINS))
    ordered = np.sort(values)
    share = np.linspace(0, 1, len(counts) + 1)
    ranks = np.arange(n)
    if n > _MOST_POINTS:
        # Evenly spaced along the normal axis, so that the tails and both extremes are shown.
        wanted = np.linspace(1, -1, _MOST_POINTS) * _normal_scores(ranks[:1], n)
        ranks = np.unique(np.rint(ndtr(wanted) * (n + 1 / 4) - 5 / 8).astype(int))
    squared = z * z
    return Shape(
        float(squared @ z / n),
        float(squared @ squared / n - 3),
        ordered[0] * (1 - share) + ordered[-1] * share,
        counts,
        _normal_scores(ranks, n),
        ordered[ranks],
    )


def _normal_scores(ranks: Ints, n: int) -> Floats:
    """Blom's approximation to the expected normal order statistics. Ranks count from 0."""
    return np.asarray(ndtri((ranks + 5 / 8) / (n + 1 / 4)))
