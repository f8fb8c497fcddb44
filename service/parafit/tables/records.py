"""The records of a JSON body as a table."""

from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa

from parafit.errors import InvalidInputError
from parafit.limits import Limits
from parafit.tables.table import MemoryTable, Wanted
from parafit.tables.values import SURROGATE, Cells, table_of_values, uniform_array

Records = Sequence[dict[str, Any]]


def table_from_records(records: Records, limits: Limits, wanted: Wanted | None = None) -> MemoryTable:
    """Every key as a column, or only those `wanted`: see `Wanted`, which also says what is read as text."""
    if set(map(type, records)) - {dict}:
        row = next(row for row, record in enumerate(records, 1) if type(record) is not dict)
        detail = f"data.records, row {row} is not an object. Send rows that are lists as data.x."
        raise InvalidInputError("invalid_cell", detail)
    keys = {key if key.isascii() else SURROGATE.sub("\ufffd", key): key for key in keys_of(records)}
    used = [keys[name] for name in (keys if wanted is None else wanted) if name in keys]
    check_grid(len(records), len(used), limits)
    fractions = fraction_columns(records, used)

    def cells(name: str) -> Cells:
        return fractions[keys[name]] if keys[name] in fractions else cells_of(records, keys[name])

    return table_of_values(keys, cells, len(records), wanted)


def check_grid(n_records: int, n_keys: int, limits: Limits) -> None:
    """Records that share few keys are small as JSON, but not as a table."""
    limits.check("columns", n_keys, "Distinct keys in the records")
    limits.check("whole_file_bytes", 8 * n_records * n_keys, "Bytes for a table of every record and key")


def keys_of(records: Records) -> dict[str, None]:
    """In the order that they first appear."""
    alike = bool(records) and len(set[str]().union(*records)) == len(records[0])
    return dict.fromkeys(records[0] if alike else chain.from_iterable(records))


def fraction_columns(records: Records, keys: Iterable[str]) -> dict[str, pa.Array]:
    """Those of the columns that start with a float, if they all hold only numbers.

    Going row by row, as the cells lie in memory, is several times quicker than `cells_of` each.
    """
    keys = [key for key in keys if type(records[0].get(key)) is float]
    if min(len(keys), len(records)) < 2:
        return {}
    try:
        cells = uniform_array(list(chain.from_iterable(map(itemgetter(*keys), records))))
    except KeyError:
        return {}
    if cells is None:
        return {}
    columns = cells.take(np.arange(len(cells)).reshape(len(records), -1).T.ravel())
    return {key: columns.slice(j * len(records), len(records)) for j, key in enumerate(keys)}


def cells_of(records: Records, key: str) -> list[Any]:
    return list(map(dict.get, records, repeat(key)))
