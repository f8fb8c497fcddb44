"""The first rows of a file, with what kind of thing each cell is and the shape that most rows have."""

import re
from collections.abc import Collection, Sequence
from statistics import median_high, median_low

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from parafit.tables.cells import Reading, filled, parse, without_marks
from parafit.tables.files.source import no_rows
from parafit.tables.files.survey import are_values

# A narrow table may have a long preamble in its own shape, so more of its rows are looked at.
_FEWEST_ROWS, _CELLS = 100, 3_000
_RULE = re.compile(r"[-=_+:]{3,}|")


class Grid:
    """Blank rows are left out, so `places` says where each row is among those given."""

    def __init__(self, rows: Sequence[Sequence[str]], marks: Collection[str] = (), body: int = 0) -> None:
        """Rows before the place `body` say nothing of the table's shape."""
        places = [place for place, row in enumerate(rows) if any(map(str.strip, row))]
        self.body = sum(place < body for place in places)
        if self.body == len(places):
            raise no_rows()
        usual = median_low(len(rows[place]) for place in places[(self.body + len(places)) // 2 :])
        self.places = places[: self.body + max(_FEWEST_ROWS, _CELLS // usual)]
        self.lengths = np.array([len(rows[place]) for place in self.places])
        # One very long line must not widen all the others.
        width = min(self.lengths.max(), 2 * usual + 100)
        self.rows = [
            [*map(str.strip, rows[at][:width]), *[""] * (width - len(rows[at]))] for at in self.places
        ]
        cells = pa.array([cell for row in self.rows for cell in row], pa.string())
        self._text = filled(without_marks(cells, list(marks)))
        self.used = np.asarray(pc.not_equal(cells, "")).reshape(-1, width)
        values = np.asarray(are_values(self._text)).reshape(-1, width)
        self.words = np.asarray(self._text.is_valid()).reshape(-1, width) & ~values
        self.sizes = self.used.sum(axis=1)

        lower = slice((self.body + len(self.rows)) // 2, None)
        middles = (median(self.lengths[lower].tolist()) for median in (median_low, median_high))
        self.length: int = max(middles, key=self.lengths.tolist().count)
        usual_size = np.median(self.sizes[lower])
        self.fits: NDArray[np.bool_] = (self.lengths >= self.length) | (self.sizes >= usual_size)
        shaped = self.fits & (np.arange(len(self.rows)) >= self.body)
        n_values, n_words = values[shaped].sum(axis=0), self.words[shaped].sum(axis=0)
        self.numeric: NDArray[np.bool_] = (n_values > 0) & (3 * n_values >= n_words)
        self.has_values: NDArray[np.bool_] = values @ self.numeric
        self.has_words: NDArray[np.bool_] = self.words @ self.numeric
        # A header may leave its first cell empty, above the row names.
        self.sizes += ~self.used[:, 0] & self.used[:, 0].any()
        self.wide: NDArray[np.bool_] = 2 * self.sizes > usual_size
        self.data: NDArray[np.bool_] = self.has_values & ~self.has_words & self.wide & self.fits

    def after_gap(self, row: int) -> bool:
        return row > 0 and self.places[row] > self.places[row - 1] + 1

    def is_rule(self, row: int) -> bool:
        """A line drawn under a header."""
        return all(map(_RULE.fullmatch, self.rows[row]))

    def recurs(self, row: int) -> bool:
        """Whether a word of this row is found again further down its column, as a label would be."""
        columns = np.flatnonzero(self.used[row] & ~self.numeric)
        return any(below[j] == self.rows[row][j] for j in columns for below in self.rows[row + 1 :])

    def numbers(self) -> NDArray[np.float64]:
        """(rows, numeric columns), with NaN where a cell is no plain number."""
        point, comma = (parse(self._text, Reading("number", decimal=mark)) for mark in ".,")
        numbers = np.asarray(pc.coalesce(point, comma).fill_null(np.nan))
        return numbers.reshape(len(self.rows), -1)[:, self.numeric]
