"""Using a model on new rows."""

from pydantic import ConfigDict

from parafit.schemas.base import Count, Label, Note, Number, Reply, Request
from parafit.schemas.data import Data
from parafit.schemas.gaussian import GaussianOptions, GaussianOutputs
from parafit.schemas.models import EXAMPLE_DATA
from parafit.schemas.polynomial import PolynomialOptions, PolynomialOutputs


class PredictOptions(PolynomialOptions, GaussianOptions):
    """How to predict. An option of the other model family is an error."""


class _WithData(Request):
    data: Data
    """The rows. Named columns are matched to the model's features by name."""


class PredictRequest(PredictOptions, _WithData):
    """Rows to predict, and how."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"data": {"x": [[4], [8]]}}]})


class EvaluateRequest(PredictRequest):
    """Rows whose target is known, and how to predict them."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"data": EXAMPLE_DATA}]})


class _Predictions(Reply):
    model_id: str
    """The model that answered."""
    predictions: list[Label]
    """A label or a number per row. Null where the row cannot be scored or is rejected."""
    classes: list[Label] | None = None
    """Classifiers: the labels, in the order of every per-class list."""
    notes: list[Note]
    """Counts of the rows that were not scored, were rejected or lie outside the training range."""


class Prediction(PolynomialOutputs, GaussianOutputs, _Predictions):
    """One entry per row sent, in order. Fields that do not apply or were not asked for are absent."""


class Metrics(Reply):
    """Weighted means over the rows. Those of the other model family are null."""

    error_rate: Number | None = None
    """The share of rows that get the wrong label."""
    log_loss: Number | None = None
    """Minus the log posterior of the true class, which is floored at 1e-15."""
    brier: Number | None = None
    """The squared distance from the posteriors to the true class, from 0 to 2."""
    mse: Number | None = None
    """The squared error of the predictions."""
    r_squared: Number | None = None
    """One minus the squared error over the target's variance in these rows."""


class Evaluation(Reply):
    """How well a model predicts some rows."""

    model_id: str
    """The model that was judged."""
    n_rows: Count
    """Rows that were complete and had a positive weight."""
    metrics: Metrics
    """The losses."""
    classes: list[Label] | None = None
    """Classifiers: the labels, in the order of `confusion`."""
    confusion: list[list[Count]] | None = None
    """Classifiers: counts of rows, where `confusion[i][j]` has the true class i and the predicted class j."""
    notes: list[Note]
    """Rows that were left out, and why."""
