"""How the error changes as a model is given more rows."""

from typing import Annotated, Any

from pydantic import ConfigDict, Field

from parafit.schemas.base import Count, Note, Number, Reply, Request
from parafit.schemas.data import Data
from parafit.schemas.models import Spec
from parafit.schemas.selection import Metric, Validation

_EXAMPLE: dict[str, Any] = {
    "data": {"x": [[x] for x in range(10)], "y": [0.1, 1.2, 1.9, 3.3, 3.8, 5.1, 6.2, 6.8, 8.1, 9.0]},
    "specs": [{"kind": "polynomial", "order": 1}, {"kind": "polynomial", "order": 3}],
    "n_rows": [4, 6, 8],
}


class LearningCurveRequest(Request):
    """Train on growing, nested samples of each fold's training rows, and score on the fold."""

    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    data: Data
    """The rows."""
    specs: Annotated[list[Spec], Field(min_length=1, fail_fast=True)] | None = None
    """The models: all classifiers or all regressions, averages included. By default orders 1 to 3, or
    `shared_full`, `diagonal` and `full`, with any gaps filled."""
    n_rows: Annotated[list[Annotated[Count, Field(ge=1)]], Field(min_length=1, fail_fast=True)] | None = None
    """The sizes of the training sets. By default up to 8, evenly spaced on a log scale, ending at all."""
    validation: Validation | None = None
    """The folds, by default 5, and the seed. Leave-one-out needs groups here."""
    metric: Metric | None = None
    """`mse` for polynomials. For classifiers, `log_loss` by default."""


class LearningPoint(Reply):
    """The losses at one size, over all folds. They are null if the model is infeasible in any."""

    n_rows: Count
    """The rows in each training set."""
    train_score: Number | None = None
    """The mean loss on the rows that the model was fitted to."""
    validation_score: Number | None = None
    """The mean loss on the held-out rows."""
    standard_error: Number | None = None
    """Of the validation score, from the spread of the folds. Null for a single fold."""
    infeasible: str | None = None
    """Why the model could not be fitted to so few rows."""


class ModelCurve(Reply):
    """One model's learning curve."""

    name: str
    """A short description of the model, for a legend."""
    spec: Spec
    """The model."""
    points: list[LearningPoint]
    """In ascending order of size."""


class LearningCurve(Reply):
    """Training and validation error against the number of rows."""

    metric: str
    """The loss. Lower is better."""
    curves: list[ModelCurve]
    """One per spec, in the order asked for."""
    notes: list[Note]
    """What was done, and what limits the answer."""
