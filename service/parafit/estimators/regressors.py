"""Polynomial regressions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.utils import check_array

from parafit.core.types import Floats
from parafit.estimators.base import (
    Estimator,
    FitEstimator,
    Options,
    SearchEstimator,
    as_in_a_server,
    with_gaps,
)
from parafit.modelling.sources import source_like
from parafit.parallel import in_parallel


class _Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    kind = "polynomial"

    def predict(self, X: Any) -> Floats:
        """NaN for a row that cannot be scored, as one with a gap cannot unless `missing` is "fill"."""
        with as_in_a_server():
            workspace, data = self._new_data(X)
            source = source_like(workspace, data, self.model_.saved.features)
            parts = map(source.read_features, range(len(source.table.part_sizes)))
            return np.concatenate(list(in_parallel(self._curve, parts)))

    def predict_interval(self, X: Any, level: float = 0.95, of_mean: bool = False) -> Floats:
        """(rows, 2): the ends of the interval for a new observation, or for the mean."""
        scores = self._scores(X, level=level, mean_interval=of_mean)
        ends = ("mean_lower", "mean_upper") if of_mean else ("lower", "upper")
        return np.column_stack([with_gaps(scores, end) for end in ends])

    @np.errstate(all="ignore")
    def _curve(self, x: Floats) -> Floats:
        """Without the intervals, which take most of a full answer's time."""
        fitted = self.model_.saved.fitted
        values = fitted.model.predict(x)
        scored = np.isfinite(values)
        if fitted.spec.missing == "drop" and (gaps := np.isnan(x)).any():
            scored &= ~gaps.any(axis=1)
        return np.where(scored, values, np.nan)

    def _checked_target(self, y: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(check_array(y, dtype=np.float64, ensure_2d=False, input_name="y"))


@dataclass(kw_only=True, repr=False, eq=False)
class PolynomialRegressor(_Regressor, FitEstimator):
    """A least-squares polynomial. By default, a line or plane.

    The arguments are the fields of `parafit.schemas.polynomial.PolynomialSpec`, with `power_transform` for
    `transform`; and `features`, `exclude` and `categorical`, which pick or mark columns.
    """

    order: int = 1
    ridge: float = 0.0
    intercept: bool = True
    bagging: int = 0
    orders: Sequence[Options] | None = None
    penalty: str = "uniform"
    target_transform: str | None = None
    noise: str = "constant"
    extrapolation: str = "polynomial"


@dataclass(kw_only=True, repr=False, eq=False)
class PolynomialRegressorCV(_Regressor, SearchEstimator):
    """The best of many polynomials, or with `rule="average"` an average of a few.

    The arguments are the fields of `parafit.schemas.selection.SelectionRequest` and of its `search`, with
    `power_transform` for `transform`. With no list named, the default search runs.
    `selection_` is the report.
    """

    orders: Sequence[int] | None = None
    ridge: Sequence[float] | None = None
    interaction_order: Sequence[int | None] | None = None
    target_transform: Sequence[str | None] | None = None
    extrapolation: str | None = None
    noise: str | None = None
    intercept: bool = True
