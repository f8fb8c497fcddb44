"""Products of Chebyshev polynomials of the variables, each mapped from its range to [-1, 1]."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parafit.caching import cached_property
from parafit.core.features.terms import Terms
from parafit.core.types import Floats


@dataclass(frozen=True)
class Basis:
    """Term a is the product of T_{a_j}(z_j), where z = (x - low) / half - 1.

    Without an intercept it is x_j / reach_j times the term's parent, j being its first variable. These
    vanish at the origin, and stay well conditioned however far away that is. Term 0 is then zero.
    """

    low: Floats  # (v,)
    high: Floats  # (v,)
    terms: Terms
    intercept: bool = True

    @cached_property
    def half(self) -> Floats:
        return (self.high - self.low) / 2

    @cached_property
    def divisor(self) -> Floats:
        """`half`, but infinite for a constant variable, so that no value of it has any effect."""
        return np.where(self.half > 0, self.half, np.inf)

    @cached_property
    def reach(self) -> Floats:
        """(v,) the largest magnitude of each variable, or 1 if that is zero."""
        largest = np.maximum(-self.low, self.high)
        return np.where(largest > 0, largest, 1.0)

    def through_origin(self) -> "Basis":
        """Without an intercept a constant variable is a usable term, so its range runs from zero."""
        constant = self.half == 0
        low = np.where(constant, np.minimum(self.low, 0), self.low)
        high = np.where(constant, np.maximum(self.high, 0), self.high)
        return replace(self, low=low, high=high, intercept=False)

    def scaled(self, x: Floats) -> Floats:
        """(v, n) z for the rows (n, v)."""
        z = np.subtract(x.T, self.low[:, None], order="C")
        z /= self.divisor[:, None]
        z -= 1
        return z

    def evaluate(self, x: Floats, out: Floats | None = None, linear_beyond: bool = False) -> Floats:
        """(P, n) every term at the rows (n, v), by T_{k+1} = 2 z T_k - T_{k-1}.

        With `linear_beyond`, every term but the linear ones stays at its value at the edge of the range.
        """
        terms = self.terms
        values = np.empty((len(terms), len(x))) if out is None else out
        values[0] = 1
        within = np.clip(x, self.low, self.high) if linear_beyond else x
        z = self.scaled(within)
        for made, first, parents, grandparents in terms.steps:
            run = z[first] * values[parents]
            if grandparents is not None:
                run += run
                run -= values[grandparents]
            values[made] = run
        if not self.intercept and terms.order:
            np.multiply((within / self.reach).T[terms.variables[:, 0]], values[terms.parent], out=values)
        if linear_beyond and terms.order:
            made, first, _, _ = terms.steps[0]
            values[made] = (self.scaled(x) if self.intercept else (x / self.reach).T)[first]
        values[0] = self.intercept
        return values

    def in_terms_of(self, *others: "Basis") -> Iterator[Floats]:
        """For each other basis (with an intercept), the (P, P) matrix C with self(x) = other(x) C."""
        terms = self.terms
        if not terms.order:
            yield from (np.full((1, 1), float(self.intercept)) for _ in others)
            return
        low, half = np.array([other.low for other in others]), np.array([other.half for other in others])
        slope, shift = half / self.divisor, (low - self.low + half) / self.divisor - 1
        tables = substitute(slope.ravel(), shift.ravel(), _times_z(terms.order))
        for table in tables.reshape(len(others), -1):
            change = np.zeros((len(terms), len(terms)))
            change[terms.divisors.divisor, terms.divisors.term] = table[terms.divisor_cells].prod(axis=1)
            yield change if self.intercept else self._times_first_variable(change)

    def _times_first_variable(self, change: Floats) -> Floats:
        """From x = middle + half z, and z T_k = (T_{k+1} + T_{k-1}) / 2 unless k = 0."""
        terms = self.terms
        first, raised = terms.variables[:, 0], terms.powers[:, 0] > 1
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
