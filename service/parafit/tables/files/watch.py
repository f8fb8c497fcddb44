"""Converting a column part by part, while looking out for cells that a sample did not foretell."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from parafit.errors import InvalidInputError, quote
from parafit.notes import Note, count
from parafit.tables.cells import (
    ANY_FLAG,
    CLOCKS,
    EXACT_INTEGERS,
    MISSING_TEXT,
    Reading,
    among,
    are_bounds,
    convert,
    filled,
    floats,
    has_byte_below,
    plain_numbers,
    without_marks,
    zero_padded,
)
from parafit.tables.dates import NUMBER_FORMS
from parafit.tables.files.codes import Extremes
from parafit.tables.table import Column
from parafit.tables.tally import Tally, fault

# Text with more distinct values than this is not a column of labels.
_MOST_LABELS = 1_000
# A spelling this many times rarer than its twin is a slip, not a class.
_RARE = 5
_MISSING_MARKS = [mark for mark in MISSING_TEXT if mark]
_PLAIN = Reading("number")
_ROW_ONE = "Row 1 is the first row of data, not the header."
_BELOW_LIMIT = {"half": "half the limit", "limit": "the limit", "zero": "zero"}


class Watch:
    def __init__(
        self, name: str, reading: Reading, decimal_seen: bool, row_names: bool, scored: bool
    ) -> None:
        self.name, self.reading = name, reading
        self.tally = Tally(name, reading.type, row_names)
        self.surprised = False  # a survey of every row might choose another reading
        self.from_text = False
        self.total, self.last = 0.0, np.nan
        self.extremes = Extremes()
        self._n_bounds, self._flagged = 0, ""
        self._decimal_seen = decimal_seen
        self._fault: str | None = None
        self._missing_mark: str | None = None
        labels = reading.type == "text" and not reading.exact and not scored
        self._labels: Counter[str] | None = Counter() if labels else None
        self._first_rows: dict[str, int] = {}

    def convert(self, cells: pa.Array) -> pa.Array:
        plain = plain_numbers(cells) if self.reading == _PLAIN else None
        values, bad = convert(cells, self.reading) if plain is None else (plain, None)
        before = self.tally.n_rows
        self.tally.add(values)
        if bad is not None:
            self.surprised = True
            self.tally.n_missing -= (
                values.null_count - filled(without_marks(cells, self.reading.marks)).null_count
            )
            self._fault = self._fault or self._bad_cell(before + bad, cells[bad].cast(pa.string()).as_py())
        if self.reading.type == "number":
            self._watch_numbers(cells, values)
            if plain is None and cells.type == pa.string():
                self._watch_annotations(cells, values)
        elif self.reading.type == "text":
            self._watch_text(cells, values, before)
        return values

    def _bad_cell(self, row: int, cell: str) -> str:
        kind, labels = self.reading.type, "name a column of labels in `text_columns`"
        if kind == "number" and are_bounds(pa.array([cell.strip()])).true_count:
            if not re.search(r"\d", cell):
                remedy = 'Write the limit, as in <0.05, or set `below_limit` to "zero" or "missing".'
                return fault(self.name, row, cell, f"is below a detection limit that is not given. {remedy}")
            if not self.reading.below_limit:
                remedy = f'Set `below_limit` to "half", "limit", "zero" or "missing", or {labels}.'
                return fault(self.name, row, cell, f"is beyond a detection limit. {remedy}")
        wanted = {"number": "a finite number", "date": "a date", "boolean": "true or false"}[kind]
        option = {"number": "set `decimal`, ", "date": "set `date_order`, "}.get(kind, "")
        if kind == "number" and re.search(rf"\d{ANY_FLAG}", cell.strip()[-20:]):
            option = "name the column in `number_columns` to drop flags after its numbers, "
        if kind == "date" and re.fullmatch(r"[\d.]+", cell.strip()):
            option = "name the column in `date_columns` if its numbers are dates, "
        remedy = f"Correct the cell, list it in `missing_values`, {option}or {labels}."
        return fault(self.name, row, cell, f"is not {wanted}. {remedy}")

    def _watch_numbers(self, cells: pa.Array, values: pa.Array) -> None:
        x = floats(values)
        self.last = values[-1].as_py() if len(values) and values[-1].is_valid else np.nan
        if not len(x):
            return
        self.extremes.add(x)
        with np.errstate(all="ignore"):
            self.total += float(x.sum(dtype=np.float64))
        is_text = cells.type == pa.string()
        self.from_text |= is_text and self._fault is None
        if self.tally.whole and not self.reading.exact and cells.type != pa.float64():
            self.surprised |= bool(np.abs(x).max() >= EXACT_INTEGERS or (is_text and zero_padded(cells)))
        if is_text and not self._decimal_seen and not self.surprised:
            text = cells.buffers()[2].to_pybytes()
            self.surprised = b"." in text or b"," in text

    def _watch_annotations(self, cells: pa.Array, values: pa.Array) -> None:
        if self.reading.below_limit:
            self._n_bounds += are_bounds(pc.utf8_trim_whitespace(cells)).true_count
        spaced = has_byte_below(cells, ord(" ") + 1)
        if (spaced or self.reading.any_flag) and not (self._flagged or self.reading.unit):
            text = pc.utf8_trim_whitespace(cells.filter(values.is_valid()))
            flagged = text.filter(pc.match_substring_regex(text, rf"\d{ANY_FLAG}"))
            self._flagged = flagged[0].as_py() if len(flagged) else ""

    def _watch_text(self, cells: pa.Array, values: pa.Array, before: int) -> None:
        if (
            values.null_count
            and not self._missing_mark
            and cells.type == pa.string()
            and not self.reading.exact
        ):
            marks = cells.filter(among(cells, _MISSING_MARKS))
            self._missing_mark = marks[0].as_py() if len(marks) else None
        if self._labels is None:
            return
        labels, counts = values.drop_null().value_counts().flatten()
        if max(len(labels), len(self._labels)) > _MOST_LABELS:
            self._labels = None
            return
        self._labels.update(dict(zip(labels.to_pylist(), counts.to_pylist(), strict=True)))
        if len(self._labels) > len(self._first_rows):
            for label, row in zip(labels.to_pylist(), pc.index_in(labels, values).to_pylist(), strict=True):
                self._first_rows.setdefault(label, before + row)

    def finish(self) -> tuple[Column, list[Note]]:
        self._refuse_subtotals()
        notes, slip = list(self._how_it_was_read()), None
        for usual, other, rare in self._similar_labels():
            if rare and not slip:
                remedy = "Correct it, or name the column in `text_columns` to keep both as labels."
                looks = f"looks like a slip for {quote(usual)}. {remedy} {_ROW_ONE}"
                slip = fault(self.name, self._first_rows[other], other, looks)
            if len(notes) < 3:
                pair = f"{quote(usual)} and {quote(other)} in {quote(self.name)}"
                notes.append(Note("similar_labels", f"{pair} look alike, but as classes they would differ."))
        column = self.tally.column(self._fault and f"{self._fault} {_ROW_ONE}")
        return replace(column, slip=slip) if slip else column, notes

    def _how_it_was_read(self) -> Iterator[Note]:
        name, unit, limits = quote(self.name), self.reading.unit, self.reading.below_limit
        if self.reading.serial:
            message = f"Took the numbers in {name} for dates, {NUMBER_FORMS[unit]}."
            yield Note("serial_dates", f"{message} Name it in `number_columns` to keep the numbers.")
        elif unit in CLOCKS:
            yield Note("durations", f"Read the times in {name} as {unit}, and counted them in days.")
        elif unit:
            how = "as fractions, so 12% is 0.12" if unit == "%" else "as plain numbers"
            yield Note("unit_removed", f"Read the amounts in {quote(unit)} of {name} {how}.")
        if self._n_bounds and limits:
            how = "as missing"
            if limits != "missing":
                how = f"as {_BELOW_LIMIT[limits]} if below it, and as the limit if above"
            yield Note(
                "detection_limits", f"Took {count(self._n_bounds, 'cell')} of {name} beyond a limit {how}."
            )
        if self._flagged:
            yield Note(
                "flags_removed", f"Dropped the flags after numbers in {name}, as in {quote(self._flagged)}."
            )
        if self._missing_mark:
            message = f"Took {quote(self._missing_mark)} in {name} for a missing value."
            yield Note("missing_marks", f"{message} Name the column in `text_columns` to keep it.")

    def _refuse_subtotals(self) -> None:
        """Sums inside the table would spoil every column. A common "Total" is a label like any other."""
        labels = self._labels or Counter()
        for label, n in labels.items():
            group, _, word = label.rstrip(":").rpartition(" ")
            if (
                word.lower() in ("subtotal", "sub-total")
                or (word.lower() == "total" and group and n == 1 and group in labels)
                or (word.lower() == "total" and not group and (n == 1 or n * _RARE <= max(labels.values())))
            ):
                remedy = "Remove such rows, or name the column in `text_columns` if it is a label."
                problem = fault(self.name, self._first_rows[label], label, f"marks a row of sums. {remedy}")
                raise InvalidInputError("total_row", problem)

    def _similar_labels(self) -> list[tuple[str, str, bool]]:
        """Pairs that differ only in case, spacing or a full stop, and whether the second is rare."""
        spellings = defaultdict(list)
        for label, n in (self._labels or Counter()).most_common():
            plain = unicodedata.normalize("NFKC", label[:200]).casefold()
            plain = "".join(filter(str.isprintable, "".join(plain.split()))).rstrip(".")
            spellings[plain + label[200:]].append((label, n))
        return [
            (usual, other, n * _RARE <= most)
            for (usual, most), *others in spellings.values()
            for other, n in others
        ]
