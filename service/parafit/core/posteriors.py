"""From a classifier's log scores to posteriors, decisions and losses.

Arrays are (..., K, n): classes by rows, for one model or for many. The caller silences NumPy's warnings.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from parafit.core.types import LARGEST_DOUBLE, Floats, Ints

TIE = 1e-11  # posteriors this close in ratio differ by rounding alone, and the first of their classes wins
LEAST_POSTERIOR = 1e-15  # in the log loss
REJECTED = -1
_SHORT = 1000  # up to so many numbers, the fewest calls are quickest


class Classifier(Protocol):
    @property
    def priors(self) -> Floats:
        """(K,)."""

    def log_scores(self, x: Floats) -> Floats:
        """(K, n) for rows (n, F): what the log priors are added to, less any constant for each row."""


def odds(scores: Floats, priors: Floats, temperatures: Sequence[float] = (1.0,)) -> Iterator[Floats]:
    """The posteriors times some number for each row, at each temperature. The priors are (K, 1) or (K, n).

    `scores` is overwritten, and so is each result by the next.
    """
    if np.count_nonzero(priors) < priors.size:
        np.copyto(scores, -np.inf, where=priors == 0)
    scores -= _over_classes(np.maximum, scores)
    out = np.empty_like(scores) if len(temperatures) > 1 else scores
    for temperature in temperatures:
        np.exp(scores if temperature == 1 else np.multiply(scores, 1 / temperature, out=out), out=out)
        out *= priors
        yield out


def posteriors(scores: Floats, priors: Floats) -> Floats:
    """Classes that tie for the lead get the very same posterior, so that rounding decides nothing later."""
    (found,) = odds(scores, priors[:, None])
    top = _over_classes(np.maximum, found)
    leading = found >= top * (1 - TIE)
    if np.count_nonzero(leading) > top.size:
        np.copyto(found, top, where=leading)
    found /= _over_classes(np.add, found)
    return found


def _over_classes(operation: np.ufunc, values: Floats) -> Any:
    """(..., 1, n), or for a lone row a scalar, which NumPy applies in half the time."""
    lone = values.size == values.shape[-2]
    return operation.reduce(values, None) if lone else operation.reduce(values, -2, keepdims=True)


def log_sum_exp(logs: Floats) -> Floats:
    """Over the axis of classes, which it drops."""
    top = np.maximum(logs.max(axis=-2, keepdims=True), -LARGEST_DOUBLE)
    return np.asarray(np.log(np.exp(logs - top).sum(axis=-2)) + top[..., 0, :])


def log_posteriors(scores: Floats, priors: Floats) -> Floats:
    """They keep their digits where a posterior rounds to zero."""
    logs = scores + np.log(priors)[:, None]
    logs -= logs.max(axis=0)
    return np.maximum(logs - log_sum_exp(logs), -LARGEST_DOUBLE)


def likeliest(odds: Floats) -> Ints:
    """(..., n) the first class of those that lead."""
    n_classes = odds.shape[-2]
    leading = odds >= odds.max(axis=-2, keepdims=True) * (1 - TIE)
    if odds.size < _SHORT:
        return np.asarray(leading.argmax(axis=-2))
    # The same, but argmax is slow down a short axis of a long array.
    countdown = np.arange(n_classes - 1, -1, -1, dtype=np.min_scalar_type(n_classes))[:, None]
    return np.asarray(n_classes - 1 - (leading * countdown).max(axis=-2), np.intp)


def of_truth(values: NDArray[Any], truth: Ints) -> NDArray[Any]:
    """(..., n) each row's value at its own class, or 0 where that is -1, a class that the model lacks."""
    n = len(truth)
    picked = values.reshape(*values.shape[:-2], values.shape[-2] * n).take(truth * n + np.arange(n), axis=-1)
    return picked if truth.min(initial=0) >= 0 else np.where(truth >= 0, picked, 0)


def log_loss(odds: Floats, truth: Ints) -> Floats:
    right = of_truth(odds, truth)
    right /= odds.sum(axis=-2)
    return np.asarray(0 - np.log(np.maximum(right, LEAST_POSTERIOR, out=right), out=right))


def brier(odds: Floats, truth: Ints) -> Floats:
    shares = odds / odds.sum(axis=-2, keepdims=True)
    return np.asarray(np.maximum((shares * shares).sum(axis=-2) - 2 * of_truth(shares, truth) + 1, 0))


def error_rate(odds: Floats, truth: Ints) -> Floats:
    return np.where(np.isnan(odds[..., 0, :]), np.nan, likeliest(odds) != truth)


LOSSES: dict[str, Callable[[Floats, Ints], Floats]] = {
    "log_loss": log_loss,
    "error_rate": error_rate,
    "brier": brier,
}


@dataclass(frozen=True)
class Decision:
    """How posteriors become labels."""

    priors: Floats | None = None  # (K,) in place of the model's
    loss_matrix: Floats | None = None  # (true class, decision)
    reject_below: float | None = None

    def priors_for(self, model: Classifier) -> Floats:
        return model.priors if self.priors is None else self.priors

    def risks(self, posteriors: Floats) -> Floats | None:
        return None if self.loss_matrix is None else self.loss_matrix.T @ posteriors

    def __call__(self, posteriors: Floats) -> Ints:
        """(n,) classes, or REJECTED. Classes that tie have equal posteriors, and the first of them wins."""
        decided: Ints
        if (risks := self.risks(posteriors)) is not None:
            decided = risks.argmin(axis=0)
        else:
            decided = posteriors.argmax(axis=0) if posteriors.size < _SHORT else likeliest(posteriors)
        if self.reject_below is not None:
            decided[posteriors.max(axis=0) < self.reject_below] = REJECTED
        return decided
