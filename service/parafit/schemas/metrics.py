"""How well predictions match the truth."""

from parafit.schemas.base import Count, Label, Number, Reply


class Metrics(Reply):
    """Over the rows, by their weights. Those of the other model family are null."""

    error_rate: Number | None = None
    """The share of rows that get the wrong label."""
    log_loss: Number | None = None
    """Minus the log posterior of the true class, which is floored at 1e-15."""
    brier: Number | None = None
    """The squared distance from the posteriors to the true class, from 0 to 2."""
    auc: Number | None = None
    """The area under the ROC curve. With more than two classes, the mean of each against the rest."""
    balanced_accuracy: Number | None = None
    """The mean of the classes' recalls."""
    mse: Number | None = None
    """The squared error of the predictions."""
    rmse: Number | None = None
    """Its root, in the target's units."""
    mae: Number | None = None
    """The absolute error."""
    r_squared: Number | None = None
    """One minus the squared error over the target's variance in these rows."""
    coverage: Number | None = None
    """The share of rows inside their prediction intervals."""


class ClassMetrics(Reply):
    """One class against the rest. Rejected rows count only toward `auc`."""

    label: Label
    """The class."""
    n_rows: Count
    """Rows that have it."""
    n_predicted: Count
    """Rows that were given it."""
    precision: Number | None = None
    """The share of those given it that have it."""
    recall: Number | None = None
    """The share of those that have it that were given it."""
    f1: Number | None = None
    """The harmonic mean of the two."""
    auc: Number | None = None
    """The area under its ROC curve."""


class CalibrationBin(Reply):
    """Rows with like posteriors: of the second class if there are two, and otherwise of the likeliest."""

    lower: Number
    """The posteriors are above this."""
    upper: Number
    """And at most this."""
    n_rows: Count
    """How many rows."""
    predicted: Number | None = None
    """Their mean posterior."""
    observed: Number | None = None
    """The share of them that have that class."""


class Threshold(Reply):
    """What follows from deciding for the second class wherever its posterior is at least the threshold."""

    threshold: Number
    """A posterior."""
    recall: Number | None = None
    """The share of the second class that is caught."""
    false_positive_rate: Number | None = None
    """The share of the first class that is flagged."""
    precision: Number | None = None
    """The share of the flagged rows that have the second class."""
    error_rate: Number | None = None
    """The share of all rows that are decided wrongly."""
    share_flagged: Number | None = None
    """The share of all rows that are flagged."""


class Performance(Reply):
    metrics: Metrics
    """The losses and rates."""
    classes: list[Label] | None = None
    """Classifiers: the labels, in the order of `confusion`."""
    confusion: list[list[Count]] | None = None
    """Classifiers: counts of rows, where `confusion[i][j]` has the true class i and the predicted class j."""
    per_class: list[ClassMetrics] | None = None
    """Classifiers: precision and recall."""
    calibration: list[CalibrationBin] | None = None
    """Classifiers: how often a posterior comes true, in tenths. Those without rows are left out."""
    thresholds: list[Threshold] | None = None
    """With two classes: a sweep of thresholds."""
