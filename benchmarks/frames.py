"""The estimators on data frames with text and gaps, beside scikit-learn's pipelines and CatBoost."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.linear_model import LinearRegression
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PowerTransformer

from benchmarks import peers, samples
from benchmarks.real_tables import Table, encoder, for_peers, peer
from benchmarks.running import RUN
from benchmarks.timing import Job, measure
from parafit.estimators import (
    GaussianClassifier,
    GaussianClassifierCV,
    PolynomialRegressor,
    PolynomialRegressorCV,
)

SCORED_ROWS = 100_000


def different_models(answer):
    assert np.isfinite(answer).all()


def answers(model, x):
    return model.predict_proba(x) if hasattr(model, "predict_proba") else model.predict(x)


def fit_and_score_two(model, x, y):
    return answers(model.fit(x, y), x[:2])


def fit_and_score(name, ours, theirs, x, y, read):
    fit, peers_fit = (partial(fit_and_score_two, model, x, y) for model in (ours, theirs))
    yield Job(f"fit {name}; {samples.shape(x)}", fit, {"scikit-learn": peers_fit}, read=read)
    if RUN.wants(scoring := f"score {name}; {samples.shape(x)}"):
        score, peers_score = (partial(answers, model.fit(x, y), x) for model in (ours, theirs))
        yield Job(scoring, score, {"scikit-learn": peers_score}, read=read)


class Mixtures:
    """A GaussianMixture for each class."""

    def fit(self, x, y):
        self.log_priors = np.log(np.bincount(y) / len(y))
        self.mixtures = [GaussianMixture(3, random_state=0).fit(x[y == k]) for k in range(y.max() + 1)]
        return self

    def predict_proba(self, x):
        return softmax(np.transpose([m.score_samples(x) for m in self.mixtures]) + self.log_priors, axis=1)


def features(seed):
    """Only the plane is the same model on both sides: the others shrink, start or transform differently."""
    x, y = samples.classes(100_000, 16, 4, seed)
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(np.where(rng.random(x.shape) < 0.02, np.nan, x)).add_prefix("x")
    for n_levels in (3, 8, 20):
        frame[f"kind{n_levels}"] = np.char.add("level ", rng.integers(n_levels, size=len(x)).astype(str))
    ours, theirs = (
        PolynomialRegressor(missing="fill"),
        make_pipeline(encoder(drop="first"), LinearRegression()),
    )
    yield from fit_and_score("a plane with text and gaps", ours, theirs, frame, x.sum(axis=1) + y, np.asarray)
    ours, theirs = GaussianClassifier(missing="fill"), make_pipeline(encoder(), peers.FASTEST["LDA"]())
    yield from fit_and_score("LDA with text and gaps", ours, theirs, frame, y, different_models)
    ours = GaussianClassifier(covariance="full", power_transform=True)
    theirs = make_pipeline(PowerTransformer(), peers.FASTEST["QDA"]())
    yield from fit_and_score("QDA after Yeo-Johnson", ours, theirs, x, y, different_models)
    ours = GaussianClassifier(covariance="full", components=3)
    yield from fit_and_score("mixtures of 3", ours, Mixtures(), x, y, different_models)


def beside_catboost(seed):
    """The default search with the rule `average`, against one default fit; then both models on many rows."""
    for name in filter(RUN.wants, ["modeldata::credit_data", "ggplot2::diamonds"]):
        table = Table(name, RUN.rows(SCORED_ROWS))
        x, y = table.x, table.y
        ours = (GaussianClassifierCV if table.classifies else PolynomialRegressorCV)(rule="average")
        theirs, new = peer("CatBoost", table), x.sample(RUN.rows(SCORED_ROWS), replace=True, random_state=0)
        for job, our_call, their_call, target in [
            (
                f"the default search and its average, `{name}`; {samples.shape(x)}",
                partial(fit_and_score_two, ours, x, y),
                partial(fit_and_score_two, theirs, for_peers(x), y),
                4,
            ),
            (
                f"score with that average, `{name}`; {samples.shape(new)}",
                partial(answers, ours, new),
                partial(answers, theirs, for_peers(new)),
                1,
            ),
        ]:
            yield measure(Job(job, our_call, {"CatBoost": their_call}, target, 0, False, different_models))
