"""Stored models, as the Open Inference Protocol sees them."""

import secrets
from collections.abc import Sequence
from typing import Any

import numpy as np

from parafit.errors import InvalidInputError, quote, suggest
from parafit.modelling.families.base import Scores
from parafit.modelling.predictor import Predictor, labels_of
from parafit.modelling.sources import split
from parafit.server.operations.context import Context
from parafit.server.operations.stored_models import StoredModel
from parafit.server.operations.tensors import as_floats, read_rows
from parafit.server.operations.usage import count_rows
from parafit.server.schemas.inference import InferenceRequest, ModelMetadata, TensorMetadata
from parafit.tables.arrays import Feature

_CLASSIFIER_OUTPUTS = ("predictions", "posteriors")
_REGRESSION_OUTPUTS = ("predictions", "lower", "upper")
_MLSERVER_NAMES = {"predict": "predictions", "predict_proba": "posteriors"}
_LABEL_DATATYPES = {str: "BYTES", int: "INT64", bool: "BOOL"}
_MOST_VERSIONS = 1000


def name_of(stored: StoredModel) -> str:
    return stored.record.name or stored.id


def describe(context: Context, stored: StoredModel) -> ModelMetadata:
    fitted, name = stored.fitted, stored.record.name
    records = context.store.models.list(_MOST_VERSIONS, None, name)[0] if name else []
    return ModelMetadata(
        name=name_of(stored),
        versions=[str(record.version) for record in reversed(records)],
        platform=f"parafit_{fitted.kind}",
        inputs=_inputs(stored.saved.features),
        outputs=[
            TensorMetadata(
                name=field,
                datatype=_datatype(stored, field),
                shape=[-1, len(fitted.classes)] if field == "posteriors" else [-1],
            )
            for field in _fields(stored)
        ],
    )


def infer(
    context: Context, stored: StoredModel, request: InferenceRequest, binary: memoryview
) -> tuple[dict[str, Any], list[memoryview]]:
    """An `InferenceResponse` whose numbers are still arrays, and the binary outputs that follow it."""
    wanted = _wanted_outputs(stored, request)
    parts = split(read_rows(request.inputs, binary, stored.saved.features, stored.saved.conventions))
    predictor = Predictor(stored.saved)
    sizes = [len(part) for part in parts]
    scores = predictor.score_whole(lambda part: as_floats(parts[part]), sizes, context.limits)
    count_rows(stored.record.name, sum(sizes), predictor.counts)
    outputs, chunks = [], []
    for name, as_bytes in wanted.items():
        field = _MLSERVER_NAMES.get(name, name)
        output: dict[str, Any] = {"name": name, "datatype": _datatype(stored, field)}
        output["shape"] = (sum(sizes), 1) if name == "predict" else scores.outputs[field].shape
        parameters: dict[str, Any] = {"content_type": "np"} if name in _MLSERVER_NAMES else {}
        data = _numbers(scores, field) if output["datatype"] == "FP64" else _labels(stored, scores, as_bytes)
        if as_bytes:
            chunks.append(memoryview(data))
            parameters["binary_data_size"] = chunks[-1].nbytes
        else:
            output["data"] = data
        outputs.append({**output, "parameters": parameters})
    reply: dict[str, Any] = {"model_name": name_of(stored)}
    if stored.record.name:
        reply["model_version"] = str(stored.record.version)
    reply["id"] = secrets.token_hex(16) if request.id is None else request.id
    notes = "\n".join(note.message for note in predictor.notes)
    return {**reply, "parameters": {"notes": notes} if notes else {}, "outputs": outputs}, chunks


def _inputs(features: Sequence[Feature]) -> list[TensorMetadata]:
    """A tensor has one datatype, so a model with categories takes one for each feature."""
    datatypes = {feature.name: "BYTES" if feature.type == "category" else "FP64" for feature in features}
    if "BYTES" not in datatypes.values():
        return [TensorMetadata(name="rows", datatype="FP64", shape=[-1, len(features)])]
    return [TensorMetadata(name=name, datatype=datatype, shape=[-1]) for name, datatype in datatypes.items()]


def _fields(stored: StoredModel) -> tuple[str, ...]:
    return _CLASSIFIER_OUTPUTS if stored.fitted.classes else _REGRESSION_OUTPUTS


def _datatype(stored: StoredModel, field: str) -> str:
    classes = stored.fitted.classes
    return _LABEL_DATATYPES[type(classes[0])] if classes and field == "predictions" else "FP64"


def _wanted_outputs(stored: StoredModel, request: InferenceRequest) -> dict[str, bool]:
    """Each name, and whether to send it as bytes."""
    fields, given = _fields(stored), request.parameters
    all_binary = bool(given and given.binary_data_output)
    if not request.outputs:
        # MLServer's codecs mark their requests, and cannot decode a reply with several outputs.
        marked = any(found and found.content_type for found in (given, request.inputs[0].parameters))
        return dict.fromkeys(("predict",) if marked else fields, all_binary)
    wanted = {}
    for output in request.outputs:
        if _MLSERVER_NAMES.get(output.name, output.name) not in fields:
            known = [*fields, *(name for name, field in _MLSERVER_NAMES.items() if field in fields)]
            raise InvalidInputError(
                "unknown_output",
                f"This model has no output {quote(output.name)}. {suggest(output.name, known)}",
            )
        as_bytes = output.parameters.binary_data if output.parameters else None
        wanted[output.name] = all_binary if as_bytes is None else as_bytes
    return wanted


def _numbers(scores: Scores, field: str) -> Any:
    values = scores.outputs[field]
    if scores.unscored is not None:
        values = np.where(scores.unscored, np.nan, values.T).T
    return values.ravel()


def _labels(stored: StoredModel, scores: Scores, as_bytes: bool) -> Any:
    # Not even JSON can say that a label is missing: clients turn a null into False or a piece of text.
    if scores.unscored is not None and scores.unscored.any():
        raise InvalidInputError(
            "unscored_rows",
            f"Row {scores.unscored.argmax() + 1:,} has too few values to score, and a tensor cannot hold a "
            "missing label. Leave the row out, ask for posteriors alone, or use /models/{model}/predict.",
        )
    if not as_bytes:
        return labels_of(stored.saved, scores).tolist()
    classes, codes = stored.fitted.classes, scores.outputs["predictions"]
    if not isinstance(classes[0], str):
        return np.array(classes)[codes]
    texts = [str(label).encode() for label in classes]
    elements = np.array([len(text).to_bytes(4, "little") + text for text in texts], object)
    return b"".join(elements[codes].tolist())
