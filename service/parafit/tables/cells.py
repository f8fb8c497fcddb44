"""The typing rules: what a cell means as a number, a date, a boolean or text, whatever held it."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from parafit.tables.dates import TIMESTAMP, DateOrder, from_numbers, parse_dates
from parafit.tables.table import ColumnType

# Past this, a float64 no longer holds every whole number.
EXACT_INTEGERS = 2**53

# "none" and "-" can be labels, so fewer marks count as missing in text than among numbers.
MISSING_TEXT = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N", "?", "..", ":")
_RUNS = [sign * length for sign in "-.*" for length in range(1, 13)]
MISSING = frozenset({*map(str.lower, MISSING_TEXT), "none", "nat", "n.a.", "–", "—", "…", *_RUNS})
SIGNS = "$€£¥₹%"  # that are written beside a number
# An amount beyond what an instrument can measure, with its limit or without.
BOUND = r"^(?:[<>]=?|[≤≥]) ?"
NOT_DETECTED = r"^(?i:n\.?d\.?|bdl|bql|blq|not detected|trace|(?:< ?)?(?:l?lo[dq]|mdl)|< ?[dr]l)$"
# What statistical agencies write after a value, such as p for provisional. A lone d may mean days.
_USUAL_FLAG = r" (?:[bepru]|[bdepru]{2,3}|[(\[][bdepru][)\]])$"
ANY_FLAG = r"(?: [A-Za-z]{1,3}| ?[(\[][A-Za-z]{1,3}[)\]]| ?[*†‡]+)$"
# Durations and times of day, by the name of their form.
CLOCKS = {
    "h:mm:ss": r"(?:(?P<d>\d{1,6}) days?,? )?(?P<h>\d{1,6}):(?P<m>[0-5]\d):(?P<s>[0-5]\d(?:[.,]\d+)?)",
    "h:mm": r"(?P<h>\d{1,6}):(?P<m>[0-5]\d)",
    "m:ss.0": r"(?P<m>\d{1,6}):(?P<s>[0-5]\d[.,]\d+)",
}
_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
BelowLimit = Literal["half", "limit", "zero", "missing"]
_SHARE_OF_LIMIT = {"half": 0.5, "limit": 1.0, "zero": 0.0}
_NO_TEXT = pa.nulls(1, pa.string())[0]
_GROUPING = "[ '’\u00a0\u2009\u202f]"


@dataclass(frozen=True)
class Reading:
    """One way to read all the cells of a column."""

    type: ColumnType
    # Numbers are int64, to keep every digit. Text takes no mark such as NA for a missing value.
    exact: bool = False
    decimal: str = "."
    unit: str = ""  # written beside the numbers, such as $, % or kg; or one of CLOCKS or NUMBER_FORMS
    date_order: DateOrder = "ymd"
    serial: bool = False  # dates are written as numbers, such as 45322 or 20240131
    marks: Sequence[str] = ()  # that stand for a missing value, beside the usual ones
    below_limit: BelowLimit | None = None  # without it, a cell such as <0.05 is unreadable
    any_flag: bool = False  # any letters after a number are dropped, and not only the usual flags


def plain_cells(cells: pa.Array) -> pa.Array:
    """Any Arrow column in a type that the rules read: numbers, bool, timestamp[us] or string."""
    kind = cells.type
    if pa.types.is_float64(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return cells
    if pa.types.is_dictionary(kind):
        return plain_cells(cells.dictionary_decode())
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
    if marks := tuple(reading.marks):
        values, bad = convert(without_marks(cells, marks), replace(reading, marks=()))
        return without_codes(values, marks), bad
    if reading.type == "text":
        return _text(cells, reading.exact), None
    if (values := _convert_plain(cells, reading)) is not None:
        return values, None
    # Gaps are the commonest flaw, and need no trimming or patterns.
    if (others := _without_gaps(cells)) is not None:
        return convert(others, reading)
    text = filled(cells)
    if reading.type == "number" and reading.below_limit == "missing":
        text = pc.if_else(are_bounds(text), _NO_TEXT, text)
    values = parse(text, reading)
    if values.null_count == text.null_count:
        return values, None
    return values, pc.index(pc.and_(values.is_null(), text.is_valid()), True).as_py()


def plain_numbers(cells: pa.Array) -> pa.Array | None:
    """The values if every cell is a gap or is written as a program writes a number; else None."""
    values = _convert_plain(cells, Reading("number"))
    if values is None and (others := _without_gaps(cells)) is not None:
        return _convert_plain(others, Reading("number"))
    return values


def _without_gaps(cells: pa.Array) -> pa.Array | None:
    if cells.type == pa.string() and (gaps := among(cells, MISSING_TEXT)).true_count:
        return pc.if_else(gaps, _NO_TEXT, cells)
    return None


def _convert_plain(cells: pa.Array, reading: Reading) -> pa.Array | None:
    """The values if one cast gives them all, as it does for a clean column; else None."""
    is_text = cells.type == pa.string()
    if reading.type == "boolean":
        return cells if cells.type == pa.bool_() else None
    with suppress(pa.ArrowInvalid):
        if reading.type == "date" and reading.serial:
            return None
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


def has_byte_below(text: pa.Array, code: int) -> bool:
    """A quick look for spaces or line ends, which spares a clean column a pattern."""
    codes = np.frombuffer(text.buffers()[2] or b"", np.uint8)
    return len(codes) > 0 and bool(codes.min() < code)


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
    if pc.string_is_ascii(text).false_count:
        # East Asian keyboards type digits at full width. Elsewhere NFKC would read 10² as 102.
        wide = pc.match_substring_regex(text, r"^[ -~\x{ff01}-\x{ff5e}]+$")
        text = pc.if_else(wide, pc.utf8_normalize(text, "NFKC"), text)
    missing = among(pc.ascii_lower(text), MISSING)
    if pc.starts_with(text, ": ").true_count:
        missing = pc.or_(missing, pc.match_substring_regex(text, f"^:{ANY_FLAG}"))
    return pc.if_else(missing, _NO_TEXT, text)


def without_marks(cells: pa.Array, marks: Sequence[str]) -> pa.Array:
    """With null for each text or date that is one of the marks."""
    if not marks or cells.type not in (pa.string(), TIMESTAMP):
        return cells
    return pc.if_else(among(pc.utf8_trim_whitespace(to_text(cells)), marks), None, cells)


def without_codes(values: pa.Array, marks: tuple[str, ...]) -> pa.Array:
    """With null for each number that equals one of the marks, as -999.0 does -999."""
    if values.type not in (pa.float64(), pa.int64()) or not (codes := code_values(marks)):
        return values
    return pc.if_else(np.isin(values.to_numpy(zero_copy_only=False), codes), None, values)


@lru_cache(4096)
def code_values(marks: tuple[str, ...]) -> list[float]:
    """The marks that are numbers. One with a fraction or an exponent also counts as 32 bits hold it."""
    codes: list[float] = []
    for mark in marks:
        with suppress(ValueError), np.errstate(over="ignore"):
            code = float(mark.replace("−", "-").replace(",", "."))
            codes += [code, float(np.float32(code))] if code % 1 or abs(code) >= 1e20 else [code]
    return codes


def are_bounds(text: pa.Array) -> pa.Array:
    return pc.match_substring_regex(
        text, rf"{BOUND}[-−]?[.,]?\d[\d.,eE+-]*(?: ?[^\d\s]{{1,8}})?$|{NOT_DETECTED}"
    )


def parse(text: pa.Array, reading: Reading) -> pa.Array:
    """The values of `filled` text, with null where it does not fit the reading."""
    if (values := _convert_plain(text, reading)) is not None:
        return values
    if reading.serial:
        return from_numbers(parse(text, Reading("number", decimal=reading.decimal)), reading.unit)
    if reading.type == "date":
        return parse_dates(text, reading.date_order)
    if reading.type == "boolean":
        return _matching(text, "(?i:true|false)").cast(pa.bool_())
    if reading.exact:
        wide = _matching(text, r"-?\d{1,19}").cast(pa.decimal128(19, 0))
        fits = pc.less(pc.abs(wide), pa.scalar(2**63, wide.type))
        return pc.if_else(fits, wide, None).cast(pa.int64())
    if reading.unit in CLOCKS:
        return _days(text, CLOCKS[reading.unit])
    values = _numbers(text, reading.decimal, reading.unit)
    if values.null_count > text.null_count:
        others = pc.and_(values.is_null(), text.is_valid())
        values = pc.replace_with_mask(values, others, _annotated(text.filter(others), reading))
    return values


def _annotated(text: pa.Array, reading: Reading) -> pa.Array:
    """Numbers with a flag after them or a bound before them."""
    bare = pc.replace_substring_regex(text, ANY_FLAG if reading.any_flag else _USUAL_FLAG, "")
    share = _SHARE_OF_LIMIT.get(reading.below_limit or "")
    if share is not None:
        bare = pc.replace_substring_regex(bare, BOUND, "")
    if share == 0:
        bare = pc.if_else(pc.match_substring_regex(text, NOT_DETECTED), "0", bare)
    if bare.equals(text):
        return pa.nulls(len(text), pa.float64())
    values = _numbers(bare, reading.decimal, reading.unit)
    if share is None:
        return values
    # A limit that is not positive, as on a logarithmic scale, has no half.
    below = pc.and_(pc.match_substring_regex(text, "^[<≤]"), pc.greater(values, 0))
    return pc.if_else(below, pc.multiply(values, share), values)


def _days(text: pa.Array, clock: str) -> pa.Array:
    """In days, as a spreadsheet holds a duration."""
    fields = pc.extract_regex(text, f"^(?P<sign>-?){clock}$")
    seconds = 0.0
    for unit, digits in zip(fields.type.names[1:], fields.flatten()[1:], strict=True):
        amount = pc.replace_substring(pc.utf8_lpad(digits, 1, "0"), ",", ".").cast(pa.float64())
        seconds = pc.add(seconds, pc.multiply(amount, _SECONDS[unit]))
    return pc.divide(seconds, pc.if_else(pc.starts_with(text, "-"), -86_400.0, 86_400.0))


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
    text = _matching(
        text,
        rf"[-+]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+|[dD][-+]\d+)?"
        rf"|[-+]?\d*[{decimal}]\d+[dD]\d+",
    )
    if text.null_count == len(text):
        return pa.nulls(len(text), pa.float64())
    text = pc.replace_substring_regex(text, f"[{thousands}]|{_GROUPING}", "")
    text = pc.replace_substring(pc.ascii_lower(text), "d", "e")  # Fortran's exponent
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
    text = to_text(cells)
    if has_byte_below(text, ord(" ")):
        # Line ends differ between systems, and fixed-width exports pad with NUL.
        text = pc.utf8_rtrim(pc.replace_substring_regex(text, r"\r\n?", "\n"), "\0 ")
    text = pc.utf8_trim_whitespace(text)
    is_ascii = pc.all(pc.string_is_ascii(text), min_count=0).as_py()
    if not is_ascii:
        # macOS writes an accent as a character of its own, which would make a second label.
        text = pc.utf8_normalize(text, "NFC")
    if not exact and (not is_ascii or b"  " in bytes(text.buffers()[2] or b"")):
        # Nobody can see a no-break space, and few see a doubled one.
        text = pc.replace_substring_regex(text, r"\p{Zs}+", " ")
    missing = pc.equal(text, "") if exact else among(text, MISSING_TEXT)
    return pc.if_else(missing, _NO_TEXT, text) if missing.true_count else text
