"""Choosing how to read each column, from counts of the cells that each reading fits."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from parafit.errors import InvalidInputError, quote
from parafit.tables.cells import EXACT_INTEGERS, Reading, filled, parse, zero_padded
from parafit.tables.dates import TIMESTAMP, DateOrder, from_serials
from parafit.tables.files.source import ReadOptions, Source
from parafit.tables.table import ColumnType

_SIGNS = "$€£¥₹%"
_NUMBER = r"[-+−(]?\d[\d.,' \x{a0}\x{202f}]*"
_WITH_UNIT = (
    rf"^[-+−(]?(?P<before>[{_SIGNS}]) ?{_NUMBER}\)?$"
    rf"|^{_NUMBER}(?P<after>[{_SIGNS}]|[\pL°][\pL°/²³]{{0,7}})\)?$"
)
# Up to this many values such as "10 mg" and "20 mg", if they repeat, are labels and not amounts.
_FEW_LABELS = 20
_DATE_NAME = re.compile(r"(?i:day|datum|fecha|timestamp|datetime|(.*[ _.-])?date([ _.-].*)?)|.*[a-z]Date")


def are_values(text: pa.Array) -> pa.Array:
    """Which cells some reading takes for a number, a date or a boolean."""
    found = pc.match_substring_regex(text, rf"^[-+−(]?[{_SIGNS}] ?\d|^{_NUMBER}[{_SIGNS}]$").fill_null(False)
    # A class of all letters takes a millisecond to compile.
    if pc.match_substring(text, " ").true_count:
        found = pc.or_(found, pc.match_substring_regex(text, rf"^{_NUMBER} \pL{{1,3}}$").fill_null(False))
    readings = [Reading("number"), Reading("number", decimal=","), Reading("boolean")]
    readings += [Reading("date", date_order="dmy"), Reading("date", date_order="mdy")]
    for reading in readings:
        others = pc.invert(found)
        found = pc.replace_with_mask(found, others, parse(text.filter(others), reading).is_valid())
    return found


@dataclass
class Evidence:
    """How many cells of a column are `filled`, and how many fit each reading, under the reading's name."""

    name: str
    needed: ColumnType | None  # what a model takes it for
    counts: Counter[str] = field(default_factory=Counter)
    unit: str = ""
    # By what is in doubt, the first cell that two readings fit with different results.
    doubts: dict[str, str] = field(default_factory=dict)

    def add(self, cells: pa.Array) -> None:
        if cells.type != pa.string():
            self._count(cells, "typed")
        if cells.type == TIMESTAMP:
            self._count(cells, "filled", "ymd", "dmy", "mdy")
        elif cells.type == pa.float64():
            numbers = cells.filter(pc.invert(pc.is_nan(cells)))
            self._count(numbers, "filled", ".", ",")
            self._add_serials(numbers)
        elif len(text := filled(cells).drop_null()):
            self._count(text, "filled")
            if self._add_numbers(text) < len(text):
                self._count(parse(text, Reading("boolean")), "boolean")
                self._add_dates(text)

    def _count(self, values: pa.Array, *names: str) -> None:
        for name in names:
            self.counts[name] += len(values) - values.null_count

    def _add_serials(self, numbers: pa.Array) -> None:
        if self.needed == "date" if self.needed else _DATE_NAME.fullmatch(self.name[-100:]):
            self._count(from_serials(numbers), "serial")

    def _add_numbers(self, text: pa.Array) -> int:
        digits = text.filter(pc.ascii_is_decimal(pc.ascii_ltrim(text, "-")))
        if len(digits):
            self._count(digits, "digits")
            self.counts["padded"] += zero_padded(digits)
            long = digits.filter(pc.greater_equal(pc.binary_length(digits), len(str(EXACT_INTEGERS))))
            self._count(long, "long")
            self.counts["huge"] += parse(long, Reading("number", exact=True)).null_count if len(long) else 0
        point = parse(text, Reading("number", unit=self.unit))
        if not self.unit and 2 * point.null_count > len(text) and (unit := _unit(text)):
            self.unit, point = unit, parse(text, Reading("number", unit=unit))
        comma = point if len(digits) == len(text) else self._with_decimal_comma(text, point)
        self._count(point, ".")
        self._add_serials(point)
        self._count(comma, ",")
        either = text.filter(pc.not_equal(point, comma))
        for mark in ".," if len(either) else "":
            self._doubt(mark, either.filter(pc.match_substring(either, mark)))
        return int(len(text) - min(point.null_count, comma.null_count))

    def _with_decimal_comma(self, text: pa.Array, point: pa.Array) -> pa.Array:
        if self.unit or pc.match_substring_regex(text, r",|\.\d{3}(\D|$)").true_count:
            return parse(text, Reading("number", False, ",", self.unit))
        # No mark could be for thousands, so a point rules a cell out, and the others read alike.
        return pc.if_else(pc.match_substring(text, "."), pa.nulls(len(text), point.type), point)

    def _add_dates(self, text: pa.Array) -> None:
        text = text.filter(pc.match_substring_regex(text, r"\d\d"))
        if len(text):
            day_first = parse(text, Reading("date", date_order="dmy"))
            month_first = parse(text, Reading("date", date_order="mdy"))
            self._count(parse(text, Reading("date")), "ymd")
            self._count(day_first, "dmy")
            self._count(month_first, "mdy")
            self._doubt("date", text.filter(pc.not_equal(day_first, month_first)))

    def _doubt(self, about: str, cells: pa.Array) -> None:
        if len(cells):
            self.doubts.setdefault(about, cells[0].as_py())

    def type(self, strings_meant: bool) -> ColumnType:
        """Half the cells settle it, so that a few bad ones are reported and do not make the column text."""
        counts, n = self.counts, self.counts["filled"]
        numbers, dates = max(counts["."], counts[","]), max(counts["dmy"], counts["mdy"])
        if self.needed == "text":
            return "text"
        if n and counts["boolean"] == n:
            return "boolean"
        if dates > numbers and 2 * dates >= n:
            return "date"
        if n and counts["serial"] == n:
            return "date"
        if self.needed:
            return "number" if numbers else self.needed
        # 007 and a 20-digit key are codes, which a number would not give back as written.
        codes = counts["digits"] >= numbers and (counts["padded"] or counts["huge"])
        codes = codes or (strings_meant and 0 < counts["digits"] == n and not counts["typed"])
        return "number" if 2 * numbers >= n and not codes else "text"


