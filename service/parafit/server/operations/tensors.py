"""The input tensors of an inference request, JSON or binary, as rows of a model's features."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from parafit.core.types import Floats
from parafit.errors import InvalidInputError, MalformedError, quote, quote_all
from parafit.naming import UNSEEN
from parafit.notes import count
from parafit.server.schemas.inference import InputTensor
from parafit.tables import inline
from parafit.tables.arrays import Feature
from parafit.tables.cells import Reading, parse
from parafit.tables.conventions import NO_CONVENTIONS, Conventions
from parafit.tables.values import SURROGATE

_DTYPES = {
    "BOOL": np.dtype("?"),
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
}
_CELLS = {"BOOL": (bool, np.float64, "true, false"), "BYTES": (str, np.object_, "text")}

Tensor = tuple[InputTensor, memoryview | None]  # with its bytes, if it is binary


def read_rows(
    inputs: Sequence[InputTensor],
    binary: memoryview,
    features: Sequence[Feature],
    conventions: Conventions = NO_CONVENTIONS,
) -> NDArray[Any]:
    """(n, d) as a model takes them, but perhaps in the datatype sent. Binary rows stay a view of the body."""
    tensors = list(zip(inputs, _chunks(inputs, binary), strict=True))
    first, d, names = inputs[0], len(features), [feature.name for feature in features]
    if len(inputs) > 1 or (d > 1 and _is_column(first) and first.name in names):
        columns = [(tensor, _values(tensor, chunk).reshape(-1)) for tensor, chunk in _by_name(tensors, names)]
    else:
        if first.shape[1:] != [d] and first.shape != [d] and not (d == 1 and _is_column(first)):
            raise InvalidInputError(
                "wrong_width",
                f"Input {quote(first.name)} has the shape {first.shape}, but the model takes [rows, {d}]: "
                f"{quote_all(names)}.",
            )
        rows = _values(*tensors[0]).reshape(-1, d)
        if first.datatype != "BYTES" and not any(feature.type == "category" for feature in features):
            return conventions.mask_matrix(as_floats(rows), names) if conventions.missing_values else rows
        columns = [(first, values) for values in rows.T]
    return np.array([_read(*column, f, conventions) for column, f in zip(columns, features, strict=True)]).T


def as_floats(rows: NDArray[Any]) -> Floats:
    if rows.dtype == np.float64:
        return rows
    with np.errstate(invalid="ignore"):  # a signalling NaN is a missing value like any other
        return rows.astype(np.float64)


def _read(tensor: InputTensor, values: NDArray[Any], feature: Feature, conventions: Conventions) -> Floats:
    """One feature. A number sent for a category is a level's value, never its place among the levels."""
    name, is_text = feature.name, tensor.datatype == "BYTES"
    if feature.type != "category":
        if is_text:
            remedy = "Send a tensor of numbers for it, with a date as days since 1970-01-01"
            raise _invalid(tensor, f"is BYTES, but {quote(name)} is not a category. {remedy}")
        return conventions.mask_matrix(as_floats(values)[:, None], [name])[:, 0]
    cells = pa.array(values, pa.string()) if is_text else _as_meant(tensor, values)
    codes = feature.matcher.codes(conventions.mask_column(cells, name))
    if not is_text and (codes == UNSEEN).any() and not _has_level_like(feature, tensor):
        raise _invalid(
            tensor,
            f"is {tensor.datatype}, but {quote(name)} is a category of {quote_all(feature.levels)}. "
            "Send one tensor per feature, with BYTES for this one",
        )
    return codes


def _as_meant(tensor: InputTensor, values: NDArray[Any]) -> pa.Array:
    if tensor.datatype == "BOOL":
        return pa.array(values != 0, mask=np.isnan(values))
    if values.dtype.kind != "f":
        return pa.array(values).cast(pa.string())
    # A short float stands for the shortest decimal that gives it, as 0.1 does. A whole one stands for itself.
    with np.errstate(invalid="ignore"):
        distinct, places = np.unique(values, return_inverse=True)
        meant = np.where(distinct % 1 == 0, distinct, distinct.astype(str).astype(float))
    return pa.array(meant[places], from_pandas=True)


def _has_level_like(feature: Feature, tensor: InputTensor) -> bool:
    reading = Reading("boolean" if tensor.datatype == "BOOL" else "number")
    return bool(parse(pa.array(feature.levels, pa.string()), reading).null_count < len(feature.levels))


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


def _by_name(tensors: Sequence[Tensor], features: Sequence[str]) -> list[Tensor]:
    """One for each feature. Inputs that are not features are not read."""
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
    return columns


def _values(tensor: InputTensor, chunk: memoryview | None) -> NDArray[Any]:
    """As many as the shape has, in row-major order."""
    size, dtype = math.prod(tensor.shape), _DTYPES.get(tensor.datatype)
    if not size:
        raise InvalidInputError("no_rows", f"Input {quote(tensor.name)} is empty. Send at least one row.")
    if (chunk is None) == (tensor.data is None):
        raise _invalid(tensor, "needs either data or the parameter binary_data_size")
    if chunk is not None:
        if dtype is None:
            return _binary_texts(tensor, chunk, size)
        if len(chunk) != size * dtype.itemsize:
            needed = f"{tensor.shape} of {tensor.datatype} takes {size * dtype.itemsize:,}"
            raise _invalid(tensor, f"has {count(len(chunk), 'byte')}, but {needed}")
        return _finite(tensor, np.frombuffer(chunk, dtype))
    values = _cells(tensor) if tensor.datatype in _CELLS else _numbers(tensor, size)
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


def _cells(tensor: InputTensor) -> NDArray[Any]:
    """Booleans or text, from JSON."""
    cells: Any = tensor.data
    kind, dtype, allowed = _CELLS[tensor.datatype]
    rows = cells if set(map(type, cells)) == {list} else [cells]
    if set(map(type, chain.from_iterable(rows))) - {kind, type(None)} or len(set(map(len, rows))) > 1:
        needed = f"must be {allowed} or null, in rows of one length"
        raise _invalid(tensor, f"is {tensor.datatype}, so its data {needed}")
    if kind is str and SURROGATE.search("".join(filter(None, chain.from_iterable(rows)))):
        raise _invalid(tensor, "holds text that is not valid Unicode")
    return np.array(cells, dtype)


def _binary_texts(tensor: InputTensor, chunk: memoryview, size: int) -> NDArray[np.object_]:
    """Each element is its length in four bytes, and then its UTF-8."""
    texts: list[str] = []
    at = 0
    while len(texts) < size and at < len(chunk):
        start = at + 4
        at = start + int.from_bytes(chunk[at:start], "little")
        try:
            texts.append(str(chunk[start:at], "utf-8"))
        except UnicodeDecodeError:
            raise _invalid(tensor, f"is not UTF-8 in element {len(texts) + 1:,}") from None
    if len(texts) < size or at != len(chunk):
        needed = f"{count(size, 'element')}, each after its length in four little-endian bytes"
        raise _invalid(tensor, f"has {count(len(chunk), 'byte')}, which are not {needed}")
    return np.array(texts, object)


def _invalid(tensor: InputTensor, fault: str) -> InvalidInputError:
    return InvalidInputError("invalid_tensor", f"Input {quote(tensor.name)} {fault}.")
