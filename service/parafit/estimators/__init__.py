"""Parafit's models as scikit-learn estimators. They need `parafit[sklearn]`. See docs/python.md."""

from parafit.estimators.classifiers import GaussianClassifier, GaussianClassifierCV
from parafit.estimators.regressors import PolynomialRegressor, PolynomialRegressorCV

__all__ = ["GaussianClassifier", "GaussianClassifierCV", "PolynomialRegressor", "PolynomialRegressorCV"]
