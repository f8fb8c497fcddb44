"""The average of the fits to bootstrap samples (Breiman 1996), which is again a polynomial."""

from dataclasses import replace
from functools import partial

import numpy as np

from parafit.core.polynomial.model import Regression
from parafit.core.rows import Block, Rows
from parafit.core.types import Floats, Ints

# Numbers in the stack of all samples' copies of one run of rows.
_STACK_CELLS = 1 << 20
# A direction with a smaller singular value, relative to the largest, is one that a sample says nothing about.
_UNDETERMINED = 1e-10


def bag(model: Regression, rows: Rows) -> Regression:
    """`model` is the fit to all the rows. Each sample draws N of them with replacement, with their weights.

    A sample is fitted as a step from that fit, in coordinates in which all rows are orthonormal. Where it
    has too few distinct rows to fix every coefficient, it takes the shortest step.
    """
    spec, sizes = model.spec, rows.counts.sum(axis=1)
    draws = np.random.default_rng(spec.seed).multinomial(rows.n_rows, sizes / rows.n_rows, size=spec.bagging)
    factors, weights = rows.reduce(partial(_summarise_samples, model, draws), _merge)
    factors /= np.sqrt(np.maximum(weights, np.finfo(float).tiny))[:, None, None]
    if spec.ridge:
        roots = np.sqrt(spec.ridge * model.design.penalties[model.kept])
        penalty = roots[:, None] * np.column_stack([model.inverse, -model.coefficients])
        factors = np.concatenate([factors, np.broadcast_to(penalty, (spec.bagging, *penalty.shape))], axis=1)
    steps = np.linalg.pinv(factors[:, :, :-1], rcond=_UNDETERMINED) @ factors[:, :, -1:]
    coefficients = model.coefficients + model.inverse @ steps.mean(axis=0)[:, 0]

    factor = model.design.problem(model.summary).factor
    residuals = factor[:, model.kept] @ coefficients - factor[:, -1]
    return replace(model, coefficients=coefficients, mse=float(residuals @ residuals))


def _summarise_samples(model: Regression, draws: Ints, block: Block) -> tuple[Floats, Floats]:
    """For B samples, (B, m, K + 1) the factors of [whitened terms | residual], and (B,) their weights.

    `draws` (B, parts) says how many rows each sample takes from each part.
    """
    generator = np.random.default_rng([model.spec.seed, block.part + 1])
    left = draws[:, block.part]
    width = len(model.kept) + 1
    size = max(_STACK_CELLS // (len(left) * width), width)
    summary = np.empty((len(left), 0, width)), np.zeros(len(left))
    for at in range(0, len(block), size):
        run = block.take(slice(at, at + size))
        taken = generator.binomial(left, len(run) / (len(block) - at))
        left = left - taken
        weights = generator.multinomial(taken, np.full(len(run), 1 / len(run))).astype(float)
        if run.weights is not None:
            weights *= run.weights / model.summary.weight
        terms = model.terms_at(run.x).T
        residuals = model.design.target(run.y) - model.offset - terms @ model.coefficients
        columns = np.column_stack([terms @ model.inverse, residuals])
        summary = _merge(summary, (np.sqrt(weights)[:, :, None] * columns, weights.sum(axis=1)))
    return summary


def _merge(a: tuple[Floats, Floats], b: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    return np.asarray(np.linalg.qr(np.concatenate([a[0], b[0]], axis=1), mode="r")), a[1] + b[1]
