"""How much of a prediction is due to each feature: Shapley values against a typical row."""

from collections.abc import Callable

import numpy as np

from parafit.core.features.profile import Profile
from parafit.core.posteriors import Classifier, log_posteriors, log_sum_exp, of_truth
from parafit.core.rows import runs
from parafit.core.types import ANY_LEVEL, Floats, Ints

_MOST_ORDERS, _MOST_STEPS = 16, 1000
_LARGEST_LOG_ODDS = 1e300


def typical_row(profile: Profile) -> Floats:
    """(F,) each number's mean, and for each category no level in particular."""
    row = profile.means.copy()
    row[list(profile.levels)] = ANY_LEVEL
    return row


def n_orders(n_features: int, additive: bool) -> int:
    """One order is exact for a sum of the features' effects, and an order with its reverse for pairs."""
    if additive or n_features <= 2:
        return 1 if additive else n_features
    return max(min(_MOST_ORDERS, _MOST_STEPS // n_features) // 2 * 2, 2)


def n_steps(n_features: int, additive: bool) -> int:
    """How many altered rows are scored for each row."""
    return 1 + n_features * n_orders(n_features, additive)


def contributions(
    value: Callable[[Floats, Ints], Floats], x: Floats, typical: Floats, additive: bool
) -> tuple[Floats, Floats]:
    """(n, F) and the value at the typical row (n,), which add up to each row's value.

    The features take their own values one by one, in some seeded orders, and each is credited with the change
    that it makes. `value` is given altered rows, and the row of x that each stands for.
    """
    n, width = x.shape
    rng, count = np.random.default_rng(0), n_orders(width, additive)
    drawn = [rng.permutation(width) for _ in range((count + 1) // 2)]
    credits, base = np.zeros((n, width)), value(np.tile(typical, (n, 1)), np.arange(n))
    for turns in [*drawn, *(width - 1 - turns for turns in drawn)][:count]:
        path = np.empty(n * width)
        for run in runs(len(path), width):
            rows, steps = np.divmod(np.arange(run.start, run.stop), width)
            path[run] = value(np.where(turns <= steps[:, None], x[rows], typical), rows)
        credits += np.diff(path.reshape(n, width), prepend=base[:, None])[:, turns]
    return credits / count, base


def log_odds(model: Classifier, priors: Floats, classes: Ints, x: Floats, rows: Ints) -> Floats:
    """Of the class `classes[rows]` against all the others."""
    logs, own = log_posteriors(model.log_scores(x), priors), classes[rows]
    others = np.where(np.arange(len(priors))[:, None] == own, -np.inf, logs)
    return np.asarray(
        np.clip(of_truth(logs, own) - log_sum_exp(others), -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)
    )
