"""Studies of models and data. Each `plan_` function makes the quick checks and returns the work."""

from parafit.server.operations.studies.bias_variance import plan_bias_variance
from parafit.server.operations.studies.estimators import plan_estimator_study
from parafit.server.operations.studies.learning_curve import plan_learning_curve
from parafit.server.operations.studies.normality import plan_normality

__all__ = ["plan_bias_variance", "plan_estimator_study", "plan_learning_curve", "plan_normality"]
