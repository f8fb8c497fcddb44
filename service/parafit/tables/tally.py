"""What is known of a whole column, gathered one part at a time."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pyarrow as pa

from parafit.errors import quote
from parafit.tables import identifiers
from parafit.tables.cells import floats
from parafit.tables.table import Column, ColumnType

_HEAD_ROWS = 1_000


def fault(name: str, row: int, cell: object, problem: str) -> str:
    """The message for a bad cell. `row` counts from 0."""
    return f"Row {row + 1}, column {quote(name)}: {quote(cell)} {problem}"


@dataclass
class Tally:
    name: str
    type: ColumnType
    row_names: bool = False  # it is an unnamed first column
    n_rows: int = 0
    n_missing: int = 0
    whole: bool = True
    _head: pa.Array | None = None  # the first values, if the column may be an identifier
    _values: set[Any] = field(default_factory=set)  # distinct ones, until there are three

    def add(self, values: pa.Array) -> Self:
        self.n_rows += len(values)
        self.n_missing += values.null_count
        if values.null_count == len(values):
            return self
        if self.type == "number" and self.whole:
            x = floats(values)
            self.whole = float(x[0]).is_integer() and bool((x == np.trunc(x)).all())
        named = identifiers.is_named_so(self.name) or self.row_names
        if self._head is None and (named or (self.type == "number" and self.whole)):
            head = values.drop_null()
            self._head = head if len(head) <= _HEAD_ROWS else pa.concat_arrays([head[:_HEAD_ROWS]])
        if named and len(self._values) < 3:
            self._values.update(values.unique().drop_null()[:3].to_pylist())
        return self

    def column(self, fault: str | None = None) -> Column:
        whole = self.type == "number" and self.whole
        return Column(self.name, self.type, self.n_missing, whole, self._is_identifier(whole), fault)

    def _is_identifier(self, whole: bool) -> bool:
        if self._head is None or 0 < len(self._values) < min(3, self.n_rows - self.n_missing):
            return False
        if self.row_names or identifiers.is_row_names(self.name):
            return True
        if whole:
            return identifiers.numbers_identify(self.name, floats(self._head), self.n_missing > 0)
        return self.type == "text" and identifiers.text_identifies(self.name, self._head)
