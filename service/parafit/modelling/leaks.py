"""Rows and columns that would make a model look better than it is."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from parafit.core.rows import Block, Header
from parafit.core.types import Floats, Ints
from parafit.errors import quote, quote_all
from parafit.modelling.sources import Source
from parafit.notes import Note

IDENTIFIER, COPIES = "identifier", "copies"
_FEWEST_GROUPS = 5
_MOST_CELLS_INSPECTED, _MOST_ROWS_INSPECTED = 1 << 21, 1 << 18
# Rows are copies if this share of them have a twin, where chance would give one to at most the second share.
_COPIED_SHARE, _CHANCE_SHARE = 0.05, 0.01
_ROWS_FOR_TARGET, _FEWEST_ROWS_FOR_TARGET = 300, 12
_TURN_OFF = "Set validation.keep_together to false if new rows will be of the same cases."


def kept_together(source: Source) -> Source:
    """With groups, where rows repeat an identifier or copy each other's measurements."""
    if name := _repeated_identifier(source):
        message = (
            f"Rows with the same {quote(name)} were held out together, so that none predicts its own twin."
        )
        note = Note("kept_together", f"{message} {_TURN_OFF}")
        return replace(source, groups=name, kept_together=IDENTIFIER, notes=[*source.notes, note])
    if share := _copied_share(source):
        message = f"{share:.0%} of the rows copy another's measurements. Copies were held out together."
        return replace(
            source,
            kept_together=COPIES,
            notes=[*source.notes, Note("kept_together", f"{message} {_TURN_OFF}")],
        )
    return source


def row_keys(x: Floats) -> Ints:
    """(n,) equal for equal rows, and otherwise all but surely different."""
    bits = np.where(np.isnan(x), np.inf, x + 0.0).view(np.uint64)
    multipliers = 2 * np.random.default_rng(0).integers(2**63, size=x.shape[1], dtype=np.uint64) + 1
    mixed = (bits ^ (bits >> 32)) * multipliers
    return np.asarray((mixed ^ (mixed >> 29)).sum(axis=1).view(np.int64))


def _repeated_identifier(source: Source) -> str | None:
    """The one with the fewest values, which holds any that is nested in it."""
    used = {source.target, source.weights, *(feature.name for feature in source.features)}
    table, found = source.table, {}
    for column in table.columns:
        if (
            column.identifier
            and not column.fault
            and column.name not in used
            and 5 * column.n_missing < source.n_rows
        ):
            parts = [table.read(part, [column.name])[0] for part in _first_parts(source, 1)]
            distinct = pc.count_distinct(pa.chunked_array(parts)).as_py()
            if (
                _FEWEST_GROUPS
                <= distinct
                <= (1 - _COPIED_SHARE / 2) * sum(len(part) - part.null_count for part in parts)
            ):
                found[column.name] = distinct
    return min(found, key=found.__getitem__, default=None)


def _copied_share(source: Source) -> float:
    """Zero unless twins are common, and the numbers are too many or too fine for chance to make them."""
    numbers = [j for j, feature in enumerate(source.features) if feature.type != "category"]
    if len(numbers) < 2:
        return 0
    x = np.vstack([source.read_features(part) for part in _first_parts(source, len(source.features))])
    _, first, sizes = np.unique(row_keys(x), return_index=True, return_counts=True)
    share = float(sizes[sizes > 1].sum() / len(x))
    if share < _COPIED_SHARE or len(first) < _FEWEST_GROUPS:
        return 0
    # The chance that two different rows agree in a column, with half a pair so that it is never zero.
    counts = (np.unique(column, return_counts=True)[1] for column in x[first].T[numbers])
    chance = np.prod([min(float(n @ (n - 1) + 1) / (len(first) * (len(first) - 1)), 1) for n in counts])
    return share if len(x) * chance < _CHANCE_SHARE * share else 0


def _first_parts(source: Source, width: int) -> range:
    most = min(_MOST_CELLS_INSPECTED // width, _MOST_ROWS_INSPECTED)
    return range(max(int(np.searchsorted(np.cumsum(source.table.part_sizes), most, "right")), 1))


@np.errstate(all="ignore")
def target_notes(block: Block, header: Header) -> Iterator[Note]:
    """Names any feature that is the target under another name or coding, as far as these rows show."""
    block = block.take(slice(None, None, -(-len(block) // _ROWS_FOR_TARGET)))
    if len(block) < _FEWEST_ROWS_FOR_TARGET or len(header.features) < 2 or not np.ptp(block.y):
        return
    order = np.argsort(block.y, kind="stable")
    steps, changes = np.diff(block.x[order], axis=0), np.diff(block.y[order]) != 0
    # A recoding changes just where the target does. For numbers it must also keep, or reverse, their order.
    same = ((steps != 0) == changes[:, None]).all(axis=0) & ~np.isnan(steps).any(axis=0)
    if not header.classes:
        monotone = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
        same = (
            monotone
            & ((steps != 0).sum(axis=0) > 0.7 * changes.sum())
            & ((steps != 0) <= changes[:, None]).all(axis=0)
        )
    if same.any():
        names = quote_all(header.features[j] for j in np.flatnonzero(same))
        message = (
            f"{names} gives the target away: it looks like the target under another name or coding. "
            "If it will not be known for new rows, put it in data.exclude."
        )
        yield Note("target_leak", message)
