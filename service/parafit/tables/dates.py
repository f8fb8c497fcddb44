"""Dates and times as people write them, to timestamps in UTC."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# Year first is always read. The other two also say what 3/4/2024 means.
DateOrder = Literal["ymd", "dmy", "mdy"]
TIMESTAMP = pa.timestamp("us")

# How a number can stand for a date, with the likelier first where two fit.
NUMBER_FORMS = {
    "": "written like 45322 or 20240131",
    "month.year": "written as a month and a year",
    "year.month": "written as a year and a month",
    "year": "written as years",
    "yearmonth": "written like 202401",
    "days": "counted in days, as a spreadsheet does",
    "s": "counted in seconds since 1970",
    "ms": "counted in milliseconds since 1970",
    "us": "counted in microseconds since 1970",
    "ns": "counted in nanoseconds since 1970",
}
_MICROSECONDS = {"s": 1e6, "ms": 1e3, "us": 1, "ns": 1e-3}
_SERIAL_OF_1970 = 25_569
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_QUARTERS = ("q1", "q2", "q3", "q4")
_MONTH_NAME = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+))?)?"
    r"[ \x{202f}]?(?P<half>[ap]m)? ?"
    r"(?:z|utc|(?P<sign>[-+])(?P<zone_hour>[01]\d):?(?P<zone_minute>[0-5]\d)?)?)?"
)
_DATE_HINT = r"\d[-/.]\d+[-/.]\d|\d{4}[-/ mMqQ]|[ '-]\d\d|[/A-Za-z](19|20)\d\d|/\d{4}"
_CLEAR_FORMS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<year>[12]\d{3})[-/m](?P<month>\d\d)(?P<day>)",
    r"(?P<month>\d\d?)[-/](?P<year>(?:19|20)\d\d)(?P<day>)",
    r"(?P<year>[12]\d{3})[- ]?(?P<month>q[1-4])(?P<day>)",
    r"(?P<month>q[1-4])[- /](?P<year>[12]\d{3})(?P<day>)",
    rf"{_MONTH_NAME}(?:-| ?')(?P<year>\d\d)(?P<day>)",
    rf"(?P<day>\d\d?)\.?[- ]{_MONTH_NAME},?[- ]{_YEAR}",
    rf"(?P<day>\d\d)?(?P<month>{'|'.join(_MONTHS)})(?P<year>(?:19|20)\d\d)",
    rf"(?P<year>[12]\d{{3}})[- ]{_MONTH_NAME}(?:[- ](?P<day>\d\d?))?",
    rf"{_MONTH_NAME}[- ](?:(?P<day>\d\d?),? )?(?P<year>\d{{4}})",
)


def parse_dates(text: pa.Array, order: DateOrder) -> pa.Array:
    """Null where the text is not a date that exists. A time with no zone counts as UTC."""
    forms = list(_CLEAR_FORMS)
    if order != "ymd":
        first, second = ("day", "month") if order == "dmy" else ("month", "day")
        forms[:0] = [
            rf"(?P<{first}>\d\d?)/(?P<{second}>\d\d?)/{_YEAR}",
            rf"(?P<{first}>\d\d?)[-.](?P<{second}>\d\d?)[-.](?P<year>\d{{4}})",
            # Padded only, since 1.2.10 is more often a version.
            rf"(?P<{first}>\d\d)[-.](?P<{second}>\d\d)[-.](?P<year>\d\d)",
        ]
    dates = pa.nulls(len(text), TIMESTAMP)
    # The forms take milliseconds to compile, and most text is plainly no date.
    if not pc.match_substring_regex(text, _DATE_HINT).true_count:
        return dates
    text = pc.ascii_lower(text)
    for form in forms:
        if dates.null_count == text.null_count:
            break
        fields = pc.extract_regex(text, f"^{form}{_TIME}$")
        if fields.null_count < len(fields):
            dates = pc.coalesce(dates, _assemble(fields))
    return dates


def from_numbers(numbers: pa.Array, form: str) -> pa.Array:
    """Null where a number does not fit the form, which is one of NUMBER_FORMS."""
    if not form:
        return _from_serials(numbers)
    x = np.asarray(numbers.fill_null(np.nan))
    x = np.where(np.abs(x) < 1e19, x, np.nan)
    if form == "month.year":
        digits = np.where(np.abs(x * 1e4 - np.round(x * 1e4)) < 1e-6, np.round(x * 1e4), np.nan)
        return _months(digits % 10_000, digits // 10_000)
    if form == "year.month":
        x, form = np.where(np.abs(x * 100 - np.round(x * 100)) < 1e-6, np.round(x * 100), np.nan), "yearmonth"
    if form == "yearmonth":
        return _months(x // 100, x % 100)
    if form == "year":
        fits = (x >= 1000) & (x < 2200)
        year = (np.where(fits, x, 1970).astype(np.int64) - 1970).astype("datetime64[Y]")
        start, end = (
            at.astype("datetime64[us]").astype(np.int64) for at in (year, year + np.timedelta64(1, "Y"))
        )
        return _moments(start + x % 1 * (end - start), fits)
    if form == "days":
        return _moments(1000 * np.round((x - _SERIAL_OF_1970) * 86_400_000), (x >= 1) & (x < 110_000))
    return _moments(x * _MICROSECONDS[form], np.abs(x * _MICROSECONDS[form]) < 1e16)


def _moments(microseconds: NDArray[np.float64], fits: NDArray[np.bool_]) -> pa.Array:
    return pa.array(np.round(np.where(fits, microseconds, 0)).astype(np.int64), TIMESTAMP, mask=~fits)


def _months(year: NDArray[np.float64], month: NDArray[np.float64]) -> pa.Array:
    fits = (year >= 1900) & (year < 2100) & np.isin(month, range(1, 13))
    months = np.where(fits, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("datetime64[M]")
    return pa.array(months.astype("datetime64[us]"), TIMESTAMP, mask=~fits)


def _from_serials(numbers: pa.Array) -> pa.Array:
    """Dates written as a spreadsheet's count of days, from 1982 to 2064, or as digits such as 20240131.

    Null elsewhere, where numbers are seldom dates.
    """
    days = np.asarray(numbers.fill_null(0))
    likely = (days >= 30_000) & (days < 60_000)
    dates = from_numbers(pc.if_else(likely, numbers, None), "days")
    compact = (days > 19_000_000) & (days < 21_000_000)
    if not compact.any():
        return dates
    digits = pc.if_else(compact, numbers, None).cast(pa.string())
    dashed = pc.replace_substring_regex(digits, r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3")
    return pc.coalesce(dates, parse_dates(dashed, "ymd"))


def _assemble(fields: pa.StructArray) -> pa.Array:
    def text(name: str) -> pa.Array:
        return pc.struct_field(fields, name).fill_null("")

    def equals(name: str, value: str) -> NDArray[np.int64]:
        return np.asarray(pc.equal(text(name), value), dtype=np.int64)

    def number(digits: pa.Array) -> NDArray[np.int64]:
        return np.asarray(pc.utf8_lpad(digits, 1, "0").cast(pa.int64()))

    year = number(text("year"))
    year = np.where(np.asarray(pc.binary_length(text("year"))) == 2, (year - 69) % 100 + 1969, year)
    named = pc.add(pc.index_in(text("month"), pa.array(_MONTHS)), 1).cast(pa.string())
    quarter = pc.add(pc.multiply(pc.index_in(text("month"), pa.array(_QUARTERS)), 3), 1).cast(pa.string())
    month = number(pc.coalesce(named, quarter, text("month")))
    day = number(text("day")) + equals("day", "")
    hour = number(text("hour"))
    exists = (year >= 1) & (month >= 1) & (month <= 12) & (hour < 24)
    hour = np.where(equals("half", ""), hour, hour % 12 + 12 * equals("half", "pm"))

    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    exists &= days.astype("datetime64[M]") == months
    zone = (60 * number(text("zone_hour")) + number(text("zone_minute"))) * (1 - 2 * equals("sign", "-"))
    seconds = 60 * (60 * hour + number(text("minute")) - zone) + number(text("second"))
    fraction = number(pc.utf8_slice_codeunits(pc.utf8_rpad(text("fraction"), 6, "0"), 0, 6))
    moments = days + (1_000_000 * seconds + fraction).astype("timedelta64[us]")
    return pa.array(moments, TIMESTAMP, mask=~exists)
