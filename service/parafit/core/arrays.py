"""Reading a stored model's named arrays, which may come from anywhere."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parafit.core.types import LARGEST_DOUBLE, Floats, Ints
from parafit.errors import InvalidInputError, quote_all

Arrays = Mapping[str, NDArray[Any]]


def as_stored(arrays: Mapping[str, Any]) -> dict[str, Floats]:
    """As doubles, without those that are None or have no entries."""
    present = {name: np.ascontiguousarray(a, np.float64) for name, a in arrays.items() if a is not None}
    return {name: values for name, values in present.items() if values.size}


class Reader:
    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays
        self._read: set[str] = set()

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def shape(self, name: str) -> tuple[int, ...]:
        return self._arrays[name].shape if name in self._arrays else ()

    def length(self, name: str) -> int:
        return (*self.shape(name), 0)[0]

    def __call__(
        self, name: str, shape: tuple[int, ...], low: float = -LARGEST_DOUBLE, high: float = LARGEST_DOUBLE
    ) -> Floats:
        if 0 in shape:
            return np.zeros(shape)
        require(self.shape(name) == shape, name, f"must have the shape {list(shape)}")
        self._read.add(name)
        values = np.ascontiguousarray(self._arrays[name], np.float64)
        require(low <= values.min() and values.max() <= high, name, f"must lie between {low:g} and {high:g}")
        return values

    def number(self, name: str, low: float = -LARGEST_DOUBLE, high: float = LARGEST_DOUBLE) -> float:
        return float(self(name, (1,), low, high)[0])

    def whole(self, name: str, shape: tuple[int, ...], low: float, high: float) -> Ints:
        values = self(name, shape, low, high)
        require((values % 1 == 0).all(), name, "must hold whole numbers")
        return values.astype(np.int64)

    def finish(self) -> None:
        unknown = sorted(self._arrays.keys() - self._read)
        require(not unknown, quote_all(unknown), "is not part of such a model")


def require(holds: object, name: str, rule: str) -> None:
    if not holds:
        detail = f"In the model, {name} {rule}. Import an export as it was written."
        raise InvalidInputError("invalid_model", detail)
