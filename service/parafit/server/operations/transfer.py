"""Carrying a model between servers as JSON."""

import math
from typing import Any

import numpy as np

from parafit.core.types import Floats
from parafit.errors import InvalidInputError, quote
from parafit.notes import Note
from parafit.schemas.models import FORMAT_VERSION, Model, ModelArray, ModelDocument
from parafit.server.operations.context import Context
from parafit.server.operations.models import publish
from parafit.server.operations.stored_models import header_of, open_model, pack, rebuild
from parafit.tables import inline
from parafit.tables.arrays import Feature
from parafit.tables.conventions import Conventions


def export_model(context: Context, reference: str) -> dict[str, Any]:
    """A `ModelDocument` whose values are still arrays."""
    stored = open_model(context, reference)
    arrays = stored.fitted.arrays()
    return {
        **header_of(stored.record.document).model_dump(mode="json"),
        "name": stored.record.name,
        "arrays": [{"name": name, "shape": a.shape, "values": a.ravel()} for name, a in arrays.items()],
    }


def import_model(context: Context, document: ModelDocument, name: str | None) -> Model:
    if document.format_version > FORMAT_VERSION:
        raise InvalidInputError(
            "unknown_format",
            f"The document has format {quote(document.format_version)}, but this server reads up to "
            f"{FORMAT_VERSION}. Upgrade Parafit here.",
        )
    context.limits.check("features", len(document.features), "Features")
    context.limits.check("classes", len(document.classes), "Classes")
    features = [Feature(feature.name, feature.type) for feature in document.features]
    arrays = {array.name: _values(array) for array in document.arrays}
    if len({feature.name for feature in features}) < len(features) or len(arrays) < len(document.arrays):
        raise _invalid("it names a feature or an array twice")
    classes = document.classes
    if len(set(map(type, classes))) > 1 or classes != sorted(set(classes)):
        raise _invalid("its classes are not distinct, sorted and of one type")
    notes = [Note(note.code, note.message) for note in document.notes]
    conventions = Conventions(**dict(document.conventions)) if document.conventions else None
    packed = pack(context, rebuild(document, arrays), features, document.target, notes, None, conventions)
    return publish(context, packed, name or document.name)


def _values(array: ModelArray) -> Floats:
    values = inline.numbers(array.values, f"The array {quote(array.name)}")
    shape = array.shape
    if (
        values.shape != (math.prod(shape),)
        or np.isnan(values).any()
        or math.prod(filter(None, shape)) >= 2**31
    ):
        raise _invalid(f"the array {quote(array.name)} does not hold one number for each place of its shape")
    return values.reshape(shape)


def _invalid(reason: str) -> InvalidInputError:
    return InvalidInputError("invalid_model", f"The document is not a model: {reason}. Export it again.")
