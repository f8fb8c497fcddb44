"""What any regression says of new rows, and reading x back from y."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from parafit.core.types import Bools, Floats, Ints

_POINTS, _HALVINGS = 1025, 60
# How far past the training range an answer may lie, in its widths. A straight line has no such limit.
_MARGIN = 0.1


class Bands(NamedTuple):
    """(n,) each. The intervals are NaN where the noise is unknown."""

    predictions: Floats
    lower: Floats  # for a new observation
    upper: Floats
    mean_lower: Floats  # for the mean
    mean_upper: Floats


class Regressor(Protocol):
    def predict(self, x: Floats) -> Floats:
        """(n,) for rows (n, F). The caller silences NumPy's warnings."""

    def bands(self, x: Floats, level: float, weights: Floats | None = None, replicates: int = 1) -> Bands:
        """For the mean of `replicates` observations with these weights, or with the average weight."""


@dataclass(frozen=True)
class Inverse:
    """For each y. NaN where there is no single answer, and for an end of an interval that is open."""

    x: Floats
    lower: Floats
    upper: Floats
    n_answers: Ints


@np.errstate(all="ignore")
def invert(
    model: Regressor, ends: tuple[float, float], straight: bool, y: Floats, band: Callable[[Floats], Bands]
) -> Inverse:
    """Where the curve of one feature crosses each y, and how far to each side y stays within the band.

    `band` gives the bands at one x for each y. Answers within the training range `ends` come before others.
    """
    low, high = ends
    beyond = (high - low) * (np.geomspace(1e-3, 1e6, 181) if straight else np.linspace(0, _MARGIN, 65)[1:])
    grid = np.concatenate([low - beyond[::-1], np.linspace(low, high, _POINTS), high + beyond])
    above = model.predict(grid[:, None]) > y[:, None]
    crossings = above[:, 1:] != above[:, :-1]
    inside = crossings & (grid[:-1] >= low) & (grid[1:] <= high)
    crossings = np.where(inside.any(axis=1, keepdims=True), inside, crossings)
    at, n_answers = crossings.argmax(axis=1), crossings.sum(axis=1)
    starts_above = above[np.arange(len(y)), at]
    x = _boundary(lambda x: (model.predict(x[:, None]) > y) == starts_above, grid[at], grid[at + 1])

    def covers(x: Floats) -> Bools:
        bands = band(x[:, None])
        return (bands.lower <= y) & (y <= bands.upper)

    def end(direction: float) -> Floats:
        """Steps out, in growing steps, to the first x whose band lacks y."""
        inner, outer = x, np.full(len(x), np.nan)
        for step in np.geomspace(1e-4, 1e6 if straight else 2, 120):
            if not (still := np.isnan(outer)).any():
                break
            trial = x + direction * step * (high - low)
            covered = covers(trial)
            inner, outer = np.where(still & covered, trial, inner), np.where(still & ~covered, trial, outer)
        return np.where(np.isnan(band(x[:, None]).lower), np.nan, _boundary(covers, inner, outer))

    x, lower, upper = (np.where(n_answers == 1, values, np.nan) for values in (x, end(-1), end(1)))
    return Inverse(x, lower, upper, n_answers)


def _boundary(holds: Callable[[Floats], Bools], true: Floats, false: Floats) -> Floats:
    """Bisects between points where something holds and points where it does not."""
    for _ in range(_HALVINGS):
        middle = (true + false) / 2
        held = holds(middle)
        true, false = np.where(held, middle, true), np.where(held, false, middle)
    return (true + false) / 2
