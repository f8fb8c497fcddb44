"""Held-out losses of every candidate, in a form that merges."""

from dataclasses import dataclass

import numpy as np

from parafit.core.types import Floats

# Leave-one-out has a fold per row. Past this many, only the totals are kept.
MOST_ROWS_KEPT = 1000


@dataclass(frozen=True)
class Losses:
    """Totals over some held-out rows with weights w and losses l, for C candidates.

    A candidate that could not be fitted has NaN.
    """

    n_rows: int
    weight: float  # Σ w
    total: Floats  # (C,) Σ w l
    # What the standard error over rows needs. Fold totals alone serve when there are several folds.
    moments: Floats | None = None  # (3, C) Σ w², Σ w² l, Σ w² l²
    by_row: Floats | None = None  # (C, n)

    @staticmethod
    def of_rows(losses: Floats, weights: Floats | None) -> "Losses":
        """From each row's loss, (C, n)."""
        n = losses.shape[1]
        w = np.ones(n) if weights is None else weights
        squared = w * w
        with np.errstate(over="ignore", invalid="ignore"):
            second = (losses * losses) @ squared
            moments = np.stack([np.full(len(losses), squared.sum()), losses @ squared, second])
            return Losses(n, float(w.sum()), losses @ w, moments, losses if n <= MOST_ROWS_KEPT else None)

    @staticmethod
    @np.errstate(all="ignore")
    def of_errors(errors: Floats, squared: bool, weights: Floats, by_row: bool) -> "Losses":
        """From each row's error, (C, n). Unless `by_row`, only the totals are kept."""
        losses = errors * errors if squared else errors
        return (
            Losses.of_rows(losses, weights)
            if by_row
            else Losses(len(weights), float(weights.sum()), losses @ weights)
        )

    def merge(self, other: "Losses") -> "Losses":
        n = self.n_rows + other.n_rows
        moments = by_row = None
        if self.by_row is not None and other.by_row is not None and n <= MOST_ROWS_KEPT:
            by_row = np.hstack([self.by_row, other.by_row])
        with np.errstate(over="ignore"):
            if self.moments is not None and other.moments is not None:
                moments = self.moments + other.moments
            return Losses(n, self.weight + other.weight, self.total + other.total, moments, by_row)

    @property
    def mean(self) -> Floats:
        return self.total / self.weight

    @property
    def standard_error(self) -> Floats:
        """Of the weighted mean m over rows: sqrt(n/(n-1) Σ w² (l - m)²) / Σ w."""
        if self.moments is None or self.n_rows < 2:
            return np.full(len(self.total), np.nan)
        zeroth, first, second = self.moments
        with np.errstate(over="ignore", invalid="ignore"):
            spread = np.maximum(second - 2 * self.mean * first + self.mean**2 * zeroth, 0)
            return np.asarray(np.sqrt(spread * self.n_rows / (self.n_rows - 1)) / self.weight)
