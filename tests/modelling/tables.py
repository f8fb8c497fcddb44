"""A small table with every kind of column, and specs that use every option between them."""

import numpy as np
import pandas as pd


def mixed(n=240, seed=0, gaps=True):
    """`y` is a positive amount and `label` one of three classes. Both depend on every feature."""
    rng = np.random.default_rng(seed)
    a, b, flag = rng.normal(size=n), rng.lognormal(1, 0.5, n), rng.integers(0, 2, n)
    colour, size = rng.choice(4, n, p=[0.4, 0.3, 0.2, 0.1]), rng.integers(0, 2, n)
    signal = a + 0.4 * a * a + 0.3 * b + np.array([0, 1, -1, 2])[colour] * (1 + 0.3 * a) + size - flag
    noisy = signal + rng.normal(size=n)
    frame = pd.DataFrame(
        {
            "a": a,
            "b": b,
            "flag": flag,
            "colour": np.array(["red", "green", "blue", "white"])[colour],
            "size": np.array(["small", "large"])[size],
            "y": np.exp(noisy / 5),
            "label": np.array(["low", "middle", "top"])[np.digitize(noisy, [1, 2.8])],
            "w": rng.uniform(0.3, 3, n),
        }
    )
    for name in ("b", "size") * gaps:
        frame[name] = frame[name].mask(rng.random(n) < 0.15)
    return frame


FEATURES = ["a", "b", "flag", "colour", "size"]


def data_for(spec, frame, weighted=True):
    kind = spec["members"][0]["spec"]["kind"] if spec["kind"] == "average" else spec["kind"]
    return {
        "dataset": frame,
        "target": "label" if kind == "gaussian" else "y",
        "features": FEATURES,
        "weight_column": "w" if weighted else None,
    }


def gaussian(**spec):
    return {"kind": "gaussian", "missing": "fill", **spec}


def polynomial(order, **spec):
    return {"kind": "polynomial", "order": order, "missing": "fill", **spec}


def average(*specs):
    return {"kind": "average", "members": [{"weight": k + 1, "spec": spec} for k, spec in enumerate(specs)]}


# These learn nothing before their summaries, so that an update equals a refit.
SUMMARISED = {
    "lda": gaussian(),
    "dropping": gaussian(missing="drop", covariance="full", pooling=0.3),
    "qda": gaussian(covariance="full", shrinkage=0.1, tails=5, temperature=2, ridge=0.01),
    "naive": gaussian(covariance="diagonal"),
    "spheres": gaussian(covariance="shared_spherical", standardize=True, estimator="unbiased"),
    "map": gaussian(covariance="VEV", estimator="map", equal_priors=True),
    "plane": polynomial(1),
    "quadratic": polynomial(2),
    "no intercept": polynomial(2, intercept=False),
    "ridged": polynomial(3, ridge=0.01, interaction_order=2, extrapolation="linear"),
    "own orders": polynomial(2, orders=[{"feature": "a", "order": 4}, {"feature": "flag", "order": 0}]),
    "log": polynomial(2, target_transform="log", interaction_order=1, extrapolation="linear"),
    "root": polynomial(1, target_transform="sqrt", missing="drop", ridge=0.001),
}
LEARNED = {
    "powers": gaussian(transform=True, covariance="full", binary_as_category=True),
    "few levels": gaussian(max_levels=2, covariance="diagonal", binary_as_category=True),
    "screened": gaussian(max_features=2),
    "projected": gaussian(projection=2, transform=True),
    "terms": gaussian(order=3, ranks=True, interaction_order=2, max_interactions=8, ridge=0.02),
    "mixture": gaussian(components=2, covariance="full", shrinkage=0.2, binary_as_category=True, em_steps=4),
    "boxes": gaussian(components=3, seeding="splits", em_steps=0, order=2, ranks=True),
    "graded": polynomial(3, ridge=1e-3, penalty="graded", max_interactions=10, transform=True),
    "ranked": polynomial(2, ridge=1e-3, ranks=True, max_levels=2, binary_as_category=True),
    "narrowed": polynomial(2, max_features=4, projection=2),
    "varying": polynomial(1, noise="varying"),
}
FROZEN = {"robust": gaussian(estimator="robust", binary_as_category=True)}
SINGLE = SUMMARISED | LEARNED | FROZEN
AVERAGES = {
    "classifiers": average(SUMMARISED["lda"], SUMMARISED["naive"]),
    "curves": average(SUMMARISED["plane"], SUMMARISED["log"]),
}
SPECS = SINGLE | AVERAGES | {"predictive": gaussian(estimator="predictive", covariance="full")}
