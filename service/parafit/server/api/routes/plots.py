"""Pictures of models, selections and studies."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from typing_extensions import TypeAliasType

from parafit.server.api.dependencies import CurrentContext
from parafit.server.api.json_route import JsonRoute
from parafit.server.api.routes.models import ModelReference
from parafit.server.api.routes.selections import SelectionId
from parafit.server.operations import selection
from parafit.server.operations.plots import model_plot, reports
from parafit.server.plots.sheet import Plot, render
from parafit.server.schemas.studies import (
    BiasVarianceRequest,
    EstimatorStudyRequest,
    LearningCurveRequest,
    NormalityRequest,
)

_MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
_FILE = {"schema": {"type": "string", "format": "binary"}}
_PICTURE: dict[int | str, dict[str, Any]] = {
    200: {"description": "The picture.", "content": dict.fromkeys(_MEDIA_TYPES.values(), _FILE)}
}
# An SVG that is opened by itself is a document, and this one holds users' text.
_NO_SCRIPTS = {"content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}

router = APIRouter(tags=["Plots"], route_class=JsonRoute, default_response_class=Response, responses=_PICTURE)

PlotFormat = TypeAliasType("PlotFormat", Literal["svg", "png"])
Format = Annotated[PlotFormat, Query(description="SVG stays sharp at any size, and its text stays text.")]


def _picture(plot: Plot, format: PlotFormat) -> Response:
    return Response(render(plot, format), headers=_NO_SCRIPTS, media_type=_MEDIA_TYPES[format])


@router.get("/models/{model}/plot")
def plot_model(context: CurrentContext, model: ModelReference, format: Format = "svg") -> Response:
    """Draw a model's curve or classes, over its rows if they are in a stored data set."""
    return _picture(model_plot(context, model), format)


@router.get("/model-selection/{id}/plot")
def plot_selection(context: CurrentContext, id: SelectionId, format: Format = "svg") -> Response:
    """Draw the candidates' training and validation error against their complexity, and mark the choice."""
    return _picture(reports.selection_plot(selection.read(context, id)), format)


@router.post("/bias-variance/plot")
def plot_bias_variance(
    context: CurrentContext, body: BiasVarianceRequest, format: Format = "svg"
) -> Response:
    """Run the study of `POST /bias-variance`, and draw each model's error, bias and variance."""
    return _picture(reports.bias_variance_plot(context, body), format)


@router.post("/learning-curve/plot")
def plot_learning_curve(
    context: CurrentContext, body: LearningCurveRequest, format: Format = "svg"
) -> Response:
    """Run the study of `POST /learning-curve`, and draw the errors against the number of rows."""
    return _picture(reports.learning_plot(context, body), format)


@router.post("/normality/plot")
def plot_normality(context: CurrentContext, body: NormalityRequest, format: Format = "svg") -> Response:
    """Run the tests of `POST /normality`, and draw histograms and Q-Q plots of what is least Gaussian."""
    return _picture(reports.normality_plot(context, body), format)


@router.post("/estimator-study/plot")
def plot_estimator_study(
    context: CurrentContext, body: EstimatorStudyRequest, format: Format = "svg"
) -> Response:
    """Run the study of `POST /estimator-study`, and draw the estimators' errors against the sample size."""
    return _picture(reports.estimator_plot(context, body), format)
