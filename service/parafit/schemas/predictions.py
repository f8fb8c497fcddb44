"""Using a model on new rows."""

from typing import Annotated, Self

from pydantic import ConfigDict, Field, model_validator

from parafit.schemas.base import Count, Label, Note, Number, Reply, Request
from parafit.schemas.data import Data
from parafit.schemas.gaussian import GaussianOptions, GaussianOutputs
from parafit.schemas.metrics import Performance
from parafit.schemas.models import EXAMPLE_DATA
from parafit.schemas.outputs import Reasons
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

    @model_validator(mode="after")
    def _no_outputs_by_row(self) -> Self:
        if self.include or self.mean_interval:
            raise ValueError("include and mean_interval give an answer for each row; send them to predict")
        return self


class _Predictions(Reply):
    model_id: str
    """The model that answered."""
    predictions: list[Label]
    """A label or a number per row. Null where the row cannot be scored or is rejected."""
    classes: list[Label] | None = None
    """Classifiers: the labels, in the order of every per-class list."""
    notes: list[Note]
    """Counts of the rows that were not scored, were rejected or lie outside the training range."""


class Prediction(Reasons, PolynomialOutputs, GaussianOutputs, _Predictions):
    """One entry per row sent, in order. Fields that do not apply or were not asked for are absent."""


class _Evaluated(Reply):
    model_id: str
    """The model that was judged."""
    n_rows: Count
    """Rows that had a target and a positive weight, and could be scored."""
    notes: list[Note]
    """Rows that were left out, and why."""


class Evaluation(Performance, _Evaluated):
    """How well a model predicts some rows."""


class InvertRequest(Request):
    """Measured values of the target, to read a regression's one feature back from."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"y": [15]}]})

    y: Annotated[list[Number], Field(min_length=1, max_length=10_000, fail_fast=True)]
    """Each is a separate unknown."""
    level: Annotated[Number, Field(gt=0, lt=1)] = 0.95
    """The probability that an interval covers its x."""
    replicates: Annotated[Count, Field(ge=1, lt=2**31)] = 1
    """How many measurements each y is the mean of."""
    weights: Annotated[list[Annotated[Number, Field(ge=1e-100, le=1e100)]], Field(fail_fast=True)] | None = (
        None
    )
    """One for each y, on the scale of the training rows' weights. By default their average."""


class Inversion(Reply):
    """One entry for each y."""

    model_id: str
    """The model that answered."""
    x: list[Number | None]
    """Where the curve takes that value. Null where it never does, or does so more than once."""
    lower: list[Number | None]
    """The start of the stretch around x whose prediction intervals hold y. Null where it has none."""
    upper: list[Number | None]
    """Its end."""
    notes: list[Note]
    """Which values have no answer, several answers, an open interval or one outside the training range."""
