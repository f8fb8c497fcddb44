"""The typing rules: what a cell means as a number, a date, a boolean or text, whatever held it."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from parafit.tables.dates import TIMESTAMP, DateOrder, from_serials, parse_dates
from parafit.tables.table import ColumnType

# Past this, a float64 no longer holds every whole number.
EXACT_INTEGERS = 2**53

# "none" and "-" can be labels, so fewer marks count as missing in text than among numbers.
MISSING_TEXT = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N", "?")
MISSING = frozenset({*map(str.lower, MISSING_TEXT), "none", "nat", "-", "--", "–", "—", "."})
_NO_TEXT = pa.nulls(1, pa.string())[0]
_GROUPING = "[ '’\u00a0\u2009\u202f]"


@dataclass(frozen=True)
class Reading:
    """One way to read all the cells of a column."""

    type: ColumnType
    # Numbers are int64, to keep every digit. Text takes no mark such as NA for a missing value.
    exact: bool = False
    decimal: str = "."
    unit: str = ""  # written beside the numbers, such as $, % or kg
    date_order: DateOrder = "ymd"
    serial: bool = False  # dates are written as numbers, such as 45322 or 20240131


def plain_cells(cells: pa.Array) -> pa.Array:
    """Any Arrow column in a type that the rules read: numbers, bool, timestamp[us] or string."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return plain_cells(cells.dictionary_decode())
    if pa.types.is_float64(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return cells
    if pa.types.is_floating(kind):
        return cells.cast(pa.float64())
    if pa.types.is_decimal(kind) and kind.scale:
        return cells.cast(pa.string()).cast(pa.float64())
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return cells.cast(options=pc.CastOptions(TIMESTAMP, allow_time_truncate=True))
    if pa.types.is_duration(kind):
        ticks_a_day = np.timedelta64(1, "D") / np.timedelta64(1, kind.unit)
        return pc.divide(cells.cast(pa.int64()).cast(pa.float64(), safe=False), ticks_a_day)
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return cells.cast(pa.string())
    # No model can use a list or a blob, which should not stop it from using the other columns.
    return pa.repeat(f"<{str(kind)[:40]}>", len(cells))


def convert(cells: pa.Array, reading: Reading) -> tuple[pa.Array, int | None]:
    """The values, with null for a cell that is missing or unreadable, and the first that is unreadable."""
    if reading.type == "text":
        return _text(cells, reading.exact), None
    if (values := _convert_plain(cells, reading)) is not None:
        return values, None
    # Gaps are the commonest flaw, and need no trimming or patterns.
    if cells.type == pa.string() and (gaps := among(cells, MISSING_TEXT)).true_count:
        return convert(pc.if_else(gaps, _NO_TEXT, cells), reading)
    text = filled(cells)
    values = parse(text, reading)
    if values.null_count == text.null_count:
        return values, None
    return values, pc.index(pc.and_(values.is_null(), text.is_valid()), True).as_py()


def _convert_plain(cells: pa.Array, reading: Reading) -> pa.Array | None:
    """The values if one cast gives them all, as it does for a clean column; else None."""
    is_text = cells.type == pa.string()
    if reading.type == "boolean":
        return cells if cells.type == pa.bool_() else None
    with suppress(pa.ArrowInvalid):
        if reading.type == "date":
            return cells.cast(TIMESTAMP) if is_text or cells.type == TIMESTAMP else None
        if reading.exact:
            return cells.cast(pa.int64()) if pa.types.is_integer(cells.type) else None
        if cells.type == pa.float64():
            values = cells
        elif pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
            values = cells.cast(pa.float64(), safe=False)
        elif is_text and reading.decimal == ".":
            values = cells.cast(pa.float64())
        else:
            return None
        if np.isfinite(floats(values)).all():
            return values
    return None


def among(text: pa.Array, marks: Collection[str]) -> pa.Array:
    # Not built at import, since the first pa.array loads pandas where that is installed.
    return pc.is_in(text, pa.array(list(marks), pa.string()))


def floats(values: pa.Array) -> NDArray[np.float64]:
    """The numbers of a column, without those that are missing."""
    present: NDArray[np.float64] = (values.drop_null() if values.null_count else values).to_numpy()
    return present


def zero_padded(text: pa.Array) -> int:
    """How many cells are like 007."""
    text = text.filter(pc.and_(pc.starts_with(text, "0"), pc.greater(pc.binary_length(text), 1)))
    return int(pc.ascii_is_decimal(text).true_count)


def filled(cells: pa.Array) -> pa.Array:
    """Cells as trimmed text, with null for each that marks a missing number, date or boolean."""
    text = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    return pc.if_else(among(pc.ascii_lower(text), MISSING), _NO_TEXT, text)


def parse(text: pa.Array, reading: Reading) -> pa.Array:
    """The values of `filled` text, with null where it does not fit the reading."""
    if (values := _convert_plain(text, reading)) is not None:
        return values
    if reading.serial:
        return from_serials(parse(text, Reading("number")))
    if reading.type == "date":
        return parse_dates(text, reading.date_order)
    if reading.type == "boolean":
        return _matching(text, "(?i:true|false)").cast(pa.bool_())
    if reading.exact:
        wide = _matching(text, r"-?\d{1,19}").cast(pa.decimal128(19, 0))
        fits = pc.less(pc.abs(wide), pa.scalar(2**63, wide.type))
        return pc.if_else(fits, wide, None).cast(pa.int64())
    return _numbers(text, reading.decimal, reading.unit)


def _matching(text: pa.Array, pattern: str) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(text, f"^(?:{pattern})$"), text, _NO_TEXT)


