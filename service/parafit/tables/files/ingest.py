"""From a source of cells to typed columns.

The first rows suggest a reading for each column, and one pass converts the file with them. Only when that
pass meets a surprise are those columns surveyed in full, and the file converted again if a reading changes.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from parafit.errors import InvalidInputError, quote_all
from parafit.notes import Note
from parafit.tables.arrays import unknown_column
from parafit.tables.cells import Reading
from parafit.tables.files.source import Part, ReadOptions, Source, column_names, no_rows
from parafit.tables.files.survey import Choice, Evidence, choose
from parafit.tables.files.watch import Watch
from parafit.tables.table import Column, Wanted

# Opens, afresh for each pass, what takes the converted parts.
Sink = Callable[[], AbstractContextManager[Callable[[pa.RecordBatch], None]]]

_SAMPLE_ROWS = 500
# Text among fewer filled cells than this may be the exception in a column of numbers.
_ENOUGH_CELLS = 20
_FIRST_ROWS = 5
_MOST_NOTES = 50


@dataclass(frozen=True)
class Typed:
    columns: Sequence[Column]
    readings: Mapping[str, Reading]
    first_rows: Sequence[pa.Array]  # by column
    read_as: Mapping[str, Any]
    notes: Sequence[Note]


def type_columns(source: Source, options: ReadOptions, sink: Sink, needed: Wanted | None = None) -> Typed:
    """Convert every column, or only those `needed`: see `Wanted`."""
    names, notes = column_names(source.header)
    places = {name: place for place, name in enumerate(names)}
    for name in (*options.text_columns, *options.number_columns):
        if name not in places:
            raise unknown_column(name, names)
    reader = _Reader(source, options, _find_needed(needed, places) if needed else places, needed or {})
    evidence = reader.sample()

    def decide(surveyed: Sequence[str] = ()) -> Choice:
        evidence.update(reader.survey(surveyed))
        return choose(evidence, options, source)

    choice = decide()
    if choice.doubt:
        choice = decide(list(evidence))
    if choice.doubt:
        raise choice.doubt
    watches = reader.convert(choice, sink)
    unsure = [watch.name for watch in watches if _unsure(watch, evidence[watch.name], choice)]
    if unsure and watches[0].tally.n_rows > reader.n_sampled:
        first, choice = choice, decide(unsure)
        if choice.doubt:
            raise choice.doubt
        if choice.readings != first.readings:
            watches = reader.convert(choice, sink)

    columns: list[Column] = []
    for watch in watches:
        unnamed = not source.header[reader.places[watch.name]].strip()
        column, remarks = watch.finish()
        if needed or not unnamed or column.n_missing < watch.tally.n_rows:
            columns.append(column)
            notes += remarks
    if not columns:
        raise no_rows()
    if not options.keep_rows:
        _refuse_sums(watches, columns)
    if source.format != "csv":
        notes += _numbers_as_text(watches, options)
    first_rows = [reader.first_rows[column.name] for column in columns]
    read_as = {"format": source.format, **source.details, "decimal": choice.decimal}
    notes = [*source.notes, *reader.left_out, *notes][:_MOST_NOTES]
    return Typed(columns, choice.readings, first_rows, read_as | {"date_order": choice.date_order}, notes)


def _find_needed(needed: Collection[str], places: Mapping[str, int]) -> dict[str, int]:
    """A later export may write a name in another case, which will do if only one column has it."""
    others = defaultdict(list)
    for name in places:
        if name not in needed:
            others[name.casefold()].append(name)
    found = {}
    for name in needed:
        matches = [name] if name in places else others.pop(name.casefold(), [])
        if len(matches) != 1:
            raise unknown_column(name, places)
        found[name] = places[matches[0]]
    return found


def _unsure(watch: Watch, sample: Evidence, choice: Choice) -> bool:
    if watch.reading.type == "date" and watch.reading.date_order != choice.date_order:
        return True
    return watch.surprised or (watch.reading.type == "text" and sample.counts["filled"] < _ENOUGH_CELLS)


class _Reader:
    def __init__(
        self,
        source: Source,
        options: ReadOptions,
        places: Mapping[str, int],
        needed: Wanted,
    ) -> None:
        self.source, self.options, self.places, self.needed = source, options, places, needed
        self.left_out: dict[Note, None] = {}
        self.n_sampled = 0
        self._first_named = next((place for place, name in enumerate(source.header) if name.strip()), 0)
        self.first_rows: pa.RecordBatch = None
        self._begun: Iterator[Part] | None = None  # the sample's pass, which the first conversion takes up

    def sample(self) -> dict[str, Evidence]:
        evidence = {name: Evidence(name, self.needed.get(name)) for name in self.places}
        parts, seen = self.source.parts(), deque[Part]()
        for part in parts:
            seen.append(part)
            if len(part) > len(part.not_data):
                for name, found in evidence.items():
                    found.add(self._cells(part, name).slice(0, _SAMPLE_ROWS))
                self.n_sampled = min(len(part) - len(part.not_data), _SAMPLE_ROWS)
                self._begun = chain((seen.popleft() for _ in range(len(seen))), parts)
                return evidence
        raise no_rows()

    def survey(self, names: Sequence[str]) -> dict[str, Evidence]:
        evidence = {name: Evidence(name, self.needed.get(name)) for name in names}
        for part in self.source.parts() if names else ():
            for name, found in evidence.items():
                found.add(self._cells(part, name))
        return evidence

    def convert(self, choice: Choice, sink: Sink) -> list[Watch]:
        watches = [
            Watch(name, reading, choice.decimal_seen, self._holds_row_names(name))
            for name, reading in choice.readings.items()
        ]
        parts, self._begun = self._begun or self.source.parts(), None
        with sink() as write:
            for part in _ahead(parts):
                self.left_out |= dict.fromkeys(part.not_data.values())
                arrays = [watch.convert(self._cells(part, watch.name)) for watch in watches]
                if len(arrays[0]):
                    batch = pa.record_batch(arrays, list(choice.readings))
                    if watches[0].tally.n_rows == len(batch):
                        self.first_rows = batch.take(np.arange(min(len(batch), _FIRST_ROWS)))
                    write(batch)
        return watches

    def _holds_row_names(self, name: str) -> bool:
        """An unnamed column before all the named ones does."""
        return self.places[name] < self._first_named

    def _cells(self, part: Part, name: str) -> pa.Array:
        cells = part.cells[self.places[name]]
        if not part.not_data:
            return cells
        data = np.ones(len(cells), np.bool_)
        data[list(part.not_data)] = False
        return pc.if_else(data, cells, None) if self.options.keep_rows else cells.filter(data)


def _ahead(parts: Iterator[Part]) -> Iterator[Part]:
    """Parses the next part on another core while this one is converted and written."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, parts, None)
        while (part := coming.result()) is not None:
            coming = pool.submit(next, parts, None)
            yield part


