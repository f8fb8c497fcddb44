"""Several polynomials trained on one summary, and scored on another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from parafit.core.analysis.learning import Assessment
from parafit.core.features.basis import Basis
from parafit.core.polynomial.bagging import bag
from parafit.core.polynomial.model import Spec, estimate
from parafit.core.polynomial.solve import Problem, check_target, solve
from parafit.core.polynomial.summary import Summary, merge, summarise
from parafit.core.rows import Block, Rows
from parafit.core.types import Floats


@dataclass(frozen=True)
class Fits:
    """Polynomials that share a basis: offset + coefficients · terms."""

    basis: Basis
    offset: float
    coefficients: Floats  # (..., P)

    def residuals(self, test: Summary) -> Floats:
        """(..., m) vectors whose squared length is the mean squared error on the summarised rows."""
        (change,) = self.basis.in_terms_of(test.basis)
        # A term that overflows must not spoil the lower orders, whose coefficient for it is zero.
        fitted = self.coefficients @ np.nan_to_num(change).T @ test.factor[:, :-1].T
        return np.asarray(fitted - test.target(self.offset))

    def at(self, x: Floats) -> Floats:
        """(..., n) the curves at the rows (n, d)."""
        return self.coefficients @ np.nan_to_num(self.basis.evaluate(x)) + self.offset


@dataclass(frozen=True)
class PolynomialLearner:
    """C specs that agree on `intercept`. One factor at the highest order serves them all."""

    specs: Sequence[Spec]

    def summarise(self, block: Block) -> Summary:
        return summarise(block.x, block.y, block.weights, max(spec.order for spec in self.specs))

    def merge(self, summaries: Sequence[Summary]) -> Summary:
        return merge(*summaries)

    def train(
        self, summary: Summary, rows: Callable[[], Block], draw: int = 0
    ) -> tuple[Fits, dict[int, str]]:
        """(C, P) coefficients, and why some specs had to settle for a lower order.

        Only bagging needs the rows. Each `draw` gives it other bootstrap samples.
        """
        check_target(summary)
        problem = Problem.of(summary, self.specs[0].intercept)
        solutions = {ridge: solve(problem, ridge) for ridge in {spec.ridge for spec in self.specs}}
        coefficients = np.stack([solutions[spec.ridge].coefficients[:, spec.order] for spec in self.specs])
        obstacles = {}
        held = Rows.of(rows()) if any(spec.bagging for spec in self.specs) else None
        for c, spec in enumerate(self.specs):
            if obstacle := solutions[spec.ridge].obstacle(spec.order):
                obstacles[c] = obstacle
            elif held and spec.bagging:
                reseeded = replace(spec, seed=spec.seed + draw)
                model = bag(estimate(summary, reseeded, held.features), held)
                coefficients[c] = 0
                coefficients[c, model.kept] = model.coefficients
        return Fits(problem.basis, problem.offset, coefficients), obstacles

    def assessor(self, held: Block) -> Callable[[Summary, Sequence[Block]], Assessment]:
        test = self.summarise(held)

        def assess(summary: Summary, training: Sequence[Block]) -> Assessment:
            with np.errstate(over="ignore", invalid="ignore"):
                fits, obstacles = self.train(summary, lambda: Block.join(training))
                seen, unseen = fits.residuals(summary), fits.residuals(test)
                return Assessment(np.vecdot(seen, seen), np.vecdot(unseen, unseen), obstacles)

        return assess
