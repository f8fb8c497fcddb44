"""All that least squares needs to know about some rows, in a form that merges."""

from dataclasses import dataclass, replace

import numpy as np

from parafit.core.features.basis import Basis
from parafit.core.features.encoder import Recoding
from parafit.core.features.terms import Terms
from parafit.core.linalg.triangle import EPSILON, cholesky, triangle
from parafit.core.rows import tall_runs
from parafit.core.types import Floats
from parafit.errors import InvalidInputError

# Squares of numbers up to this size, and sums of them, are still doubles.
LARGEST_SQUARABLE = 1e150
# Residuals below this share of the target's spread are rounding.
EXACT = 1e-12


@dataclass(frozen=True)
class Summary:
    """R, with RᵀR the weighted mean of vvᵀ over the rows, where v = [basis(x), y - offset]."""

    basis: Basis  # over these rows' own range
    offset: float  # near the mean of y, so that a large mean costs no digits
    factor: Floats  # (min(n, P + 1), P + 1) upper triangular
    n_rows: int
    weight: float  # the raw total
    highest: float = 0.0  # of y
    log_jacobian: float = 0.0  # the weighted mean of log dy/dt, where y is a transform of the target t

    def target(self, offset: float) -> Floats:
        """The factor's last column, had `offset` been taken from y instead."""
        return np.asarray(self.factor[:, -1] + (self.offset - offset) * self.factor[:, 0])

    def variation(self, intercept: bool = True) -> float:
        """The mean square of y about its mean, or without an intercept about zero."""
        column = self.factor[1:, -1] if intercept else self.target(0.0)
        return float(column @ column)

    def least_variance(self, intercept: bool = True) -> float:
        """The mean squared error that rounding alone can cause: in the fit, or in y itself."""
        rounding = EXACT * self.variation(intercept) ** 0.5 + EPSILON * abs(self.offset)
        return float(max(rounding**2, np.finfo(float).tiny))

    def within(self, terms: Terms) -> "Summary":
        """The summary of the same rows in some of the terms."""
        if len(terms) == len(self.basis.terms):
            return self
        columns = np.append(self.basis.terms.places_of(terms), -1)
        return replace(self, basis=replace(self.basis, terms=terms), factor=triangle(self.factor[:, columns]))

    def recoded(self, recoding: Recoding, terms: Terms, ranges: Floats) -> "Summary":
        """Of the same rows under a new encoder, which has these terms and ranges.

        Where the fill of x moves from a to b, T(x) × rest gains (T(b) - T(a)) × x's gap indicator × rest.
        """
        places, old = recoding.places.tolist(), self.basis
        low, high = ranges.copy()
        low[places], high[places] = old.low, old.high
        factor = np.zeros((max(len(self.factor), min(self.n_rows, len(terms) + 1)), len(terms) + 1))
        moved = [terms.index[tuple(sorted(places[j] for j in term))] for term in old.terms.monomials]
        factor[: len(self.factor), [*moved, -1]] = self.factor
        # The new fills must lie in the range first.
        wider = Basis(np.minimum(low, ranges[0]), np.maximum(high, ranges[1]), terms)
        (change,) = wider.in_terms_of(Basis(low, high, terms))
        factor[:, :-1] = factor[:, :-1] @ change
        for j, gap, *fills in zip(
            recoding.numbers, recoding.gaps, recoding.old_fills, recoding.new_fills, strict=True
        ):
            z = (np.array(fills) - wider.low[j]) / wider.divisor[j] - 1
            before, after = np.polynomial.chebyshev.chebvander(z, terms.order)
            for term, monomial in enumerate(terms.monomials):
                if power := monomial.count(j):
                    lacking = terms.index[tuple(sorted([gap, *(v for v in monomial if v != j)]))]
                    factor[:, term] += (after[power] - before[power]) * factor[:, lacking]
        return replace(self, basis=wider, factor=triangle(factor))


