"""What a classifier's terms say about the class. Their log scores are linear in them.

With correlations, the terms are Gaussian with one covariance for all classes, and the numbers are regressed
on them. Without, each category is multinomial in each class, as in naive Bayes. Either way a ridge keeps a
rare level from being trusted.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from parafit.core.gaussian.design import Design
from parafit.core.gaussian.spec import Spec
from parafit.core.gaussian.summary import Summary
from parafit.core.linalg.triangle import cholesky
from parafit.core.types import Floats

# The default ridge halves the effect of a level that has this many rows.
PRIOR_ROWS = 5.0
# Powers and products vary far less than a level does, and their graded penalties are higher.
_PRIOR_ROWS_FOR_TERMS = 0.1


@dataclass(frozen=True)
class TermScores:
    slopes: Floats  # (K, t)
    intercepts: Floats  # (K, 1)
    centre: Floats  # (t,) the mean of the terms
    regression: Floats | None = None  # (t, d) of the numbers on the terms

    def __call__(self, terms: Floats) -> Floats:
        """(K, n) for rows (n, t)."""
        return self.slopes @ terms.T + self.intercepts

    def residuals(self, numbers: Floats, terms: Floats) -> Floats:
        """The numbers, moved to where they would be if the terms were at their mean."""
        if self.regression is None:
            return numbers
        return numbers - (self.regression.T @ terms.T).T + self.centre @ self.regression


def ridge_of(spec: Spec, summary: Summary) -> float:
    rows = PRIOR_ROWS if spec.order == 1 else _PRIOR_ROWS_FOR_TERMS
    return rows / int(summary.counts.sum()) if spec.ridge is None else spec.ridge


def effective_terms(spec: Spec, design: Design, summary: Summary) -> tuple[float, int]:
    """The spec's terms, each counted for the share of its variance that is not ridge; and their number."""
    own = design.places_of_terms(spec)
    variances = (summary.squares[:, design.n_numbers :].sum(axis=0) / summary.weights.sum())[own]
    return float((variances / (variances + ridge_of(spec, summary) * design.penalties[own])).sum()), len(
        variances
    )


def score_terms(spec: Spec, design: Design, summary: Summary) -> TermScores | None:
    if not design.n_terms:
        return None
    d, shares = design.n_numbers, summary.weights / summary.weights.sum()
    means, ridge = summary.means[:, d:], ridge_of(spec, summary)
    centre = shares @ means
    if not len(summary.scatters):
        return _multinomial(design, means, centre, ridge)
    pooled = summary.scatters.sum(axis=0)[d:] / summary.weights.sum()
    factor = cholesky(pooled[:, d:], ridge * design.penalties)
    slopes = np.ascontiguousarray(lapack.dpotrs(factor, (means - centre).T)[0].T)
    intercepts = -np.vecdot(slopes, (means + centre) / 2)[:, None]
    regresses = design.basis is None and d
    regression = np.ascontiguousarray(lapack.dpotrs(factor, pooled[:, :d])[0]) if regresses else None
    return TermScores(slopes, intercepts, centre, regression)


def of_residuals(summary: Summary, d: int, terms: TermScores | None) -> Summary:
    """The summary of the numbers alone, less what the terms explain."""
    if terms is None:
        return summary
    numbers = summary.of_columns(np.arange(d))
    if terms.regression is None:
        return numbers
    change = np.vstack([np.eye(d), -terms.regression])
    scatters = change.T @ summary.scatters @ change
    squares = np.maximum(np.einsum("kii->ki", scatters), 0)
    if len(squares) < len(summary.weights):
        squares = squares * (summary.weights / summary.weights.sum())[:, None]
    means = terms.residuals(numbers.means, summary.means[:, d:])
    return replace(numbers, means=means, squares=squares, scatters=(scatters + scatters.mT) / 2)


def _multinomial(design: Design, means: Floats, centre: Floats, ridge: float) -> TermScores:
    """As if every level had `ridge` × N more rows, spread over the classes as all rows are.

    A gap, and the upper of two numbers, are each a yes or a no.
    """
    assert design.encoder is not None
    features, codes = design.encoder.indicators.T
    is_level = codes >= 0
    siblings = (features[:, None] == features) & is_level[:, None] & is_level
    totals = np.where(is_level, (means + ridge) @ siblings, 1 + 2 * ridge)
    chances = (np.clip(means, 0, 1) + ridge) / totals
    against = np.where(is_level, 0, np.log(np.maximum(1 - chances, ridge / totals)))
    return TermScores(np.log(chances) - against, against.sum(axis=1, keepdims=True), centre)