def _refuse_sums(watches: Sequence[Watch], columns: Sequence[Column]) -> None:
    """A row of totals need not say so."""
    amounts = {column.name for column in columns if column.type == "number" and not column.identifier}
    filled = [watch for watch in watches if watch.name in amounts and np.isfinite(watch.last)]
    sums = [w.name for w in filled if w.last and abs(w.total - 2 * w.last) <= 1e-6 * abs(w.last)]
    fractions = any(watch.name in sums and not watch.tally.whole for watch in filled)
    n_rows = watches[0].tally.n_rows
    # Small whole numbers, as in a column of flags, add up by chance.
    large = sum(watch.name in sums and abs(watch.last) > n_rows for watch in filled)
    if n_rows > 5 and 2 * len(sums) >= len(filled) and (large > 1 or (fractions and n_rows > 10)):
        raise InvalidInputError(
            "total_row",
            f"Row {n_rows}, the last, sums the rows above it in {quote_all(sums)}. Remove that row.",
        )


def _numbers_as_text(watches: Sequence[Watch], options: ReadOptions) -> list[Note]:
    names = [w.name for w in watches if w.from_text and w.name not in options.number_columns]
    message = f"Read text in {quote_all(names)} as numbers. Name a column in `text_columns` to keep its text."
    return [Note("numbers_as_text", message)] if names else []
