"""Least squares on many bootstrap samples at once, each fitted as a step from the fit to all the rows."""

import numpy as np

from parafit.core.polynomial.model import Regression
from parafit.core.rows import Block
from parafit.core.types import Bools, Floats

# Of the terms' products, which are the identity for all rows. Above it, normal equations lose few digits.
_LEAST_EIGENVALUE = 1e-3


class Reweighting:
    """Without ridge, for whitened terms u and residuals r, a step s solves Σ w uuᵀ s = Σ w ur."""

    def __init__(self, model: Regression, training: Block, x: Floats) -> None:
        """The curves are wanted at the rows `x`."""
        whitened, self._at_x = model.whitened(training.x), model.whitened(x)
        residuals = training.y - model.offset - model.coefficients @ model.terms_at(training.x)
        weighted = whitened * (training.weights_or_ones / model.summary.weight)
        self._products = (weighted[:, None] * np.vstack([whitened, residuals])).reshape(-1, len(training))

    def __call__(self, counts: Floats) -> tuple[Floats, Bools]:
        """For S samples' counts (S, n): how far the curve moves (S, len(x)), and (S,) whether that holds.

        It does not for a sample that leaves some term ill determined.
        """
        size = len(self._at_x)
        sums = (counts @ self._products.T).reshape(len(counts), size, size + 1)
        sound = np.linalg.eigvalsh(sums[:, :, :-1])[:, 0] > _LEAST_EIGENVALUE
        steps = np.zeros((len(counts), size))
        steps[sound] = np.linalg.solve(sums[sound, :, :-1], sums[sound, :, -1:])[:, :, 0]
        return steps @ self._at_x, sound
