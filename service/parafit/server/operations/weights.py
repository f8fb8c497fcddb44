"""Rough costs of the requests whose bodies say little about their work: predictions and reads of a model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from parafit.schemas.predictions import PredictRequest
from parafit.server.operations.stored_models import StoredModel
from parafit.server.operations.tensors import as_floats, read_rows
from parafit.server.schemas.inference import InferenceRequest

# Seconds for one number: in arithmetic, in a request or a reply, and as a Python object in a reply.
_ARITHMETIC, _TEXT, _OBJECT = 1e-10, 1e-7, 3e-7
# Seconds for one step in Python, such as a pattern of gaps or a boundary.
_STEP = 2e-4
_TEXT_BYTES, _OBJECT_BYTES = 30, 60


@dataclass(frozen=True)
class Weight:
    seconds: float
    memory_bytes: int = 0

    @property
    def is_instant(self) -> bool:
        """Whether it can run on the event loop."""
        return self.seconds <= 0.002

    @property
    def is_heavy(self) -> bool:
        return self.seconds > 0.1


UNKNOWN = Weight(float("inf"))


def of_prediction(stored: StoredModel, request: PredictRequest) -> Weight:
    data, features = request.data, stored.fitted.features
    if data.records is not None:
        n_rows = len(data.records)
        n_gappy = sum(not _is_whole(record, features) for record in data.records)
    elif data.x is None:
        return UNKNOWN
    elif isinstance(data.x, list) and data.x and isinstance(data.x[0], list):
        n_rows = len(data.x)
        n_gappy = sum(isinstance(row, list) and None in row for row in data.x)
    else:
        # An array has no gaps. A flat list is one feature, or else one row.
        flat = isinstance(data.x, list) or data.x.ndim == 1
        n_rows = 1 if flat and len(features) > 1 else len(data.x)
        n_gappy = int(isinstance(data.x, list) and None in data.x)
    return _of_rows(stored, n_rows, n_gappy, len(request.include or ()))


def of_tensors(stored: StoredModel, request: InferenceRequest, binary: memoryview) -> Weight:
    features = stored.fitted.features
    most_rows = sum(math.prod(tensor.shape) for tensor in request.inputs) // len(features)
    if (at_most := _of_rows(stored, most_rows, most_rows, 0)).is_instant:
        return at_most
    x = as_floats(read_rows(request.inputs, binary, features))
    return _of_rows(stored, len(x), int(np.isnan(x).any(axis=1).sum()), 0)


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


def _of_rows(stored: StoredModel, n_rows: int, n_gappy: int, n_included: int) -> Weight:
    n_classes, n_features, size = len(stored.fitted.classes), len(stored.fitted.features), _size(stored)
    cells = n_rows * ((n_features + max(n_classes, 3)) * (1 + n_included) + stored.saved.label_cells)
    # Each pattern of gaps can need the model factored again. Even one row reads the model from memory.
    n_patterns = min(n_gappy, 2 ** min(n_features, 30))
    arithmetic = size * (5 + n_rows + n_patterns * n_features)
    return Weight(cells * _TEXT + n_patterns * _STEP + arithmetic * _ARITHMETIC, cells * _TEXT_BYTES)


def _size(stored: StoredModel) -> int:
    """How many numbers the model holds."""
    return max(stored.fitted.n_parameters, stored.payload_bytes // 8)


def _is_whole(record: object, features: Sequence[str]) -> bool:
    """Text can stand for a missing value, so it counts as one."""
    return isinstance(record, dict) and all(isinstance(record.get(name), int | float) for name in features)