def _unit(text: pa.Array) -> str:
    found = pc.extract_regex(text, _WITH_UNIT).drop_null()
    units = pc.binary_join_element_wise(found.field("before"), found.field("after"), "")
    if 2 * len(units) < len(text):
        return ""
    unit: str = Counter(units.slice(0, 1000).to_pylist()).most_common(1)[0][0]
    labels = len(text.unique()) <= min(_FEW_LABELS, len(text) // 2)
    return "" if labels and unit not in _SIGNS else unit


@dataclass(frozen=True)
class Choice:
    readings: Mapping[str, Reading]
    decimal: str
    decimal_seen: bool  # the user or the cells settled it, and not the lack of any mark
    date_order: DateOrder
    doubt: InvalidInputError | None  # why these readings must not be used, unless more rows settle it


def choose(evidence: Mapping[str, Evidence], options: ReadOptions, source: Source) -> Choice:
    """A file has one decimal mark and one date order, so one column can settle another."""
    separator = source.details.get("separator")
    # Whoever stored other columns as numbers meant "1" as a label. In a workbook it is more often a slip.
    strings_meant = source.format != "xlsx" and any(
        e.counts["typed"] and e.counts["."] for e in evidence.values()
    )
    types = {name: found.type(strings_meant) for name, found in evidence.items()}
    types.update(dict.fromkeys(options.number_columns, "number"))
    types.update(dict.fromkeys(options.text_columns, "text"))
    numbers = {name: found for name, found in evidence.items() if types[name] == "number"}
    dates = {name: found for name, found in evidence.items() if types[name] == "date"}
    for_point = sum(found.counts["."] - found.counts[","] for found in numbers.values())
    for_day = sum(found.counts["dmy"] - found.counts["mdy"] for found in dates.values())
    decimal = options.decimal or ("," if for_point < 0 else ".")
    date_order = options.date_order or ("dmy" if for_day > 0 else "mdy" if for_day < 0 else "ymd")

    doubt = None
    if not options.decimal:
        # 1.200 is a decimal unless semicolons hint at a decimal comma; 1,200 is never safe to guess.
        marks = ("," if for_point == 0 else "") + ("." if for_point == 0 and separator == ";" else "")
        # Nor may a few stray commas multiply a column of decimals by 1,000.
        few = -2 * for_point < max((found.counts["filled"] for found in numbers.values()), default=0)
        marks += "." if for_point < 0 and few and separator != ";" else ""
        remedy = 'may have a decimal mark or a thousands mark. Set `decimal` to "." or ",".'
        doubt = _first_doubt(numbers, list(marks), "ambiguous_number", remedy)
    if not options.date_order and for_day == 0:
        remedy = 'may have the day or the month first. Set `date_order` to "dmy" or "mdy".'
        doubt = doubt or _first_doubt(dates, ["date"], "ambiguous_date", remedy)

    def reading(name: str) -> Reading:
        counts = evidence[name].counts
        if types[name] == "number":
            exact = counts["long"] and not counts["huge"] and counts["digits"] == counts[decimal]
            return Reading("number", bool(exact), decimal, evidence[name].unit)
        if types[name] == "date" and counts["serial"] > max(counts["dmy"], counts["mdy"]):
            return Reading("date", serial=True)
        if types[name] == "date":
            # With no order known, a date such as 5/5/2024 still reads the same either way.
            settled = date_order != "ymd" or options.date_order or counts["ymd"] == counts["dmy"]
            return Reading("date", date_order=date_order if settled else "dmy")
        return Reading(types[name], exact=name in options.text_columns)

    readings = {name: reading(name) for name in evidence}
    return Choice(readings, decimal, bool(options.decimal or for_point), date_order, doubt)


def _first_doubt(
    columns: Mapping[str, Evidence], about: list[str], code: str, remedy: str
) -> InvalidInputError | None:
    for name, found in columns.items():
        for cell in filter(None, map(found.doubts.get, about)):
            return InvalidInputError(code, f"Column {quote(name)}: {quote(cell)} {remedy}")
    return None
