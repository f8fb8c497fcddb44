"""Studies of models and data. They store nothing."""

from fastapi import APIRouter

from parafit.server.api.dependencies import CurrentContext
from parafit.server.api.json_route import JsonRoute
from parafit.server.operations import studies
from parafit.server.schemas.studies import (
    BiasVariance,
    BiasVarianceRequest,
    EstimatorStudy,
    EstimatorStudyRequest,
    LearningCurve,
    LearningCurveRequest,
    Normality,
    NormalityRequest,
)

router = APIRouter(tags=["Studies"], route_class=JsonRoute)


@router.post("/bias-variance")
def study_bias_variance(context: CurrentContext, body: BiasVarianceRequest) -> BiasVariance:
    """Split each model's error into bias, variance and noise, on a known truth or on resampled rows."""
    return studies.plan_bias_variance(context, body)()


@router.post("/estimator-study")
def study_estimators(context: CurrentContext, body: EstimatorStudyRequest) -> EstimatorStudy:
    """Simulate the bias and variance of estimators of a Gaussian's parameters, beside the exact values."""
    return studies.plan_estimator_study(context, body)()


@router.post("/learning-curve")
def study_learning_curve(context: CurrentContext, body: LearningCurveRequest) -> LearningCurve:
    """Trace training and validation error against the number of rows, for one or several models."""
    return studies.plan_learning_curve(context, body)()


@router.post("/normality")
def study_normality(context: CurrentContext, body: NormalityRequest) -> Normality:
    """Test whether each class, or a polynomial's residuals, is Gaussian, and if covariances are equal."""
    return studies.plan_normality(context, body)()
