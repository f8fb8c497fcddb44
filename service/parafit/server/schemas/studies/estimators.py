"""How estimates of a Gaussian's mean and variance behave from sample to sample."""

from typing import Annotated

from pydantic import ConfigDict, Field

from parafit.schemas.base import Count, Note, Number, Reply, Request, Seed

# The variance of an estimated variance is a fourth power, which must stay within range.
Location = Annotated[Number, Field(ge=-1e50, le=1e50)]
Spread = Annotated[Number, Field(ge=1e-50, le=1e50)]
Strength = Annotated[Number, Field(gt=0, le=1e12)]
SampleSize = Annotated[Count, Field(ge=2, le=10**12)]


class EstimatorPrior(Request):
    """The normal-inverse-Wishart prior of the MAP estimates, as in a classifier's `map_prior`."""

    mean: Location | None = None
    """The expected mean. By default a guess that is one standard deviation too high."""
    mean_weight: Strength = 1.0
    """How many rows the expected mean is worth (kappa)."""
    scale: Spread | None = None
    """The scale (Psi). By default the true variance."""
    degrees_of_freedom: Strength = 3.0
    """How firmly the variance is held (nu)."""


class EstimatorStudyRequest(Request):
    """Draw many samples from one Gaussian, and estimate its parameters from each."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"n_rows": [5, 50], "variance": 4}]})

    n_rows: Annotated[list[SampleSize], Field(min_length=1, fail_fast=True)] = Field(
        [2, 5, 10, 30, 100, 1000]
    )
    """The sample sizes."""
    mean: Location = 0.0
    """The true mean."""
    variance: Spread = 1.0
    """The true variance."""
    trials: Annotated[Count, Field(ge=2)] = 10_000
    """How many samples of each size to draw."""
    map_prior: EstimatorPrior | None = None
    """The prior of `mean_map` and `variance_map`."""
    seed: Seed = 0
    """The same seed gives the same reply."""


class EstimatorRow(Reply):
    """One estimator at one sample size, as simulated and in theory."""

    estimator: str
    """`mean`, `variance_ml`, `variance_unbiased`, `mean_map` or `variance_map`."""
    n_rows: Count
    """The sample size."""
    truth: Number
    """The value that is estimated."""
    bias: Number
    """The mean estimate less the truth."""
    variance: Number
    """The mean squared distance of an estimate from the mean estimate."""
    mse: Number
    """The mean squared distance of an estimate from the truth: bias² + variance."""
    bias_standard_error: Number
    """How far chance moves `bias`, with this many trials."""
    exact_bias: Number
    """The bias with endless trials."""
    exact_variance: Number
    """The variance with endless trials."""
    exact_mse: Number
    """The mean squared error with endless trials. It falls to 0 with the rows for a consistent estimator."""


class EstimatorStudy(Reply):
    """The bias, variance and mean squared error of each estimator."""

    trials: Count
    """The samples drawn of each size."""
    rows: list[EstimatorRow]
    """For each sample size in the order asked for, one per estimator."""
    notes: list[Note]
    """What was done, and what limits the answer."""
