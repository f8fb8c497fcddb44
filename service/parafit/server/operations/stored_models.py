"""Models in the store: a JSON header in the record, and arrays in its payload."""

import io
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parafit.caching import cached_property
from parafit.core.types import Floats
from parafit.errors import InvalidInputError
from parafit.notes import Note
from parafit.schemas.models import FORMAT_VERSION, Model, ModelHeader, ModelSummary
from parafit.server.operations.changes import with_changes
from parafit.server.operations.context import Context
from parafit.server.operations.families import FAMILIES
from parafit.server.operations.families.base import Arrays, Fitted, Scores
from parafit.server.store import Precondition, Record, Store
from parafit.tables.arrays import Feature
from parafit.tables.conventions import Conventions

_FEWEST_ROWS_PER_PARAMETER = 10


@dataclass(frozen=True)
class StoredModel:
    record: Record
    fitted: Fitted
    payload_bytes: int

    @property
    def memory_bytes(self) -> int:
        """Factors and Python objects come on top of the stored arrays."""
        return 2 * self.payload_bytes + 65_536

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def target(self) -> str:
        return str(self.record.document["target"])

    @cached_property
    def features(self) -> list[Feature]:
        return [Feature(**feature) for feature in self.record.document["features"]]

    @cached_property
    def conventions(self) -> Conventions:
        return Conventions(**self.record.document.get("conventions") or {})

    @cached_property
    def labels(self) -> NDArray[np.object_]:
        """The classes and then None, so that the index -1 stands for no label."""
        return np.array([*self.fitted.classes, None], dtype=object)

    @cached_property
    def label_cells(self) -> int:
        """How many numbers take as much room in a reply as the longest label."""
        return _longest_label(self.fitted) // 20

    @cached_property
    def default_scorer(self) -> Callable[[Floats], Scores]:
        return self.fitted.scorer(self.fitted.options())


def open_model(context: Context, reference: str) -> StoredModel:
    model_id, cache = context.store.models.resolve(reference), context.model_cache
    return cache.get(model_id) or cache.get_or_load(model_id, lambda: _load(context.store, model_id))


def _load(store: Store, model_id: str) -> StoredModel:
    record, payload = store.models.get(model_id), store.models.payload(model_id)
    with np.load(io.BytesIO(payload), allow_pickle=False) as arrays:
        stored = StoredModel(record, rebuild(header_of(record.document), dict(arrays)), len(payload))
    # What a model works out on first use is done here, once, and not by each of its first callers.
    stored.default_scorer(np.zeros((1, len(stored.fitted.features))))
    return stored


def open_model_now(context: Context, reference: str) -> StoredModel | None:
    """The model, if it can be had without waiting on the database."""
    model_id = context.store.models.resolve_now(reference)
    return None if model_id is None else context.model_cache.get(model_id)


def header_of(document: dict[str, Any]) -> ModelHeader:
    return ModelHeader.model_validate({name: document.get(name) for name in ModelHeader.model_fields})


def rebuild(header: ModelHeader, arrays: Arrays) -> Fitted:
    names = [feature.name for feature in header.features]
    return FAMILIES[header.spec.kind].load(header.spec, names, header.classes, arrays)


@dataclass(frozen=True)
class PackedModel:
    """A model ready to be written, so that no arithmetic runs inside a transaction."""

    id: str
    fitted: Fitted
    document: dict[str, Any]
    payload: bytes

    def save(self, store: Store, name: str | None, precondition: Precondition | None = None) -> Record:
        return store.models.add(self.id, self.document, name, self.payload, precondition, with_changes)


def pack(
    context: Context,
    fitted: Fitted,
    features: Sequence[Feature],
    target: str,
    notes: Sequence[Note],
    dataset_id: str | None = None,
    conventions: Conventions | None = None,
) -> PackedModel:
    remedy = "Check that the target is the right column."
    context.limits.check("label_length", _longest_label(fitted), "Characters in a label", remedy)
    arrays: dict[str, Any] = dict(fitted.arrays())
    size = sum(array.nbytes for array in arrays.values())
    context.limits.check(
        "model_bytes", size, "Bytes in the model", "Use fewer features or a diagonal covariance."
    )
    payload = io.BytesIO()
    np.savez(payload, allow_pickle=False, **arrays)
    document = {
        "format_version": FORMAT_VERSION,
        "spec": fitted.spec.model_dump(mode="json"),
        "features": [vars(feature) for feature in features],
        "target": target,
        "classes": list(fitted.classes),
        "notes": [vars(note) for note in dict.fromkeys(notes)],
        "dataset_id": dataset_id,
        "conventions": conventions and asdict(conventions.only([target, *(f.name for f in features)])),
        "n_rows": fitted.n_rows,
        "n_parameters": fitted.n_parameters,
        "log_likelihood": fitted.log_likelihood,
    }
    _check_loads(document, arrays)
    return PackedModel(context.new_id("model"), fitted, document, payload.getvalue())


def _check_loads(document: dict[str, Any], arrays: Arrays) -> None:
    """Nothing is stored that could not be read back, or exported as JSON."""
    with suppress(InvalidInputError):
        if all(np.isfinite(array).all() for array in arrays.values()):
            rebuild(header_of(document), arrays)
            return
    raise InvalidInputError(
        "extreme_values",
        "Double precision cannot hold this model, so it was not stored. Rescale the columns and fit again.",
    )


def fit_notes(fitted: Fitted) -> list[Note]:
    ratio = _rows_per_parameter(fitted.n_rows, fitted.n_parameters)
    if ratio is None or ratio >= _FEWEST_ROWS_PER_PARAMETER:
        return list(fitted.notes)
    message = (
        f"There are {ratio:.2g} rows per parameter, where ten or more give steady estimates. "
        "Trust held-out scores more than the parameters themselves."
    )
    return [*fitted.notes, Note("few_rows_per_parameter", message)]


def summarize(record: Record, aliases: Sequence[str] = ()) -> ModelSummary:
    document = record.document
    return ModelSummary.model_validate(
        {
            **vars(record),
            **document,
            "aliases": aliases,
            "notes": [*document.get("changes", ()), *document["notes"]],
            "features": [feature["name"] for feature in document["features"]],
            "feature_types": [feature["type"] for feature in document["features"]],
            "rows_per_parameter": _rows_per_parameter(document["n_rows"], document["n_parameters"]),
        }
    )


def describe(record: Record, parameters: Any, aliases: Sequence[str] = ()) -> Model:
    return Model(**dict(summarize(record, aliases)), parameters=parameters)


def _longest_label(fitted: Fitted) -> int:
    return max((len(str(label)) for label in fitted.classes), default=0)


def _rows_per_parameter(n_rows: int, n_parameters: int) -> float | None:
    return n_rows / n_parameters if n_rows and n_parameters else None
