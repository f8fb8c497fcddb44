"""The studies. Each reply holds all that a plot of it needs."""

from parafit.server.schemas.studies.bias_variance import BiasVariance, BiasVarianceRequest
from parafit.server.schemas.studies.estimators import EstimatorStudy, EstimatorStudyRequest
from parafit.server.schemas.studies.learning_curve import LearningCurve, LearningCurveRequest
from parafit.server.schemas.studies.normality import Normality, NormalityRequest

__all__ = [
    "BiasVariance",
    "BiasVarianceRequest",
    "EstimatorStudy",
    "EstimatorStudyRequest",
    "LearningCurve",
    "LearningCurveRequest",
    "Normality",
    "NormalityRequest",
]
