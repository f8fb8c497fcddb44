"""Short ways to fit and query a classifier without a server."""

import numpy as np

from parafit.core.rows import Block, Rows
from parafit.limits import Limits
from parafit.modelling.families.gaussian import Gaussian
from parafit.schemas.gaussian import GaussianSearch, GaussianSpec
from parafit.schemas.predictions import PredictOptions
from tests.searches import validate

SIX = ["full", "diagonal", "spherical", "shared_full", "shared_diagonal", "shared_spherical"]
TIED = ["VEI", "EVI", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV"]
LIMITS = Limits()
B = np.array([1.0, 2, 3, 5, 7, 9]), "aaabbb"
EVERYTHING = ["log_posteriors", "discriminants", "mahalanobis", "tail_probabilities"]


def matrix(x):
    x = np.asarray(x, float)
    return x[:, None] if x.ndim == 1 else x


def rows_of(x, y, weights=None):
    classes, codes = np.unique(list(y), return_inverse=True)
    weights = None if weights is None else np.asarray(weights, float)
    return Rows.of(Block(matrix(x), codes, weights), classes.tolist())


def fit(x, y, weights=None, **spec):
    return Gaussian.fit(GaussianSpec(kind="gaussian", **spec), rows_of(x, y, weights), LIMITS)


def predict(model, x, **options):
    return model.scorer(PredictOptions(**options))(matrix(x)).outputs


def posteriors(model, x, **options):
    return predict(model, x, **options)["posteriors"]


def covariances(model):
    return np.array(model.parameters(["covariances"], LIMITS).covariances)


def validated(rows, folds, metric="log_loss", limits=LIMITS, n_kept=1000, **search):
    trainers = Gaussian.trainers(GaussianSearch(kind="gaussian", **search), rows, metric, limits, named=True)
    return validate(trainers, rows, folds, metric, n_kept)


def codes(model):
    return {note.code for note in model.notes}


def blobs(seed=0, n=60, d=3, n_classes=3):
    """Overlapping classes with covariances of their own."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) % n_classes)
    shapes = np.eye(d) + 0.4 * rng.normal(size=(n_classes, d, d))
    return np.vecmat(rng.normal(size=(n, d)), shapes[y]) + rng.normal(size=(n_classes, d))[y], y


def awkward(name):
    """Small data sets, each degenerate in its own way."""
    x, y = blobs(3, n=24)
    first = np.arange(len(x)) == 0
    columns = {
        "constant": np.full(len(x), 0.1),
        "collinear": 2 * x[:, 0] - x[:, 1],
        "separating": (y == 0) * 0.3,
        "flat_in_one_class": np.where(y == 1, 0.7, x[:, 0] ** 2),
        "lone_value": first * 5.0,
        "outlier": np.where(first, 1e10, x[:, 1] ** 2),
    }
    if name in columns:
        return np.column_stack([x, columns[name]]), y
    return {
        "ordinary": (x, y),
        "offset": (x * [1e-6, 1, 1e6] + [0, 1e4, 0], y),
        "tiny_classes": (x, np.array([0, 1, 1, *[2] * 10, *[3] * 11])),
        "wide": blobs(4, n=12, d=15),
        "all_constant": (np.ones((12, 2)), np.arange(12) % 5 % 2),
    }[name]


AWKWARD = [
    "ordinary",
    "constant",
    "collinear",
    "separating",
    "flat_in_one_class",
    "lone_value",
    "outlier",
    "offset",
    "tiny_classes",
    "wide",
    "all_constant",
]
