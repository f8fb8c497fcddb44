"""Choosing how to read each column, from counts of the cells that each reading fits."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from parafit.errors import InvalidInputError, quote
from parafit.tables.cells import (
    BOUND,
    CLOCKS,
    EXACT_INTEGERS,
    SIGNS,
    Reading,
    are_bounds,
    filled,
    parse,
    plain_numbers,
    zero_padded,
)
from parafit.tables.dates import NUMBER_FORMS, TIMESTAMP, DateOrder, from_numbers
from parafit.tables.files.source import WORKBOOKS, ReadOptions, Source
from parafit.tables.table import ColumnType

_NUMBER = r"[-+−(]?\d[\d.,' \x{a0}\x{202f}]*"
_PLAIN_FRACTION = re.compile(r"-?\d+\.(\d\d?|\d{5,})")
_WITH_UNIT = (
    rf"^[-+−(]?(?P<before>[{SIGNS}]) ?{_NUMBER}\)?$"
    rf"|^{_NUMBER}(?P<after>[{SIGNS}]|[\pL°][\pL°/²³]{{0,7}})\)?$"
)
# Up to this many values such as "10 mg" and "20 mg", if they repeat, are labels and not amounts.
_FEW_LABELS = 20
_DATE_NAME = re.compile(r"(?i:day|datum|fecha|timestamp|datetime|(.*[ _.-])?date([ _.-].*)?)|.*[a-z]Date")
_MONTH_NAME = re.compile(r"(?i)(.*[ _.-])?(month|monat|mois|mes|mese|maand|period|periode)([ _.-].*)?")


def are_values(text: pa.Array) -> pa.Array:
    """Which cells some reading takes for a number, a bound, a date or a boolean."""
    found = pc.match_substring_regex(text, rf"^[-+−(]?[{SIGNS}] ?\d|^{_NUMBER}[{SIGNS}]$").fill_null(False)
    clocks = pc.match_substring_regex(text, r"^-?(\d+ days?,? )?\d+:[0-5]\d(:[0-5]\d)?([.,]\d+)?$")
    found = pc.or_(found, pc.or_(are_bounds(text), clocks).fill_null(False))
    # A class of all letters takes a millisecond to compile.
    if pc.match_substring_regex(text, r"\d[.,]? \D").true_count:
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
    told: ColumnType | None = None  # what an option says that it is
    counts: Counter[str] = field(default_factory=Counter)
    unit: str = ""
    signs: set[str] = field(default_factory=set)  # such as * and **, where no cell holds more
    # By what is in doubt, the first cell that two readings fit with different results.
    doubts: dict[str, str] = field(default_factory=dict)

    def add(self, cells: pa.Array) -> None:
        if cells.type != pa.string():
            self._count(cells, "typed")
        elif self._add_plain_fractions(cells):
            return
        if cells.type == TIMESTAMP:
            self._count(cells, "filled", "ymd", "dmy", "mdy")
        elif cells.type == pa.float64():
            numbers = cells.filter(pc.invert(pc.is_nan(cells)))
            self._count(numbers, "filled", ".", ",")
            self._add_serials(numbers)
        elif len(text := filled(cells).drop_null()):
            self._count(text, "filled")
            if self.needed == "text" and not self.told:
                return
            if self._add_numbers(text) < len(text):
                self._add_bounds(text)
                self._count(parse(text, Reading("boolean")), "boolean")
                self._add_dates(text)
        elif cells.type == pa.string():
            signs = pc.utf8_trim_whitespace(cells).unique().drop_null()
            self.signs.update(signs.filter(pc.starts_with(signs, "*")).to_pylist())

    def _add_plain_fractions(self, cells: pa.Array) -> bool:
        """The commonest column needs few questions: every cell has a point that cannot mark thousands."""
        first = cells[0].as_py() if len(cells) else None
        if self.told or self.needed or self.unit or not _PLAIN_FRACTION.fullmatch(first or ""):
            return False
        if (values := plain_numbers(cells)) is None or values.null_count:
            return False
        if pc.match_substring_regex(cells, r"^[^.]*$|\.\d{3}(\D|$)").true_count:
            return False
        self._count(values, "filled", ".")
        self._add_serials(values)
        return True

    def _count(self, values: pa.Array, *names: str) -> None:
        for name in names:
            self.counts[name] += len(values) - values.null_count

    def _add_serials(self, numbers: pa.Array) -> None:
        """Unless an option says that they are dates, numbers are taken for them only in telling forms."""
        forms: Iterable[str] = ()
        if self.told:
            forms = NUMBER_FORMS if self.told == "date" else ()
        elif self.needed == "date" if self.needed else _DATE_NAME.fullmatch(self.name[-100:]):
            forms = ("", "month.year")
        elif not self.needed and len(numbers) and _looks_like_month(numbers[0].as_py()):
            forms = ("month.year",)
        for form in forms:
            dates = from_numbers(numbers, form)
            self._count(dates, f"serial {form}")
            if form == "month.year" and dates.null_count < len(dates):
                self._doubt("month", numbers.drop_null()[:1].cast(pa.string()))
                self.counts["months"] += len(pc.month(dates).unique().drop_null()) > 1

    def _add_bounds(self, text: pa.Array) -> None:
        if len(bounds := text.filter(are_bounds(text))):
            self._count(bounds, "bounds")
            self.counts["below"] += pc.match_substring_regex(bounds, "^[<≤]").true_count
            self.counts["above"] += pc.match_substring_regex(bounds, "^[>≥]").true_count
            # A limit shows the file's decimal mark as well as any number does.
            limits = Evidence(self.name, "number", unit=self.unit)
            limits._add_numbers(pc.replace_substring_regex(bounds, BOUND, ""))
            self.counts["limits for point"] += limits.counts["."] - limits.counts[","]
            self.doubts = limits.doubts | self.doubts

    def _add_numbers(self, text: pa.Array) -> int:
        digits = text.filter(pc.ascii_is_decimal(pc.ascii_ltrim(text, "-")))
        if len(digits):
            self._count(digits, "digits")
            self.counts["padded"] += zero_padded(digits)
            long = digits.filter(pc.greater_equal(pc.binary_length(digits), len(str(EXACT_INTEGERS))))
            self._count(long, "long")
            self.counts["huge"] += parse(long, Reading("number", exact=True)).null_count if len(long) else 0
        point = parse(text, self._number("."))
        if not self.unit and 2 * point.null_count > len(text):
            self.unit = _unit(text, (self.told or self.needed) == "number")
            point = parse(text, self._number(".")) if self.unit else point
        comma = point if len(digits) == len(text) else self._with_decimal_comma(text, point)
        self._count(point, ".")
        self._add_serials(point)
        if self.counts["serial month.year"]:
            self.counts["like 01.2022"] += pc.match_substring_regex(text, r"^0\d\.").true_count
        self._count(comma, ",")
        either = text.filter(pc.not_equal(point, comma))
        for mark in ".," if len(either) else "":
            self._doubt(mark, either.filter(pc.match_substring(either, mark)))
        return int(len(text) - min(point.null_count, comma.null_count))

    def _number(self, decimal: str) -> Reading:
        return Reading("number", False, decimal, self.unit, any_flag=self.told == "number")

    def _with_decimal_comma(self, text: pa.Array, point: pa.Array) -> pa.Array:
        if self.unit or pc.match_substring_regex(text, r",|\.\d{3}(\D|$)").true_count:
            return parse(text, self._number(","))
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

    @property
    def number_form(self) -> str:
        """Of the ways that its numbers could be dates, the first that fits the most."""
        return max(NUMBER_FORMS, key=lambda form: self.counts[f"serial {form}"])

    @property
    def n_serial(self) -> int:
        return self.counts[f"serial {self.number_form}"]

    @property
    def may_be_months(self) -> bool:
        """All are like 10.2022, and nothing says whether they are numbers."""
        named = _DATE_NAME.fullmatch(self.name[-100:]) or _MONTH_NAME.fullmatch(self.name[-100:])
        settled = self.told or self.needed or named or self.counts["like 01.2022"]
        return not settled and self.counts["serial month.year"] == self.counts["filled"] > 0

    def type(self, strings_meant: bool) -> ColumnType:
        """Half the cells settle it, so that a few bad ones are reported and do not make the column text."""
        counts, n = self.counts, self.counts["filled"]
        numbers, dates = max(counts["."], counts[","]), max(counts["dmy"], counts["mdy"])
        if self.told or self.needed == "text":
            return self.told or "text"
        if n and counts["boolean"] == n:
            return "boolean"
        if dates > numbers and 2 * dates >= n:
            return "date"
        if n and self.n_serial == n and not self.may_be_months:
            return "date"
        if self.needed:
            return "number" if numbers and self.needed != "date" else self.needed
        # Bands such as <18, 18-65 and >65 are labels, so bounds count only where little else is left.
        measured = numbers or (counts["below"] and not counts["above"])
        if counts["bounds"] and measured and numbers + counts["bounds"] >= 0.9 * n:
            return "number"
        # 007 and a 20-digit key are codes, which a number would not give back as written.
        codes = counts["digits"] >= numbers and (counts["padded"] or counts["huge"])
        codes = codes or (strings_meant and 0 < counts["digits"] == n and not counts["typed"])
        stars = not n and len(self.signs) > 1
        return "number" if 2 * numbers >= n and not (codes or stars) else "text"


def _looks_like_month(number: float | None) -> bool:
    return number is None or (1 < number < 13 and 0.19 <= round(number % 1, 4) < 0.21)


def _unit(text: pa.Array, is_number: bool) -> str:
    """What most cells have beside their number, or the form of clock that most are written in."""
    if 2 * pc.match_substring_regex(text, r"\d").true_count < len(text):
        return ""
    labels = not is_number and len(text.unique()) <= min(_FEW_LABELS, len(text) // 2)
    if pc.match_substring(text, ":").true_count:
        fits = {form: pc.match_substring_regex(text, f"^-?{CLOCKS[form]}$").true_count for form in CLOCKS}
        form = max(fits, key=fits.__getitem__)
        # 1:10 and 1:20 may be dilutions, which 1:100 gives away.
        ratios = form == "h:mm" and (
            labels or pc.match_substring_regex(text, r":(\d|\d{3,}|[6-9]\d)$").true_count
        )
        if 2 * fits[form] >= len(text) and not ratios:
            return form
    found = pc.extract_regex(pc.replace_substring_regex(text, BOUND, ""), _WITH_UNIT).drop_null()
    units = pc.binary_join_element_wise(found.field("before"), found.field("after"), "")
    if 2 * len(units) < len(text):
        return ""
    unit: str = Counter(units.slice(0, 1000).to_pylist()).most_common(1)[0][0]
    return "" if labels and unit not in SIGNS else unit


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
    strings_meant = source.format not in WORKBOOKS and any(
        e.counts["typed"] and e.counts["."] for e in evidence.values()
    )
    types = {name: found.type(strings_meant) for name, found in evidence.items()}
    numbers = {name: found for name, found in evidence.items() if types[name] == "number"}
    dates = {name: found for name, found in evidence.items() if types[name] == "date"}
    for_point = sum(e.counts["."] - e.counts[","] + e.counts["limits for point"] for e in numbers.values())
    for_day = sum(found.counts["dmy"] - found.counts["mdy"] for found in dates.values())
    # Only where its own cells settle nothing is a file taken to be written as the model's was.
    told_decimal = options.decimal or (None if for_point else options.remembered.decimal)
    told_order = options.date_order or (None if for_day else options.remembered.date_order)
    decimal = told_decimal or ("," if for_point < 0 else ".")
    date_order = told_order or ("dmy" if for_day > 0 else "mdy" if for_day < 0 else "ymd")

    doubt = None
    if not told_decimal:
        # 1.200 is a decimal unless semicolons hint at a decimal comma; 1,200 is never safe to guess.
        marks = ("," if for_point == 0 else "") + ("." if for_point == 0 and separator == ";" else "")
        # Nor may a few stray commas multiply a column of decimals by 1,000.
        few = -2 * for_point < max((found.counts["filled"] for found in numbers.values()), default=0)
        marks += "." if for_point < 0 and few and separator != ";" else ""
        remedy = 'may have a decimal mark or a thousands mark. Set `decimal` to "." or ",".'
        doubt = _first_doubt(numbers, list(marks), "ambiguous_number", remedy)
    if not told_order and for_day == 0:
        remedy = 'may have the day or the month first. Set `date_order` to "dmy" or "mdy".'
        doubt = doubt or _first_doubt(dates, ["date"], "ambiguous_date", remedy)
    months = {
        name: found for name, found in numbers.items() if found.may_be_months and found.counts["months"]
    }
    remedy = "may be a month or a number. Name the column in `date_columns` or in `number_columns`."
    doubt = doubt or _first_doubt(months, ["month"], "ambiguous_date", remedy)

    def reading(name: str) -> Reading:
        found, counts = evidence[name], evidence[name].counts
        if types[name] == "number":
            exact = counts["long"] and not counts["huge"] and counts["digits"] == counts[decimal]
            limits = options.below_limit or options.remembered.below_limit
            flags = found.told == "number"
            exact = exact and not counts["bounds"]
            return Reading("number", bool(exact), decimal, found.unit, below_limit=limits, any_flag=flags)
        if types[name] == "date" and found.n_serial > max(counts["dmy"], counts["mdy"]):
            return Reading("date", unit=found.number_form, serial=True)
        if types[name] == "date":
            # With no order known, a date such as 5/5/2024 still reads the same either way.
            settled = date_order != "ymd" or told_order or counts["ymd"] == counts["dmy"]
            return Reading("date", date_order=date_order if settled else "dmy")
        return Reading(types[name], exact=found.told == "text")

    readings = {name: reading(name) for name in evidence}
    if options.missing_values:
        readings = {name: replace(found, marks=options.marks(name)) for name, found in readings.items()}
    return Choice(readings, decimal, bool(options.decimal or for_point), date_order, doubt)


def _first_doubt(
    columns: Mapping[str, Evidence], about: list[str], code: str, remedy: str
) -> InvalidInputError | None:
    for name, found in columns.items():
        for cell in filter(None, map(found.doubts.get, about)):
            return InvalidInputError(code, f"Column {quote(name)}: {quote(cell)} {remedy}")
    return None
