"""Scoring a file of plain numbers, whose columns are read together since they leave nothing to decide."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pyarrow as pa

from parafit.tables.cells import plain_numbers
from parafit.tables.files.codes import any_code
from parafit.tables.files.source import Part, ReadOptions, Source
from parafit.tables.table import Column


def may_be_plain(source: Source, options: ReadOptions) -> bool:
    """Whether a model wants only numbers, and nothing bears on how they are written."""
    told = (options, options.remembered)
    return (
        set((options.wanted or {}).values()) == {"number"}
        and source.details.get("separator") != ";"
        and not any(given.missing_values or given.decimal == "," for given in told)
        and not options.named_columns()
    )


def write_plain(
    parts: Iterable[Part], places: dict[str, int], is_text: bool, write: Callable[[pa.RecordBatch], None]
) -> list[Column] | None:
    """The columns, or None at the first part that needs the typing rules."""
    n_missing, n_rows = np.zeros(len(places), np.int64), 0
    for part in parts:
        values = None if part.not_data else _numbers([part.cells[at] for at in places.values()], is_text)
        if values is None:
            return None
        x = values.to_numpy(zero_copy_only=False).reshape(len(places), len(part))
        if any_code([*np.fmin.reduce(x, axis=1).tolist(), *np.fmax.reduce(x, axis=1).tolist()]):
            return None
        n_rows += len(part)
        n_missing += np.isnan(x).sum(axis=1) if values.null_count else 0
        columns = [values.slice(start, len(part)) for start in range(0, len(values), len(part))]
        write(pa.record_batch(columns, list(places)))
    return (
        [Column(name, "number", n) for name, n in zip(places, n_missing.tolist(), strict=True)]
        if n_rows
        else None
    )


def _numbers(columns: Sequence[pa.Array], is_text: bool) -> pa.Array | None:
    """One column after another. Text in a format that has numbers of its own deserves a note."""
    kinds = {cells.type for cells in columns}
    if not is_text and not all(kind == pa.float64() or pa.types.is_integer(kind) for kind in kinds):
        return None
    if len(kinds) > 1:
        columns = [cells.cast(pa.float64(), safe=False) for cells in columns]
    return plain_numbers(pa.concat_arrays(columns))
