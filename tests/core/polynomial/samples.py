"""Rows for the polynomial tests."""

from dataclasses import replace

import numpy as np

from parafit.core.features.terms import Degrees, terms_of
from parafit.core.rows import Block, Rows
from parafit.core.selection.folds import Folds


def sample(n=60, d=1, weighted=False, seed=0):
    """x, y and weights of a noisy curve."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 3, (n, d))
    y = np.sin(1.5 * x).sum(axis=1) + x[:, 0] * x[:, -1] + rng.normal(0, 0.3, n)
    return x, y, rng.uniform(0.2, 5, n) if weighted else np.ones(n)


def rows_of(x, y, weights=None, part_size=None):
    """Weights that are all 1 count as none."""
    y = np.asarray(y, dtype=float).ravel()
    x = np.asarray(x, dtype=float).reshape(len(y), -1)
    weights = (
        None if weights is None or (np.asarray(weights) == 1).all() else np.asarray(weights, dtype=float)
    )
    block = Block(x, y, weights, positions=np.arange(len(y)))
    rows = Rows.of(block)
    if part_size is None:
        return rows
    starts = range(0, len(y), part_size)
    parts = [replace(block.take(slice(at, at + part_size)), part=i) for i, at in enumerate(starts)]
    return replace(rows, load=parts.__getitem__, counts=np.array([[len(part)] for part in parts]))


def folds_of(cells, n_folds, forward=False):
    return Folds(n_folds, lambda block: cells[block.positions], forward)


def terms(order, d):
    return terms_of(Degrees(order), d)