def summarise(
    x: Floats,
    y: Floats,
    weights: Floats | None,
    terms: Terms,
    ranges: Floats | None = None,
    rough: bool = False,
) -> Summary:
    """One pass over at least one row of variables (n, v). The basis spans them, and any `ranges` (2, v).

    A `rough` factor comes from inner products, several times sooner. It serves only under enough ridge.
    """
    x = np.asfortranarray(x)
    low, high = x.min(axis=0), x.max(axis=0)
    if ranges is not None:
        low, high = np.minimum(low, ranges[0]), np.maximum(high, ranges[1])
    basis, least, most = Basis(low, high, terms), float(y.min()), float(y.max())
    _check_magnitude("A feature", max(-low.min(initial=0), high.max(initial=0)))
    _check_magnitude("The target", max(-least, most))
    if weights is None:
        weight, mean = float(len(y)), float(y.sum()) / len(y)
    else:
        _check_magnitude("A weight", weights.max())
        weight = float(weights.sum())
        mean = float((weights / weight) @ y)
    offset = min(max(mean, least), most)  # exact for a constant target

    width = len(terms) + 1
    factor, products = np.empty((0, width)), np.zeros((width, width) if rough else 0)
    for rows in tall_runs(len(y), width):
        # The transpose of [R so far; this run], so that LAPACK gets its columns without a copy.
        stacked = np.empty((width, len(factor) + rows.stop - rows.start))
        stacked[:, : len(factor)] = factor.T
        run = stacked[:, len(factor) :]
        basis.evaluate(x[rows], out=run[:-1])
        np.subtract(y[rows], offset, out=run[-1])
        if weights is not None:
            run *= np.sqrt(weights[rows] / weight)
        if rough:
            products += run @ run.T
        else:
            factor = triangle(stacked.T)
    if rough:
        factor = cholesky(products)
        factor[:, -1] *= least < most  # the floor on its diagonal must not pass for a target's spread
    return Summary(basis, offset, factor / weight**0.5 if weights is None else factor, len(y), weight, most)


def _check_magnitude(what: str, largest: float) -> None:
    if largest > LARGEST_SQUARABLE:
        detail = f"{what} reaches {largest:.3g}, and the most is {LARGEST_SQUARABLE:g}. Use larger units."
        raise InvalidInputError("extreme_values", detail)


def merge(*summaries: Summary) -> Summary:
    """The summary of all their rows: change each to the basis of the joint range, stack, and factor again."""
    first, bases = summaries[0], [summary.basis for summary in summaries]
    lows, highs = np.array([b.low for b in bases]), np.array([b.high for b in bases])
    basis = Basis(lows.min(axis=0), highs.max(axis=0), first.basis.terms)
    weight = sum(summary.weight for summary in summaries)
    shares = [summary.weight / weight for summary in summaries]
    heaviest = max(summaries, key=lambda summary: summary.weight).offset
    offset = heaviest + sum(
        (each.offset - heaviest) * share for each, share in zip(summaries, shares, strict=True)
    )

    stacked = np.empty((sum(len(summary.factor) for summary in summaries), first.factor.shape[1]), order="F")
    alike = (lows == basis.low).all() and (highs == basis.high).all()
    changes = [None] * len(bases) if alike else basis.in_terms_of(*bases)
    at, log_jacobian = 0, 0.0
    for summary, share, change in zip(summaries, shares, changes, strict=True):
        rows = stacked[at : at + len(summary.factor)]
        rows[:, :-1] = summary.factor[:, :-1] if change is None else summary.factor[:, :-1] @ change
        rows[:, -1] = summary.target(offset)
        rows *= share**0.5
        at, log_jacobian = at + len(rows), log_jacobian + share * summary.log_jacobian
    n_rows, highest = sum(each.n_rows for each in summaries), max(each.highest for each in summaries)
    return Summary(basis, offset, triangle(stacked), n_rows, weight, highest, log_jacobian)
