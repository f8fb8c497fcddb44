"""A request's `data`, whichever its source, as features in parts beside a table of its other columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from parafit.core.types import Floats
from parafit.errors import InvalidInputError, quote, quote_all
from parafit.limits import Limits
from parafit.notes import Note, count
from parafit.partition import part_size
from parafit.schemas.data import Data
from parafit.server.operations.context import Context
from parafit.server.operations.datasets import open_table
from parafit.tables import arrays, inline
from parafit.tables.arrays import Feature
from parafit.tables.conventions import NO_CONVENTIONS, Conventions
from parafit.tables.records import table_from_records
from parafit.tables.table import Table, Wanted


@dataclass(frozen=True)
class Source:
    """It can be pickled, so that a cluster's workers read their own parts."""

    features: Sequence[Feature]
    read_features: Callable[[int], Floats]  # a part's (n, d), with NaN where a value is missing
    n_missing: Sequence[int]  # per feature
    table: Table
    target: str | None
    weights: str | None
    groups: str | None
    dataset_id: str | None = None
    notes: Sequence[Note] = ()


def open_source(
    context: Context,
    data: Data,
    like: Sequence[Feature] | None = None,
    conventions: Conventions = NO_CONVENTIONS,
) -> Source:
    """`like` is a model's features, where the rows must match them, and `conventions` its missing codes."""
    if data.x is not None:
        return _from_lists(data, like, context.limits, conventions)
    if data.dataset is not None:
        data = data.model_copy(update={"dataset": context.store.datasets.resolve(data.dataset)})
    roles = (data.target, data.weight_column, data.group_column)
    taken = [name for name in roles if name is not None]
    wanted: Wanted = {f.name: f.type for f in like} if like else dict.fromkeys(data.features or ())
    table = conventions.mask_table(
        table_of(context, data, {**dict.fromkeys(taken), **wanted} if wanted else None)
    )
    arrays.find_columns(table, taken)
    notes: list[Note] = []
    if like is not None:
        check_table(table, data, like)
        features = like
    elif data.features:
        if data.target in data.features:
            raise InvalidInputError(
                "target_is_feature", f"{quote(data.target)} is the target. Take it out of data.features."
            )
        features = arrays.named_features(table, data.features)
    else:
        features, notes = arrays.default_features(table, taken)
    names = [feature.name for feature in features]
    n_missing = [column.n_missing for column in arrays.find_columns(table, names)]
    read = partial(arrays.read_matrix, table, names)
    return Source(features, read, n_missing, table, *roles, data.dataset, notes)


def table_of(context: Context, data: Data, wanted: Wanted | None = None) -> Table:
    if data.dataset is not None:
        return open_table(context, data.dataset)
    if not data.records:
        raise InvalidInputError("no_rows", "data.records is empty. Send at least one row.")
    return table_from_records(data.records, context.limits, wanted)


def check_table(table: Table, data: Data, features: Sequence[Feature]) -> None:
    if data.features and (absent := {feature.name for feature in features} - set(data.features)):
        raise InvalidInputError(
            "unknown_column",
            f"data.features lacks {quote_all(sorted(absent))}. Leave it out to use the model's.",
        )
    arrays.match_features(table, features)


def matrix_of(data: Data, like: Sequence[Feature] | None) -> Floats:
    """`data.x` as (n, d), in the column order of the model's features where they are given."""
    x = inline.numbers(data.x, "data.x", data.features or ())
    if not x.size:
        raise InvalidInputError("no_rows", "data.x holds no numbers. Send at least one row of features.")
    width = len(data.features or like or ())
    if x.ndim == 1:
        x = x[None] if len(x) == width else x[:, None]
    if width and x.shape[1] != width:
        whose = "data.features names" if data.features else "the model has"
        names = quote_all(data.features or [feature.name for feature in like or ()])
        raise InvalidInputError(
            "wrong_width",
            f"Rows of data.x have {count(x.shape[1], 'value')}, but {whose} {width:,}: {names}.",
        )
    if like is None or not data.features:
        return x
    place = {name: j for j, name in enumerate(data.features)}
    for feature in like:
        if feature.name not in place:
            raise arrays.unknown_column(feature.name, place)
    return x[:, [place[feature.name] for feature in like]]


def split(x: Floats) -> list[Floats]:
    size = part_size(x.shape[1])
    return [x] if len(x) <= size else [x[at : at + size] for at in range(0, len(x), size)]


def _from_lists(
    data: Data, like: Sequence[Feature] | None, limits: Limits, conventions: Conventions
) -> Source:
    x = conventions.mask_matrix(matrix_of(data, like), [feature.name for feature in like or ()])
    n, d = x.shape
    limits.check("features", d, "Features", "Send one list for each row, with fewer values in it.")
    lists: dict[str, Any] = {"data.y": data.y, "data.weights": data.weights, "data.groups": data.groups}
    given = {field: values for field, values in lists.items() if values is not None}
    for field, values in given.items():
        if len(values) != n:
            lengths = f"{count(len(values), 'value')}, but data.x has {count(n, 'row')}"
            raise InvalidInputError("length_mismatch", f"{field} has {lengths}. Send one per row.")
    target, weights, groups = (field if field in given else None for field in lists)
    parts = split(x)
    names = data.features or (["x"] if d == 1 else [f"x{j + 1}" for j in range(d)])
    return Source(
        like or [Feature(name) for name in names],
        parts.__getitem__,
        sum(
            (np.isnan(part).sum(axis=0) for part in parts if np.isnan(part).any()), np.zeros(d, int)
        ).tolist(),
        inline.table(given, [len(part) for part in parts]),
        target,
        weights,
        groups,
    )
