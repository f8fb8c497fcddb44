"""A classifier's answers for a block of rows, and the rows that deserve a note."""

import numpy as np

from parafit.core.gaussian.decisions import REJECTED, Decider
from parafit.core.types import Floats
from parafit.notes import Note
from parafit.server.operations.families.base import Scores

_EXPLANATIONS = frozenset({"discriminants", "mahalanobis", "tail_probabilities"})

_OUTSIDE = Note("outside_training_range", "had a feature outside the range of the training rows.")
_MARGINALISED = Note("missing_features", "had missing values, so only the features present were used.")
UNDECIDED = Note("rejected", "had no posterior as high as reject_below, so no class was predicted.")


def score(decider: Decider, include: frozenset[str], x: Floats) -> Scores:
    model = decider.model
    transformed = model.transformed(x)
    outputs = decider(transformed, include)
    if include & _EXPLANATIONS:
        outputs |= decider.explain(transformed, x, include)
    counts = {}
    # One test clears most rows, since a missing value fails it too.
    low, high = (-np.inf, np.inf) if model.summary is None else (model.summary.low, model.summary.high)
    usual = transformed >= low
    usual &= transformed <= high
    unscored = None
    if np.count_nonzero(usual) < usual.size:
        rows, columns = np.divmod(np.flatnonzero(~usual), x.shape[1])
        absent, used = np.isnan(transformed[rows, columns]), model.density.columns
        counts[_OUTSIDE] = np.count_nonzero(np.bincount(rows[~absent]))
        if np.count_nonzero(absent):
            missing = np.bincount(rows[absent & np.isin(columns, used)], minlength=len(x))
            counts[_MARGINALISED] = np.count_nonzero((missing > 0) & (missing < len(used)))
            unscored = missing == max(len(used), 1)
    if decider.reject_below is not None:
        rejected = outputs["predictions"] == REJECTED
        counts[UNDECIDED] = np.count_nonzero(rejected if unscored is None else rejected & ~unscored)
    return Scores(outputs, unscored, {note: int(number) for note, number in counts.items() if number})
