"""Whether the data is as Gaussian as the models assume."""

from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, model_validator

from parafit.schemas.base import Count, Label, Note, Number, Reply, Request, Seed
from parafit.schemas.data import Data
from parafit.schemas.models import Spec

_EXAMPLE: dict[str, Any] = {
    "data": {"x": [[x] for x in (1.1, 2.3, 2.9, 4.2, 5.0, 7.4, 8.1, 9.9)], "y": ["a"] * 4 + ["b"] * 4}
}


class NormalityRequest(Request):
    """Test the features within each class or, given a polynomial, its residuals."""

    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    data: Data
    """The rows. With no target they are tested as one class. Only numbers are default features."""
    model: str | None = None
    """The id or name of a stored model: a polynomial for its residuals, or a classifier for its features."""
    spec: Spec | None = None
    """In place of `model`: a polynomial to fit to these rows, or any classifier to mark them as classes."""
    significance: Annotated[Number, Field(gt=0, lt=1)] = 0.05
    """The chance that Gaussian data fails any of the tests."""
    seed: Seed = 0
    """Draws the samples, where a test cannot take every row."""

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        if self.model is not None and self.spec is not None:
            raise ValueError("give model or spec, not both")
        return self


class NormalityTest(Reply):
    """One test. Its numbers are null if it does not apply, and `reason` says why."""

    name: str
    """`shapiro_wilk`, `mardia_skewness`, `mardia_kurtosis`, `henze_zirkler` or `box_m`."""
    label: Label | None = None
    """The class. Null for `box_m`, for residuals and for rows without classes."""
    feature: str | None = None
    """For `shapiro_wilk`: the feature, or `residual`."""
    n_rows: Count
    """The rows that the test saw."""
    statistic: Number | None = None
    """W; χ² for `mardia_skewness` and `box_m`; z for `mardia_kurtosis`; or HZ."""
    degrees_of_freedom: Count | None = None
    """Of a χ² statistic."""
    p_value: Number | None = None
    """For this test alone, allowing for how few rows there are beside the features."""
    adjusted_p_value: Number | None = None
    """Allowing for the number of tests, by Holm's method."""
    effect_size: Number | None = None
    """How large the departure is, on a scale that does not grow with the rows."""
    departure: str | None = None
    """`none` if not significant after adjustment; otherwise `minor` or `material`, by the effect size."""
    reason: str | None = None
    """Why the test does not apply."""


class Histogram(Reply):
    """Counts in bins of equal width."""

    edges: list[Number]
    """One more than the counts."""
    counts: list[Count]
    """The rows in each bin."""


class QuantilePoints(Reply):
    """A Q-Q plot of up to 100 points. Gaussian data follows the line mean + sd × theoretical."""

    theoretical: list[Number]
    """Quantiles of the standard normal distribution."""
    sample: list[Number]
    """The same quantiles of the data."""


class Distribution(Reply):
    """The shape of one feature in one class, or of the residuals."""

    label: Label | None = None
    """The class, if there are classes."""
    feature: str
    """The feature, or `residual`."""
    n_rows: Count
    """The rows described."""
    mean: Number
    """The mean of the fitted Gaussian."""
    sd: Number
    """Its standard deviation, by maximum likelihood."""
    skewness: Number
    """0 for a Gaussian."""
    excess_kurtosis: Number
    """0 for a Gaussian, and positive for heavier tails."""
    histogram: Histogram
    """To compare with the bell of `mean` and `sd`."""
    qq: QuantilePoints
    """To compare with a straight line."""


class Normality(Reply):
    """The tests, the shapes and what they amount to."""

    verdict: str
    """In plain words, allowing for the number of tests and the size of each effect."""
    departure: str | None = None
    """The worst departure from normality: `none`, `minor` or `material`. Null if no test applied."""
    tests: list[NormalityTest]
    """Class by class, and last `box_m`, which tests that the classes share one covariance."""
    distributions: list[Distribution]
    """One per class and feature, except where the values are constant."""
    notes: list[Note]
    """What was done, and what limits the answer."""
