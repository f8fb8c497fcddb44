"""Upper triangular factors R of a matrix A, with RᵀR = AᵀA."""

from functools import lru_cache

import numpy as np
from scipy.linalg import lapack

from parafit.core.types import Bools, Floats

# Columns that LAPACK reflects at a time.
PANEL = 32
EPSILON = float(np.finfo(float).eps)


def triangle(matrix: Floats) -> Floats:
    """By Householder reflections, which keep every digit. A column-major matrix is overwritten."""
    # Unlike geqrt, it releases the GIL, and is quick on few columns.
    reflected: Floats = lapack.dgeqrf(matrix, lwork=2 * PANEL * matrix.shape[1], overwrite_a=True)[0]
    top = reflected[: min(matrix.shape)]
    return np.where(_on_or_above_diagonal(*top.shape), top, 0)


def cholesky(products: Floats, added: Floats | float = 0.0) -> Floats:
    """From AᵀA, with `added` on its diagonal, which must outweigh the rounding of the products.

    The diagonal also grows by that rounding, so a column that repeats others does no harm.
    """
    padded = np.array(products, order="F")
    diagonal = np.einsum("ii->i", padded)
    diagonal += added + 4 * len(padded) * EPSILON * diagonal + np.finfo(float).tiny
    factor, failed = lapack.dpotrf(padded, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("the products are not those of any columns")
    return np.asarray(factor)


def with_diagonal(factor: Floats, diagonal: Floats) -> Floats:
    """Of a factor with the diagonal matrix stacked under it."""
    height, width = factor.shape
    return np.asarray(lapack.dtpqrt(height, min(width, PANEL), np.diag(diagonal), factor)[0])


@lru_cache(8)
def _on_or_above_diagonal(height: int, width: int) -> Bools:
    return ~np.tri(height, width, -1, bool)
