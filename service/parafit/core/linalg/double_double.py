"""Arrays with about 32 digits, as sums of two doubles (Dekker 1971). `longdouble` is not portable."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from parafit.core.types import Floats


@dataclass(frozen=True, slots=True)
class Wide:
    """high + low, with an error of about 1e-32 times the size of the operands that made it."""

    high: Floats
    low: Floats

    @staticmethod
    def of(values: Floats) -> "Wide":
        return Wide(values, np.zeros_like(values))

    @staticmethod
    def sum_of(a: Floats, b: Floats | float) -> "Wide":
        """Exactly a + b."""
        return Wide(*two_sum(a, b))

    @staticmethod
    def product_of(a: Floats, b: Floats) -> "Wide":
        """Exactly a b: halves of 26 bits multiply without rounding."""
        product = a * b
        (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
        return Wide(product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low)

    def __getitem__(self, index: Any) -> "Wide":
        return Wide(self.high[index], self.low[index])

    def __setitem__(self, index: Any, value: "Wide") -> None:
        self.high[index], self.low[index] = value.high, value.low

    def __sub__(self, other: "Wide") -> "Wide":
        rough = Wide.sum_of(self.high, -other.high)
        return Wide.sum_of(rough.high, rough.low + (self.low - other.low))

    def __mul__(self, other: "Wide") -> "Wide":
        rough = Wide.product_of(self.high, other.high)
        return Wide(rough.high, rough.low + (self.high * other.low + self.low * other.high))

    def __truediv__(self, divisor: Floats) -> "Wide":
        quotient = self.high / divisor
        back = Wide.product_of(quotient, divisor)
        return Wide(quotient, ((self.high - back.high) - back.low + self.low) / divisor)

    def doubled(self) -> "Wide":
        return Wide(self.high * 2, self.low * 2)

    def sum(self, axis: int) -> "Wide":
        # Adding and removing a number beyond any partial sum rounds every entry to one grid, on which they
        # add up exactly. What the rounding leaves is small enough for plain addition.
        beyond = np.abs(self.high).max(axis=axis, keepdims=True) * (4 * self.high.shape[axis])
        coarse = (self.high + beyond) - beyond
        return Wide.sum_of(coarse.sum(axis=axis), ((self.high - coarse) + self.low).sum(axis=axis))


def _halves(values: Floats) -> tuple[Floats, Floats]:
    scaled = values * (2.0**27 + 1)
    high = scaled - (scaled - values)
    return high, values - high


def two_sum(a: Floats, b: Floats | float) -> tuple[Floats, Floats]:
    """The rounded sum, and exactly what the rounding lost."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)
