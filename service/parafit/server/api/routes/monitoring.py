"""Comparing models, and watching their rows."""

from fastapi import APIRouter

from parafit.schemas.comparison import CompareRequest, Comparison
from parafit.schemas.drift import Drift, DriftRequest
from parafit.server.api.dependencies import CurrentContext
from parafit.server.api.json_route import JsonRoute
from parafit.server.api.routes.models import ModelReference
from parafit.server.operations import monitoring

router = APIRouter(tags=["Predictions"], route_class=JsonRoute)


@router.post("/compare")
def compare_models(context: CurrentContext, body: CompareRequest) -> Comparison:
    """Score several models on the same rows, and learn whether they differ by more than noise."""
    return monitoring.compare(context, body)


@router.post("/models/{model}/drift")
def check_drift(context: CurrentContext, model: ModelReference, body: DriftRequest) -> Drift:
    """Compare new rows, column by column, with those that a model was fitted to."""
    return monitoring.check_drift(context, model, body)
