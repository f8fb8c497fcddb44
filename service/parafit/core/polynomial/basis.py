"""Products of Chebyshev polynomials of the features, each mapped from its range to [-1, 1]."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parafit.caching import cached_property
from parafit.core.polynomial.terms import Terms, terms_of
from parafit.core.types import Floats
from parafit.parallel import STEP_CELLS, while_wanted


def blocks(n_rows: int, width: int) -> Iterator[slice]:
    """Runs of rows that fit the cache, yet are tall enough to outweigh a triangle of this width."""
    size = max(STEP_CELLS // width, min(4 * width, 4096))
    return while_wanted(slice(at, min(at + size, n_rows)) for at in range(0, n_rows, size))


@dataclass(frozen=True)
class Basis:
    """Term a is the product of T_{a_j}(z_j), where z = (x - low) / half - 1.

    Without an intercept it is x_j / reach_j times the term's parent, j being its first feature. These
    vanish at the origin, and stay well conditioned however far away that is. Term 0 is then zero.
    """

    low: Floats  # (d,)
    high: Floats  # (d,)
    order: int
    intercept: bool = True

    @property
    def terms(self) -> Terms:
        return terms_of(len(self.low), self.order)

    @cached_property
    def half(self) -> Floats:
        return (self.high - self.low) / 2

    @cached_property
    def divisor(self) -> Floats:
        """`half`, but infinite for a constant feature, so that no value of it has any effect."""
        return np.where(self.half > 0, self.half, np.inf)

    @cached_property
    def reach(self) -> Floats:
        """(d,) the largest magnitude of each feature, or 1 if that is zero."""
        largest = np.maximum(-self.low, self.high)
        return np.where(largest > 0, largest, 1.0)

    def through_origin(self) -> "Basis":
        """Without an intercept a constant feature is a usable term, so its range runs from zero."""
        constant = self.half == 0
        low = np.where(constant, np.minimum(self.low, 0), self.low)
        high = np.where(constant, np.maximum(self.high, 0), self.high)
        return Basis(low, high, self.order, intercept=False)

    def evaluate(self, x: Floats, out: Floats | None = None) -> Floats:
        """(P, n) every term at the rows (n, d), by T_{k+1} = 2 z T_k - T_{k-1}."""
        terms = self.terms
        values = np.empty((len(terms), len(x))) if out is None else out
        values[0] = 1
        if self.order:
            z = np.subtract(x.T, self.low[:, None], out=values[1 : 1 + terms.n_features])
            z /= self.divisor[:, None]
            z -= 1
            twice = z + z if terms.steps else z
            for j, raised, once_lower, twice_lower, joined, without in terms.steps:
                run = np.multiply(twice[j], values[once_lower], out=values[raised])
                run -= values[twice_lower]
                if joined.start < joined.stop:
                    np.multiply(z[j], values[without], out=values[joined])
        if not self.intercept:
            np.multiply((x / self.reach).T[terms.features[:, 0]], values[terms.parent], out=values)
            values[0] = 0
        return values

    def in_terms_of(self, *others: "Basis") -> Iterator[Floats]:
        """For each other basis (with an intercept), the (P, P) matrix C with self(x) = other(x) C."""
        terms = self.terms
        low, half = np.array([other.low for other in others]), np.array([other.half for other in others])
        slope, shift = half / self.divisor, (low - self.low + half) / self.divisor - 1
        tables = substitute(slope.ravel(), shift.ravel(), _times_z(self.order))
        for table in tables.reshape(len(others), -1):
            change = np.zeros((len(terms), len(terms)))
            change[terms.divisors.divisor, terms.divisors.term] = table[terms.divisor_cells].prod(axis=1)
            yield change if self.intercept else self._times_first_feature(change)

    def _times_first_feature(self, change: Floats) -> Floats:
        """From x = middle + half z, and z T_k = (T_{k+1} + T_{k-1}) / 2 unless k = 0."""
        terms = self.terms
        first, raised = terms.features[:, 0], terms.powers[:, 0] > 1
        parents = change[:, terms.parent]
        times_z = np.where(raised, (change + parents[:, terms.parent]) / 2, change)
        middle, half = ((self.low + self.half) / self.reach)[first], (self.half / self.reach)[first]
        result = np.asarray(middle * parents + half * times_z)
        result[:, 0] = 0
        return result


@lru_cache
def _times_z(order: int) -> Floats:
    """Row k holds the Chebyshev coefficients of z T_k(z)."""
    matrix = (np.eye(order + 1, k=1) + np.eye(order + 1, k=-1)) / 2
    matrix[0] *= 2
    return matrix


def substitute(slope: NDArray[Any], shift: NDArray[Any], times_z: NDArray[Any]) -> NDArray[Any]:
    """(F, k, m) coefficient m of T_k(slope z + shift), for F slopes and shifts of any number type.

    The coefficients are those of the basis in which multiplying by z is the matrix `times_z`.
    """
    side = len(times_z)
    argument = slope[:, None, None] * times_z
    argument.reshape(len(slope), -1)[:, :: side + 1] += shift[:, None]
    twice, rows = argument + argument, np.zeros((side, len(slope), 1, side), argument.dtype)
    rows[0, :, 0, 0], rows[1:2] = 1, argument[:, :1]
    for before, last, row in zip(rows, rows[1:], rows[2:], strict=False):
        np.subtract(np.matmul(last, twice, out=row), before, out=row)
    return rows[:, :, 0].swapaxes(0, 1)
