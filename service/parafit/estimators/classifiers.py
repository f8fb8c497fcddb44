"""Gaussian classifiers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets

from parafit.core.posteriors import REJECTED
from parafit.core.types import Floats
from parafit.estimators.base import Estimator, FitEstimator, Options, SearchEstimator
from parafit.modelling.saved import SavedModel
from parafit.tables.frames import plain_value


class _Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    kind = "gaussian"

    def predict(self, X: Any) -> NDArray[Any]:
        """The labels that `decision` picks, with None for a row that it rejects."""
        codes = self._scores(X).outputs["predictions"]
        rejects = codes.min() == REJECTED
        return self.model_.saved.labels[codes] if rejects else self.classes_[codes]

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes). A row with no feature at all gets the priors."""
        return self._scores(X).outputs["posteriors"]

    def predict_log_proba(self, X: Any) -> Floats:
        return self._scores(X, include=["log_posteriors"]).outputs["log_posteriors"]

    def _checked_target(self, y: NDArray[Any]) -> NDArray[Any]:
        if y.dtype.kind == "O" and None in map(plain_value, y):
            raise ValueError("Input y contains NaN or None. Leave out the rows that have no label.")
        if y.dtype.kind not in "biu":
            assert_all_finite(y, input_name="y")
            check_classification_targets(y)
        return y

    def _keep(self, model: SavedModel, y: NDArray[Any]) -> None:
        super()._keep(model, y)
        self.classes_: NDArray[Any] = np.array(model.fitted.classes, dtype=y.dtype)


@dataclass(kw_only=True, repr=False, eq=False)
class GaussianClassifier(_Classifier, FitEstimator):
    """A classifier whose classes are Gaussian or Student-t densities, or mixtures of them. By default, LDA.

    The arguments are the fields of `parafit.schemas.gaussian.GaussianSpec`, with `power_transform` for
    `transform`; `decision`; and `features`, `exclude` and `categorical`, which pick or mark columns.
    """

    covariance: str = "shared_full"
    estimator: str = "ml"
    map_prior: Options | None = None
    pooling: float = 0
    shrinkage: float = 0
    auto_shrinkage: bool = False
    standardize: bool = False
    tails: float | None = None
    temperature: float = 1
    order: int = 1
    ridge: float | None = None
    components: int = 1
    seeding: str = "kmeans"
    em_steps: int = 50
    priors: Sequence[Options] | None = None
    equal_priors: bool = False
    decision: Options | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class GaussianClassifierCV(_Classifier, SearchEstimator):
    """The best of many Gaussian classifiers, or with `rule="average"` an average of a few.

    The arguments are the fields of `parafit.schemas.selection.SelectionRequest` and of its `search`, with
    `power_transform` for `transform`. With no list named, the default search runs.
    `selection_` is the report.
    """

    covariances: Sequence[str] | None = None
    estimators: Sequence[str] | None = None
    pooling: Sequence[float] | None = None
    shrinkage: Sequence[float] | None = None
    tails: Sequence[float | None] | None = None
    temperature: Sequence[float] | None = None
    components: Sequence[int] | None = None
    standardize: bool | None = None
    map_prior: Options | None = None
    priors: Sequence[Options] | None = None
    equal_priors: bool = False
    decision: Options | None = None
