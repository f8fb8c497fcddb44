"""Seeded data for the benchmarks."""

import numpy as np

from benchmarks.running import RUN


def classes(n, d, k, seed=0):
    """Overlapping classes with correlated features and different spreads."""
    rng, n = np.random.default_rng(seed), max(RUN.rows(n), min(n, 4 * d * k))
    y = rng.permutation(np.arange(n) % k)
    mixing = np.eye(d) + rng.normal(size=(d, d)) * 0.5 / np.sqrt(d)
    x = rng.normal(size=(n, d)) @ mixing
    x *= rng.uniform(0.8, 1.25, (k, d))[y]
    x += (rng.normal(size=(k, d)) * 2 / np.sqrt(d))[y]
    return x, y


def curve(n, seed=0):
    rng, n = np.random.default_rng(seed), RUN.rows(n)
    x = rng.uniform(0, 5, (n, 1))
    return x, 2 * np.sin(1.5 * x[:, 0]) + rng.normal(size=n)


def fresh_shape(seed):
    """Rows, features and classes that no code was tuned to."""
    rng = np.random.default_rng(seed)
    return int(10 ** rng.uniform(4, 5)), int(rng.integers(3, 60)), int(rng.integers(2, 25))


def shape(x, k=None):
    return f"{len(x):,} × {x.shape[1]:,}" + (f", {k} classes" if k else "")
