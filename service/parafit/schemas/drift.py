"""Comparing new rows with those that a model was fitted to."""

from pydantic import ConfigDict

from parafit.schemas.base import Count, Note, Number, Reply, Request
from parafit.schemas.data import Data


class DriftRequest(Request):
    """New rows."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"data": {"x": [[4], [8], [2.5]]}}]})

    data: Data
    """They need no target. Send weights if the training rows had them."""


class FeatureSummary(Reply):
    """One feature in some rows. A date counts as its days since 1970-01-01."""

    share_missing: Number | None = None
    """Of the rows that were sent."""
    mean: Number | None = None
    """Null for a category."""
    sd: Number | None = None
    """The standard deviation."""
    low: Number | None = None
    """The least value."""
    high: Number | None = None
    """The greatest value."""


class LevelShare(Reply):
    """How common one value of a category is."""

    level: str | None = None
    """Null stands for all values that no training row had."""
    training: Number
    """Its share of the training rows that have a value."""
    new: Number
    """Its share of the new ones."""


class FeatureDrift(Reply):
    """One feature, then and now."""

    name: str
    """The column."""
    type: str
    """`number`, `date`, `boolean` or `category`."""
    drifted: bool
    """Whether some change is both more than chance and large enough to matter."""
    changes: list[str]
    """Which: any of `place`, `spread`, `range`, `gaps` and `levels`."""
    description: str | None = None
    """Those changes, in words."""
    p_value: Number
    """The chance of its clearest change in rows from the same source, allowing for all that was tested."""
    shift: Number | None = None
    """The change of the mean, in standard deviations of the training rows."""
    spread_ratio: Number | None = None
    """The new standard deviation over the old."""
    share_outside: Number | None = None
    """The share of new values that are beyond the training range, or are levels that no training row had."""
    training: FeatureSummary
    """In the model's rows."""
    new: FeatureSummary
    """In these rows."""
    levels: list[LevelShare] | None = None
    """For a category: up to ten levels, those that changed most first."""


class Drift(Reply):
    """Whether new rows look like those that a model was fitted to."""

    model_id: str
    """The model whose rows they were compared with."""
    n_rows: Count
    """The new rows."""
    drifted: bool
    """Whether any feature drifted, or most rows resemble no class."""
    verdict: str
    """The findings, in words."""
    features: list[FeatureDrift]
    """In the model's order."""
    share_unlike_any_class: Number | None = None
    """The share of rows whose tail probability is below 0.001. Null for a regression or an average."""
    notes: list[Note]
    """What could not be compared."""
