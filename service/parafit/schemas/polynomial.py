"""Polynomial regression: what to fit, what to search, and what comes back."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from parafit.schemas.base import Count, Number, Reply, Request, Seed

Order = Annotated[Count, Field(ge=0, le=100)]
Ridge = Annotated[Number, Field(ge=0, le=1e100)]


class PolynomialSpec(Request):
    """A least-squares polynomial in one or several features."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"kind": "polynomial", "order": 2}]})

    kind: Literal["polynomial"]
    """The model family."""
    order: Order
    """The highest total degree of a term: 0 is a constant, 1 a line or plane."""
    ridge: Ridge = 0.0
    """Minimise the mean squared error plus this times the squared non-constant coefficients of the
    scaled basis. It does not depend on the units of the features or the target."""
    intercept: bool = True
    """False forces the curve through the origin, and makes R² uncentred."""
    bagging: Annotated[Count, Field(ge=0, lt=2**31)] = 0
    """Average the fits to this many bootstrap samples of the rows. 0 fits the rows themselves."""
    seed: Seed = 0
    """Draws the bootstrap samples."""


class PolynomialSearch(Request):
    """Every order with every ridge value. With neither list, a search sized to the data runs."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"kind": "polynomial", "orders": [1, 2, 3], "ridge": [0, 0.01]}]}
    )

    kind: Literal["polynomial"]
    """The model family."""
    orders: Annotated[list[Order], Field(min_length=1, fail_fast=True)] | None = None
    """The orders to try. By default, from 0 to what the numbers of rows and features support."""
    ridge: Annotated[list[Ridge], Field(min_length=1, fail_fast=True)] | None = None
    """The ridge values to try. Only 0, if `orders` is given and this is not."""
    intercept: bool = True
    """False forces every candidate through the origin."""


class PolynomialParameters(Reply):
    """The fitted polynomial in the user's units. Predictions come from a better-conditioned form."""

    kind: Literal["polynomial"]
    """The model family."""
    terms: list[str]
    """In ascending degree, such as `1`, `x`, `x^2` or `length*width`. Dropped terms are not listed."""
    coefficients: list[Number | None]
    """One per term. Null only where the value is beyond the range of a double."""
    standard_errors: list[Number | None] | None = None
    """One per term. Null when no rows are left over to estimate the noise."""
    p_values: list[Number | None] | None = None
    """Two-sided t tests that each coefficient is zero. Null under ridge or bagging."""
    noise_sd: Number | None = None
    """The root of the residual sum of squares over the rows minus the (effective) coefficients."""
    r_squared: Number | None = None
    """The share of the target's variation that the fit explains. Null for a constant target."""


class PolynomialOptions(Request):
    """What a prediction request may ask of a polynomial."""

    level: Annotated[Number, Field(gt=0, lt=1)] = 0.95
    """Polynomials: the probability that an interval covers its value."""
    mean_interval: bool = False
    """Polynomials: also return the confidence interval of the mean, as `mean_lower` and `mean_upper`."""


class PolynomialOutputs(Reply):
    """What a polynomial returns beside its predictions, with one entry per row."""

    lower: list[Number | None] | None = None
    """Polynomials: the lower end of the prediction interval for a new observation."""
    upper: list[Number | None] | None = None
    """Polynomials: the upper end of the prediction interval for a new observation."""
    mean_lower: list[Number | None] | None = None
    """Polynomials, with `mean_interval`: the lower end of the confidence interval of the mean."""
    mean_upper: list[Number | None] | None = None
    """Polynomials, with `mean_interval`: the upper end of the confidence interval of the mean."""