def _numbers(text: pa.Array, decimal: str, unit: str) -> pa.Array:
    if unit:
        sign, space = re.escape(unit), "[ \u00a0\u202f]?"
        text = pc.replace_substring_regex(text, f"^([-+−(]?){sign}{space}", r"\1")
        # A spreadsheet that shows 12% holds 0.12.
        text = pc.replace_substring_regex(text, rf"{space}{sign}(\)?)$", r"e-2\1" if unit == "%" else r"\1")
    if pc.any(pc.match_substring_regex(text, "^[−(]|-$")).as_py():
        text = pc.replace_substring_regex(text, r"^(?:−(.+)|\((.+)\)|(.+)-)$", r"-\1\2\3")
    thousands = "," if decimal == "." else "."
    grouped = rf"[1-9]\d?\d?(?:(?:[{thousands}]\d{{3}})+|(?:{_GROUPING}\d{{3}})+)"
    if decimal == ".":
        grouped += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # lakhs and crores
    text = _matching(text, rf"[-+]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")
    if text.null_count == len(text):
        return pa.nulls(len(text), pa.float64())
    text = pc.replace_substring_regex(text, f"[{thousands}]|{_GROUPING}", "")
    values = pc.replace_substring(text, decimal, ".").cast(pa.float64())
    return pc.if_else(pc.is_finite(values), values, None)


def to_text(values: pa.Array) -> pa.Array:
    """Values of any column type as labels. A whole number has no point or exponent, however it is held."""
    text = values.cast(pa.string())
    if values.type == TIMESTAMP:
        return pc.replace_substring_regex(text, r"( 00:00:00)?\.0+$", "")
    if values.type == pa.float64():
        whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**63))
        return pc.coalesce(pc.if_else(whole, values, None).cast(pa.int64()).cast(pa.string()), text)
    return text


def _text(cells: pa.Array, exact: bool) -> pa.Array:
    text = pc.utf8_trim_whitespace(to_text(cells))
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        # macOS writes an accent as a character of its own, which would make a second label.
        text = pc.utf8_normalize(text, "NFC")
    missing = pc.equal(text, "") if exact else among(text, MISSING_TEXT)
    return pc.if_else(missing, _NO_TEXT, text) if missing.true_count else text
