"""Telling the columns that name or count the rows, by their names and their first values."""

import re
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# What pandas, R and spreadsheets call the column of row names. It may hold anything.
_ROW_NAMES = re.compile(r"|Unnamed: 0(\.\d+)?|__index_level_\d+__|\.\.\.1|(?i:row[ _.]?names?)")
_SUBJECT = (
    "subj|subject|patient|participant|person|respondent|specimen|sample|animal|customer"
    "|donor|volunteer|individual|mouse|rat"
)
_ROW = "row|record|case|serial|obs|observation|entry|seq"
_ID_NAME = re.compile(
    rf"(?i:(.*[ _.-])?(id|uuid|guid)|id[ _.-].*|({_SUBJECT}|{_ROW})[ _.-]?(id|number|num|no|nr|#)\.?)"
    r"|.*[a-z]I[dD]"
)
# Numbers under these names identify. Text may be a category, as in a school subject.
_SUBJECT_NAME = re.compile(rf"(?i:{_SUBJECT}|index|row|no\.?|nr\.?|#)")
# These may also be measurements, so the values decide. X is R's name for an unnamed column.
_ROW_NAME = re.compile(rf"X(\.\d)?|(?i:{_ROW}|idx|num|number|s[ ./]?no?\.?)")
# Quantities that are often sampled at 1, 2, 3 and so on.
_MEASURE_NAME = re.compile(
    r"(x|[xX]\d+|(?i:t|(time|hour|day|week|month|quarter|year|period|age|dose|level|size|depth|distance)s?))"
    r"([ _.(].*)?"
)
# Fewer rows than these count up by chance too often.
_SHORTEST_COUNTER = 4
_SHORTEST_WITH_GAPS = 10


def is_row_names(name: str) -> bool:
    return _ROW_NAMES.fullmatch(name) is not None


@lru_cache(4096)
def _suggests_identifier(name: str) -> bool:
    return any(pattern.fullmatch(name) for pattern in (_ROW_NAMES, _ID_NAME, _SUBJECT_NAME, _ROW_NAME))


def is_named_so(name: str) -> bool:
    """Whether the name gives any reason to take the column for an identifier."""
    return _suggests_identifier(name[-100:])


def text_identifies(name: str, values: pa.Array) -> bool:
    if _ID_NAME.fullmatch(name[-100:]):
        return True
    return is_named_so(name) and pc.match_substring_regex(values, r"\d").false_count == 0


def numbers_identify(name: str, x: NDArray[np.float64], has_missing: bool) -> bool:
    """`x` holds whole numbers."""
    named = is_named_so(name)
    if named and not _ROW_NAME.fullmatch(name):
        return True
    if has_missing or len(x) < _SHORTEST_COUNTER or not (named or x[0] < x[1] < x[2]):
        return False
    x = x.astype(np.float64)
    if x.min() < 0 or _MEASURE_NAME.fullmatch(name[:100]):
        return False
    return _counts_rows(x) or (named and _numbers_rows(x))


def _counts_rows(x: NDArray[np.float64]) -> bool:
    """1, 2, 3 and so on, perhaps with rows taken out."""
    steps = np.diff(x)
    if (steps == 1).all():
        return bool(x[0] <= 1)
    mostly_ones = steps.min() == 1 and np.median(steps) == 1
    return bool(mostly_ones and len(x) >= _SHORTEST_WITH_GAPS and x[0] <= _SHORTEST_WITH_GAPS)


def _numbers_rows(x: NDArray[np.float64]) -> bool:
    """Row numbers of a subset, in any order, or a count that gives each case several rows."""
    steps, n, span = np.diff(np.sort(x)), len(x), np.ptp(x) + 1
    if x.min() > span or not (steps == 1).any():
        return False
    if steps.min() == 0:
        return bool(n >= _SHORTEST_WITH_GAPS and x[0] == 1 and np.isin(np.diff(x), (0, 1)).all())
    # Measurements this close together would be expected to repeat at least twice.
    return bool(n * (n - 1) / 2 >= 2 * span or (np.diff(x) > 0).all())
