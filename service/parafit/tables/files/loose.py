"""Columns of Python values, as workbooks and JSON files give them, in which any cell may be of any type."""

import json
import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Any

import pyarrow as pa

from parafit.tables.values import SURROGATE, uniform_array

_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")
_THREE_DECIMALS = re.compile(r"-?\d{1,3}\.\d{3}")


def loose_array(cells: Sequence[Any]) -> pa.Array:
    """In their own type if they share one, and else as text for the typing rules to read."""
    if (array := uniform_array(cells)) is not None:
        return array
    # A stray "2" among numbers must not make them look like strings that were meant as labels.
    array = uniform_array([int(c) if isinstance(c, str) and _WHOLE.fullmatch(c) else c for c in cells])
    return pa.array(list(map(as_text, cells)), pa.string()) if array is None else array


def as_text(cell: Any) -> str | None:
    if cell is None:
        return None
    if isinstance(cell, str):
        return SURROGATE.sub("\ufffd", cell)
    if isinstance(cell, timedelta):
        cell = cell / timedelta(days=1)  # the number that a spreadsheet holds for a duration
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # A fourth decimal keeps 1.234 from being taken for thousands.
        return text + "0" if _THREE_DECIMALS.fullmatch(text) else text
    if isinstance(cell, date | datetime):
        return cell.isoformat()
    return json.dumps(cell) if isinstance(cell, bool | list | dict) else str(cell)
