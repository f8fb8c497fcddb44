"""The rules that give degenerate data a sound model. Every test is relative, so units never matter.

Covariances here are in scaled coordinates, where the pooled diagonal D is the identity.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from parafit.core.types import Bools, Floats, Ints

FLAT = 1e-24  # a variance this far below the feature's total variance is rounding, and counts as zero
SINGULAR = 1e-11  # likewise an eigenvalue this far below the largest
WELL_CONDITIONED = 1e-7  # above this ratio, eigenvalues are good to many digits in any scaling
RESOLVED = 1e-14  # the least such ratio that a scatter matrix can show at all
_FLOOR = 1e-9
_INDEPENDENT = 1e-4


def floored(pooled_variances: Floats, total_variances: Floats) -> Floats:
    """D. A feature that varies only between classes gets a small share of its total variance."""
    return np.where(pooled_variances > 0, pooled_variances, _FLOOR * total_variances)


def repair(covariances: Floats, sizes: Floats, divisors: Floats, identity: Floats | float = 1.0) -> Floats:
    """(scatter + D) / (n + 1), as if one more row had come from a class of typical spread."""
    return (covariances * divisors + identity) / (sizes + 1)


def ratio_below(eigenvalues: Floats, ratio: float) -> NDArray[Any]:
    """Whether the smallest along the last axis is at most `ratio` of the largest, or nothing beside D."""
    return np.asarray(eigenvalues.min(axis=-1) <= ratio * eigenvalues.max(axis=-1) + FLAT**2)


def own_axes(covariances: Floats) -> tuple[Bools, Floats, Floats, Floats]:
    """Which of (M, d, d) are singular, judged by their correlations; the correlations' eigenvalues (M, d);
    their eigenvectors over the standard deviations (M, d, d); and the sums of the log variances (M,).

    An outlier in one class inflates D, which would make a sound class look singular beside it.
    """
    variances = np.einsum("kii->ki", covariances)
    spread = np.sqrt(np.where(variances > 0, variances, 1))
    values, vectors = np.linalg.eigh(covariances / spread[:, :, None] / spread[:, None, :])
    return ratio_below(values, SINGULAR), values, vectors / spread[:, :, None], 2 * np.log(spread).sum(axis=1)


def varying_directions(values: Floats, vectors: Floats, offsets: Floats) -> Floats | None:
    """(d, r) orthonormal directions in which some row varies, or None if that is all of them.

    From the pooled covariance's eigenvalues and vectors, and the class means less their centre (K, d).
    The total covariance would not do: classes far apart make its rank look lower than it is.
    """
    still = values <= SINGULAR * values[-1]
    if not still.any():
        return None
    _, separation, directions = np.linalg.svd(offsets @ vectors[:, still], full_matrices=False)
    noise = max(np.sqrt(max(RESOLVED * values[-1], values[still].max())), SINGULAR * np.abs(offsets).max())
    between = vectors[:, still] @ directions[separation > noise].T
    return None if between.shape[1] == still.sum() else np.hstack([vectors[:, ~still], between])


def faint_variances(values: Floats, pooled: Floats, separations: Floats, sizes: Floats) -> Floats:
    """(M, r) variances for the axes along which only the classes differ, too little to outlast a repair.

    Two nearly equal features with a wide spread, such as a start and an end time, give such an axis. Others
    get NaN. From each axis's own and pooled variance, and its farthest class mean's distance from the centre.
    """
    top = pooled.max(axis=1, keepdims=True)
    faint = (pooled <= SINGULAR * top) & (separations**2 < 1 / (sizes + 1))
    return np.where(faint, np.maximum(np.maximum(values, RESOLVED * top), (separations / 10) ** 2), np.nan)


def independent_columns(span: Floats) -> tuple[Ints, float]:
    """The first r features that no earlier ones determine, and log |det| of their rows of `span` (d, r)."""
    d, rank = span.shape
    basis = np.zeros((rank, rank))
    kept: list[int] = []
    log_determinant = 0.0
    for column, row in enumerate(span):
        found = basis[: len(kept)]
        new = row - (found @ row) @ found
        new -= (found @ new) @ found
        length = float(np.linalg.norm(new))
        if length > _INDEPENDENT / np.sqrt(d):
            basis[len(kept)] = new / length
            kept.append(column)
            log_determinant += np.log(length)
        if len(kept) == rank:
            break
    return np.array(kept), log_determinant
