"""Rough costs of the requests whose bodies say little about their work: predictions and reads of a model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from parafit.core import contributions
from parafit.schemas.predictions import PredictRequest
from parafit.server.operations.stored_models import StoredModel
from parafit.server.operations.tensors import as_floats, read_rows
from parafit.server.schemas.inference import InferenceRequest

# Seconds for one number: in arithmetic, in a request or a reply, and as a Python object in a reply.
_ARITHMETIC, _TEXT, _OBJECT = 1e-10, 1e-7, 3e-7
# Seconds for one number that is worked out for a row, such as a polynomial's term.
_PASS = 1e-8
# Seconds for one step in Python, such as a pattern of gaps or a boundary.
_STEP = 2e-4
# Seconds to read a column by itself, and more to match a category's levels.
_COLUMN, _CATEGORY = 1.5e-5, 5e-5
_INSTANT = 0.002
_TEXT_BYTES, _OBJECT_BYTES = 30, 60


@dataclass(frozen=True)
class Weight:
    seconds: float
    memory_bytes: int = 0

    @property
    def is_instant(self) -> bool:
        """Whether it can run on the event loop."""
        return self.seconds <= _INSTANT

    @property
    def is_heavy(self) -> bool:
        return self.seconds > 0.1


UNKNOWN = Weight(float("inf"))


def of_prediction(stored: StoredModel, request: PredictRequest) -> Weight:
    data, saved = request.data, stored.saved
    rows: Any = data.x if data.records is None else data.records
    if rows is None:
        return UNKNOWN
    n_features = len(saved.features)
    if data.records is None and not (len(rows) and isinstance(rows[0], list | np.ndarray)):
        # A flat list is one feature, or else one row.
        n_rows, n_patterns = 1 if n_features > 1 else len(rows), int(isinstance(rows, list) and None in rows)
    elif saved.conventions.missing_values:
        n_rows = n_patterns = len(rows)
    else:
        n_rows, n_patterns = len(rows), 0 if isinstance(rows, np.ndarray) else _n_patterns(stored, rows)
    is_table = data.records is not None or data.weights is not None or bool(stored.fitted.header.levels)
    return _of_rows(stored, n_rows, n_patterns, request.include or (), is_table)


def of_tensors(stored: StoredModel, request: InferenceRequest, binary: memoryview) -> Weight:
    saved, n_features = stored.saved, len(stored.saved.features)
    by_column = len(request.inputs) > 1 or bool(stored.fitted.header.levels)
    most_rows = sum(math.prod(tensor.shape) for tensor in request.inputs) // n_features
    at_most = _of_rows(stored, most_rows, most_rows, (), by_column)
    # Reading many columns just to weigh them would itself hold the event loop.
    if at_most.is_instant or _of_columns(stored) * by_column > _INSTANT or not _marginalises(stored):
        return at_most
    gaps = np.isnan(as_floats(read_rows(request.inputs, binary, saved.features, saved.conventions)))
    n_patterns = len(set(map(bytes, np.packbits(gaps[gaps.any(axis=1)], axis=1))))
    return _of_rows(stored, len(gaps), n_patterns, (), by_column)


def of_parameters(stored: StoredModel, expand: Sequence[str]) -> Weight:
    n_classes, n_features = len(stored.fitted.classes), len(stored.fitted.features)
    n_pairs = n_classes * (n_classes - 1) // 2 if "boundaries" in expand else 0
    matrix = n_features**2
    cells = n_classes * n_features + n_pairs * (n_features + min(matrix, _size(stored)))
    cells += n_classes * matrix if "covariances" in expand else 0
    arithmetic = (n_classes + n_pairs) * matrix * n_features if expand else 0
    return Weight(cells * _OBJECT + n_pairs * _STEP + arithmetic * _ARITHMETIC, cells * _OBJECT_BYTES)


def of_export(stored: StoredModel) -> Weight:
    return Weight(_size(stored) * _TEXT, _size(stored) * _TEXT_BYTES)


def _of_rows(
    stored: StoredModel, n_rows: int, n_patterns: int, include: Sequence[str], by_column: bool
) -> Weight:
    """With so many patterns of gaps. Weighing a lone row takes nearly as long as scoring it."""
    if n_rows != 1 or include:
        return _weigh(stored, n_rows, n_patterns, include, by_column)
    if (key := (n_patterns, by_column)) not in stored.remembered:
        stored.remembered[key] = _weigh(stored, 1, n_patterns, (), by_column)
    return stored.remembered[key]  # type: ignore[no-any-return]


def _weigh(
    stored: StoredModel, n_rows: int, n_patterns: int, include: Sequence[str], by_column: bool
) -> Weight:
    fitted, size = stored.fitted, _size(stored)
    n_features, n_members = len(fitted.features), len(getattr(fitted.spec, "members", [fitted]))
    cells = n_rows * (
        (n_features + max(len(fitted.classes), 3)) * (1 + len(include)) + stored.saved.label_cells
    )
    n_steps = n_calls = 1
    if "contributions" in include:
        n_steps += contributions.n_steps(n_features, fitted.additive)
        n_calls += 1 + contributions.n_orders(n_features, fitted.additive)
    # Each pattern of gaps can need the model factored again. Even one row reads the model from memory.
    n_patterns = min(n_patterns * n_steps, n_calls * 2 ** min(n_features, 30)) * _marginalises(stored)
    arithmetic = size * (5 + n_rows * (n_steps if fitted.classes else 1) + n_patterns * n_features)
    passes = n_rows * n_steps * (fitted.work_per_row + n_features * n_members)
    calls = (n_calls + n_patterns) * n_members * _STEP + _of_columns(stored) * by_column
    return Weight(cells * _TEXT + calls + passes * _PASS + arithmetic * _ARITHMETIC, cells * _TEXT_BYTES)


def _of_columns(stored: StoredModel) -> float:
    return len(stored.fitted.features) * _COLUMN + len(stored.fitted.header.levels) * _CATEGORY


def _marginalises(stored: StoredModel) -> bool:
    """A regression fills a gap or gives up on the row, which costs nothing."""
    return bool(stored.fitted.classes) and len(stored.fitted.header.levels) < len(stored.fitted.features)


def _n_patterns(stored: StoredModel, rows: Sequence[Any]) -> int:
    """The different sets of numbers that rows lack. It takes time in step with the body, not the model."""
    fitted = stored.fitted
    suspects = [row for row in rows if isinstance(row, dict) or (isinstance(row, list) and None in row)]
    if not suspects or not _marginalises(stored):
        return 0
    numbers = {name for j, name in enumerate(fitted.features) if j not in fitted.header.levels}
    patterns: set[frozenset[Any]] = set()
    for row in suspects:
        if isinstance(row, dict):
            present = frozenset(name for name in row if name in numbers and row[name] is not None)
            patterns |= {present} if len(present) < len(numbers) else set()
        else:
            patterns.add(frozenset(j for j, cell in enumerate(row) if cell is None))
    return len(patterns)


def _size(stored: StoredModel) -> int:
    """How many numbers the model holds."""
    return max(stored.fitted.n_parameters, stored.payload_bytes // 8)
