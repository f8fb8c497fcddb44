"""One step of iterative refinement, for the digits that conversion to plain coefficients cancels."""

from dataclasses import replace

import numpy as np

from parafit.core.linalg.double_double import Wide
from parafit.core.polynomial.model import Regression
from parafit.core.rows import Block
from parafit.core.types import Floats

MOST_ROWS = 10_000
# Rows × terms. Each costs about a hundred operations.
MOST_CELLS = 1 << 18


def is_cheap(model: Regression) -> bool:
    n_rows = model.summary.n_rows
    return len(model.basis.low) > 0 and n_rows <= MOST_ROWS and n_rows * len(model.basis.terms) <= MOST_CELLS


def refine(model: Regression, block: Block) -> Regression:
    """A Newton step on all the rows of a fit without ridge, with residual and gradient in 32 digits."""
    design = _design(model, model.design.variables(block.x))
    fitted = (design * Wide.of(model.coefficients[:, None])).sum(axis=0)
    residuals = Wide.sum_of(model.design.target(block.y), -model.offset) - fitted
    if block.weights is None:
        weights, weighted = np.ones(len(block)), residuals
    else:
        # Scaling by a power of two is exact.
        weights = np.ldexp(block.weights, -np.frexp(block.weights.max())[1])
        weighted = residuals * Wide.of(weights)
    total = weights.sum()
    gradient = (design * weighted).sum(axis=1).high / total
    step = model.inverse @ (gradient @ model.inverse)

    coefficients = Wide.sum_of(model.coefficients, step)
    remaining = residuals.high - step @ design.high
    mse = float((weights / total) @ remaining**2)
    return replace(model, coefficients=coefficients.high, corrections=coefficients.low, mse=mse)


def _design(model: Regression, x: Floats) -> Wide:
    """(K, n) `model.terms_at`, in 32 digits."""
    basis = model.basis
    variables, powers = basis.terms.variables[model.kept], basis.terms.powers[model.kept]
    chebyshev = Wide.of(np.ones((basis.terms.order + 1, *x.T.shape)))
    if basis.terms.order:
        half = np.where(basis.half > 0, basis.half, 1.0)  # no kept term has a constant variable
        chebyshev[1] = Wide.sum_of(x.T, -basis.low[:, None]) / half[:, None] - chebyshev[0]
    known = 1
    while known < basis.terms.order:
        # T_{k+i} = 2 T_k T_i - T_{k-i} doubles the degree in one step.
        new = min(known, basis.terms.order - known)
        mirrored = chebyshev[known - new : known][::-1]
        chebyshev[known + 1 : known + new + 1] = (
            chebyshev[known].doubled() * chebyshev[1 : new + 1] - mirrored
        )
        known += new

    first = variables[:, 0]
    if basis.intercept:
        design = chebyshev[powers[:, 0], first]
    else:
        design = (Wide.of(x.T) / basis.reach[:, None])[first] * chebyshev[powers[:, 0] - 1, first]
    for slot in range(1, powers.shape[1]):
        design = design * chebyshev[powers[:, slot], variables[:, slot]]
    return design
