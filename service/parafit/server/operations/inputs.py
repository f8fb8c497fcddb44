"""A request's `data` as the rows that a model is fitted to or judged on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pyarrow as pa

from parafit.core.rows import Block, Rows
from parafit.errors import InvalidInputError, quote, quote_all
from parafit.notes import Note, count
from parafit.parallel import in_parallel
from parafit.schemas.data import Data
from parafit.server.operations.context import Context
from parafit.server.operations.datasets import conventions_of
from parafit.server.operations.parts import Census, PartReader, code_groups
from parafit.server.operations.sources import Source, open_source
from parafit.server.operations.stored_models import StoredModel
from parafit.tables.arrays import Feature, find_columns, require_type
from parafit.tables.conventions import Conventions
from parafit.tables.table import Column

# Up to this many numbers are kept in memory between passes. Larger data is read again for each.
_CACHED_CELLS = 1 << 23
_LABEL_TYPES = {"text": pa.string(), "number": pa.int64(), "boolean": pa.bool_()}


@dataclass(frozen=True)
class Training:
    rows: Rows
    features: Sequence[Feature]
    target: str
    n_sent: int  # rows in the user's table, usable or not
    dataset_id: str | None
    notes: Sequence[Note]
    conventions: Conventions | None = None


def training(context: Context, data: Data, classifies: bool | None) -> Training:
    """With `classifies` None, the target's type decides."""
    _require_target(data)
    source = open_source(context, data)
    context.limits.check("features", len(source.features), "Features", "Name fewer in data.features.")
    n_sent = sum(source.table.part_sizes)
    if sparse := [
        (f.name, n) for f, n in zip(source.features, source.n_missing, strict=True) if 2 * n > n_sent
    ]:
        raise InvalidInputError(
            "mostly_missing",
            f"The feature {quote(sparse[0][0])} is missing in {sparse[0][1]:,} of {count(n_sent, 'row')}, "
            f"so the model would rest on the few others. Leave {quote_all(name for name, _ in sparse)} "
            "out of data.features, or send only the complete rows.",
        )
    target = _target(source)
    if classifies is None:
        if target.type == "number" and target.whole:
            raise InvalidInputError(
                "ambiguous_kind",
                f"{quote(target.name)} holds whole numbers, which may be classes or amounts. Give the "
                'kind: "search": {"kind": "gaussian"} classifies, and {"kind": "polynomial"} regresses.',
            )
        classifies = target.type != "number"
    return _training(context, data, source, _label_type(target) if classifies else None)


def training_like(context: Context, data: Data, stored: StoredModel) -> Training:
    """Rows with a stored model's features and kind of target. The target's name defaults to the model's."""
    if data.x is None and data.target is None:
        data = data.model_copy(update={"target": stored.target})
    _require_target(data)
    source = open_source(context, data, stored.features, stored.conventions)
    if not stored.fitted.classifies:
        return _training(context, data, source, None)
    target, expected = _target(source), pa.scalar(stored.fitted.classes[0]).type
    # In a file, the text labels "10" and "11" look like numbers unless "007" is among them.
    if _label_type(target) != expected and not (data.dataset is not None and expected == pa.string()):
        raise InvalidInputError(
            "invalid_label",
            f"{quote(target.name)} holds {target.type} values, but the model's classes are "
            f"{quote_all(stored.fitted.classes)}. Send labels of that type.",
        )
    like = _training(context, data, source, expected)
    # Their spelling is lost, so TRUE or 1.0 would pass for the new class "true" or "1".
    if _label_type(target) != expected and not set(like.rows.classes) <= set(stored.fitted.classes):
        raise InvalidInputError(
            "invalid_label",
            f"{quote(target.name)} was read as {target.type}s, but the model's classes are text: "
            f"{quote_all(stored.fitted.classes)}. Upload the file with the column in `text_columns`.",
        )
    return like


def _require_target(data: Data) -> None:
    if data.x is not None and data.y is None:
        raise InvalidInputError(
            "missing_target", "data.y is missing. Send a label or number for each row of x."
        )
    if data.x is None and data.target is None:
        raise InvalidInputError("missing_target", "data.target is missing. Name the column to predict.")


def _target(source: Source) -> Column:
    assert source.target is not None
    (target,) = find_columns(source.table, [source.target])
    if target.slip:
        raise InvalidInputError("invalid_cell", target.slip)
    if target.n_missing == sum(source.table.part_sizes):
        raise InvalidInputError(
            "no_rows", f"{quote(target.name)} has no values, so there is nothing to predict."
        )
    return target


def _label_type(target: Column) -> pa.DataType:
    if target.type == "date" or (target.type == "number" and not target.whole):
        raise InvalidInputError(
            "invalid_label",
            f"{quote(target.name)} holds {'dates' if target.type == 'date' else 'fractions'}, but labels "
            'are text, whole numbers or booleans. To predict a number, use the kind "polynomial".',
        )
    return _LABEL_TYPES[target.type]


def _training(context: Context, data: Data, source: Source, label_type: pa.DataType | None) -> Training:
    if label_type is None:
        require_type(source.table, _target(source), ["number"], 'To predict labels, use the kind "gaussian".')
    if source.weights is not None:
        (weights,) = find_columns(source.table, [source.weights])
        require_type(source.table, weights, ["number"], "Weights are numbers.")
    reader = PartReader(source, label_type)
    on_cluster = context.cluster if data.dataset is not None else None
    run = on_cluster or in_parallel
    parts: list[Census] = []
    labels: set[str | int | bool] = set()
    for census in run(reader.census, range(len(source.table.part_sizes))):
        parts.append(census)
        labels.update(census.labels)
        context.limits.check("classes", len(labels), "Classes", "Check that the target is the right column.")
    n_sent, n_incomplete = sum(source.table.part_sizes), sum(part.n_incomplete for part in parts)
    if not any(part.n_usable for part in parts):
        raise InvalidInputError("no_rows", "Every row has a missing value or a weight of zero.")

    classes = tuple(sorted(labels))
    counts = [[part.labels.get(label, 0) for label in classes] or [part.n_usable] for part in parts]
    groups = code_groups(parts)
    load: Callable[[int], Block] = partial(reader.block, pa.array(classes) if classes else None, groups)
    if not on_cluster and n_sent * (len(source.features) + 2) <= _CACHED_CELLS:
        load = cache(load)
    names = tuple(feature.name for feature in source.features)
    weighted, grouped = source.weights is not None, source.groups is not None
    rows = Rows(load, np.array(counts), names, classes, weighted, grouped, run, context.report)
    notes = [*source.notes, *_incomplete(source, n_incomplete, n_sent)]
    conventions = conventions_of(context, source.dataset_id)
    return Training(rows, source.features, data.target or "y", n_sent, source.dataset_id, notes, conventions)


def _incomplete(source: Source, n_incomplete: int, n_sent: int) -> list[Note]:
    if not n_incomplete:
        return []
    others = find_columns(source.table, filter(None, (source.target, source.weights, source.groups)))
    gaps = {feature.name: n for feature, n in zip(source.features, source.n_missing, strict=True) if n}
    gaps |= {column.name: column.n_missing for column in others if column.n_missing}
    where = quote_all(sorted(gaps, key=gaps.__getitem__, reverse=True))
    return [
        Note(
            "missing_rows",
            f"Left out {n_incomplete:,} of {count(n_sent, 'row')} for missing values in {where}.",
        )
    ]
