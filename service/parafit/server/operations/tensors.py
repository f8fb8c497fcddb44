"""The input tensors of an inference request, JSON or binary, as rows of a model's features."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parafit.core.types import Floats
from parafit.errors import InvalidInputError, MalformedError, quote, quote_all
from parafit.notes import count
from parafit.server.schemas.inference import InputTensor
from parafit.tables import inline

_DTYPES = {
    "BOOL": np.dtype("?"),
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
}


def read_rows(inputs: Sequence[InputTensor], binary: memoryview, features: Sequence[str]) -> NDArray[Any]:
    """(n, d) in the datatype that was sent. One binary tensor of rows stays a view of the body."""
    tensors = list(zip(inputs, _chunks(inputs, binary), strict=True))
    first, d = inputs[0], len(features)
    if len(inputs) > 1 or (d > 1 and _is_column(first) and first.name in features):
        return _join_columns(tensors, features)
    if first.shape[1:] != [d] and first.shape != [d] and not (d == 1 and _is_column(first)):
        raise InvalidInputError(
            "wrong_width",
            f"Input {quote(first.name)} has the shape {first.shape}, but the model takes [rows, {d}]: "
            f"{quote_all(features)}.",
        )
    return _values(*tensors[0]).reshape(-1, d)


def as_floats(rows: NDArray[Any]) -> Floats:
    if rows.dtype == np.float64:
        return rows
    with np.errstate(invalid="ignore"):  # a signalling NaN is a missing value like any other
        return rows.astype(np.float64)


def _is_column(tensor: InputTensor) -> bool:
    return bool(tensor.shape) and tensor.shape[1:] in ([], [1])


def _chunks(inputs: Sequence[InputTensor], binary: memoryview) -> Iterator[memoryview | None]:
    """Each tensor's share of the bytes after the JSON."""
    sizes = [tensor.parameters.binary_data_size if tensor.parameters else None for tensor in inputs]
    if (declared := sum(filter(None, sizes))) != len(binary):
        raise MalformedError(
            "invalid_tensor",
            f"The inputs' binary_data_size adds up to {declared:,}, but the JSON is followed by "
            f"{count(len(binary), 'byte')}. Check it and the header Inference-Header-Content-Length.",
        )
    at = 0
    for size in sizes:
        yield None if size is None else binary[at : at + size]
        at += size or 0


def _join_columns(
    tensors: Sequence[tuple[InputTensor, memoryview | None]], features: Sequence[str]
) -> Floats:
    """Matched by name. Inputs that are not features are not read."""
    by_name = {tensor.name: (tensor, chunk) for tensor, chunk in tensors}
    if len(by_name) < len(tensors):
        raise InvalidInputError("invalid_tensor", "Two inputs have the same name. Send each feature once.")
    if absent := [name for name in features if name not in by_name]:
        raise InvalidInputError(
            "unknown_column",
            f"No input is named {quote_all(absent)}. Send one tensor per feature, or one tensor of rows.",
        )
    columns = [by_name[name] for name in features]
    first = columns[0][0]
    for tensor, _ in columns:
        if not _is_column(tensor) or tensor.shape[0] != first.shape[0]:
            needed = f"[{first.shape[0]}], like {quote(first.name)}" if tensor is not first else "[rows]"
            raise InvalidInputError(
                "length_mismatch", f"Input {quote(tensor.name)} has the shape {tensor.shape}. Send {needed}."
            )
    with np.errstate(invalid="ignore"):
        return np.array([_values(*column).reshape(-1) for column in columns], np.float64).T


def _values(tensor: InputTensor, chunk: memoryview | None) -> NDArray[Any]:
    """As many as the shape has, in row-major order."""
    size, dtype = math.prod(tensor.shape), _DTYPES.get(tensor.datatype)
    if dtype is None:
        raise _invalid(tensor, "is BYTES, but features are numbers. Send a date as days since 1970-01-01")
    if not size:
        raise InvalidInputError("no_rows", f"Input {quote(tensor.name)} is empty. Send at least one row.")
    if (chunk is None) == (tensor.data is None):
        raise _invalid(tensor, "needs either data or the parameter binary_data_size")
    if chunk is not None:
        if len(chunk) != size * dtype.itemsize:
            needed = f"{tensor.shape} of {tensor.datatype} takes {size * dtype.itemsize:,}"
            raise _invalid(tensor, f"has {count(len(chunk), 'byte')}, but {needed}")
        return _finite(tensor, np.frombuffer(chunk, dtype))
    values = _booleans(tensor) if tensor.datatype == "BOOL" else _numbers(tensor, size)
    if values.shape != (size,) and list(values.shape) != tensor.shape:
        raise _invalid(tensor, f"has the shape {tensor.shape}, but its data has {list(values.shape)}")
    return values


def _finite(tensor: InputTensor, values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind == "f" and (infinite := np.isinf(values)).any():
        row, column = divmod(int(infinite.argmax()), tensor.shape[-1] if len(tensor.shape) > 1 else 1)
        where = f"row {row + 1:,}, column {column + 1:,}"
        raise _invalid(tensor, f"is infinite at {where}. Send a number, or NaN if it is missing")
    return values


def _numbers(tensor: InputTensor, size: int) -> Floats:
    cells: Any = tensor.data
    field, width = f"Input {quote(tensor.name)}", tensor.shape[-1]
    try:
        return inline.numbers(cells, field)
    except InvalidInputError:
        if len(cells) != size or isinstance(cells[0], list):
            raise
    # Read as rows, a flat list fails again, and names the row and column of its bad cell.
    return inline.numbers([cells[at : at + width] for at in range(0, size, width)], field)


def _booleans(tensor: InputTensor) -> Floats:
    cells: Any = tensor.data
    rows = cells if set(map(type, cells)) == {list} else [cells]
    if set(map(type, chain.from_iterable(rows))) - {bool, type(None)} or len(set(map(len, rows))) > 1:
        raise _invalid(tensor, "is BOOL, so its data must be true, false or null, in rows of one length")
    return np.array(cells, np.float64)


def _invalid(tensor: InputTensor, fault: str) -> InvalidInputError:
    return InvalidInputError("invalid_tensor", f"Input {quote(tensor.name)} {fault}.")
