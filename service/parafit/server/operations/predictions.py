"""Predicting, evaluating and inverting with a stored model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from parafit.modelling import fitting, inversion
from parafit.modelling.families.base import Scores
from parafit.modelling.predictor import Predictor, labels_of
from parafit.schemas.predictions import EvaluateRequest, Evaluation, Inversion, InvertRequest, PredictRequest
from parafit.server.operations.context import Context
from parafit.server.operations.datasets import workspace_of
from parafit.server.operations.stored_models import StoredModel, open_model
from parafit.server.operations.usage import count_rows


def predict(context: Context, stored: StoredModel, request: PredictRequest) -> dict[str, Any]:
    """A `Prediction` whose lists of numbers are still arrays, with NaN for null."""
    predictor = Predictor(stored.saved, request)
    scores = predictor.score_data(workspace_of(context), request.data)
    reply: dict[str, Any] = {"model_id": stored.id, "predictions": None}
    if classes := stored.fitted.classes:
        reply["classes"] = classes
    for field, values in scores.outputs.items():
        is_label = classes and field == "predictions"
        reply[field] = labels_of(stored.saved, scores).tolist() if is_label else _with_nulls(values, scores)
    reply["notes"] = predictor.notes
    count_rows(stored.record.name, len(reply["predictions"]), predictor.counts)
    return reply


def _with_nulls(values: NDArray[Any], scores: Scores) -> Any:
    values = np.ascontiguousarray(values)
    if scores.unscored is None:
        return values
    if values.ndim == 1:
        return np.where(scores.unscored, np.nan, values)
    return [None if unscored else row for row, unscored in zip(values, scores.unscored, strict=True)]


def evaluate(context: Context, reference: str, request: EvaluateRequest) -> Evaluation:
    stored = open_model(context, reference)
    report = fitting.evaluate(workspace_of(context), stored.saved, request.data, request)
    return Evaluation.model_validate(report | {"model_id": stored.id})


def invert(context: Context, reference: str, request: InvertRequest) -> Inversion:
    stored = open_model(context, reference)
    return Inversion.model_validate(inversion.invert(stored.saved, request) | {"model_id": stored.id})
