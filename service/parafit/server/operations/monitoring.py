"""Comparing stored models with each other, and new rows with a stored model's."""

from parafit.modelling import comparison, drift
from parafit.schemas.comparison import CompareRequest, Comparison
from parafit.schemas.drift import Drift, DriftRequest
from parafit.server.operations.context import Context
from parafit.server.operations.datasets import workspace_of
from parafit.server.operations.stored_models import open_model


def compare(context: Context, request: CompareRequest) -> Comparison:
    stored = [open_model(context, reference) for reference in request.models]
    if request.data.dataset is not None:  # a name may move on between one model's turn and the next's
        data = request.data.model_copy(
            update={"dataset": context.store.datasets.resolve(request.data.dataset)}
        )
        request = request.model_copy(update={"data": data})
    report = comparison.compare(workspace_of(context), [model.saved for model in stored], request)
    for entry, model in zip(report["models"], stored, strict=True):
        entry |= {"model_id": model.id, "name": model.record.name, "version": model.record.version}
    return Comparison.model_validate(report)


def check_drift(context: Context, reference: str, request: DriftRequest) -> Drift:
    stored = open_model(context, reference)
    report = drift.drift(workspace_of(context), stored.saved, request.data)
    return Drift.model_validate(report | {"model_id": stored.id})
