"""The core in process, from arrays to answers."""

from functools import partial

import numpy as np
from pydantic import TypeAdapter

from benchmarks import peers, samples
from benchmarks.timing import Job
from parafit.core.rows import Block, Rows
from parafit.core.selection import plans
from parafit.core.selection.ranking import rank
from parafit.limits import Limits
from parafit.schemas.models import Spec
from parafit.schemas.selection import Search
from parafit.modelling.families import FAMILIES
from parafit.server.operations.predictions import Predictor
from parafit.server.operations.stored_models import StoredModel

LIMITS, SPEC, SEARCH = Limits(), TypeAdapter(Spec), TypeAdapter(Search)


def rows_of(x, y):
    return Rows.of(Block(x, y), range(y.max() + 1) if y.dtype.kind == "i" else ())


def fit(x, y, **spec):
    return FAMILIES[spec["kind"]].fit(SPEC.validate_python(spec), rows_of(x, y), LIMITS)


def predict(fitted, x):
    return Predictor(StoredModel(None, fitted)).score_matrix(x, LIMITS).outputs


def folds_of(x, y, k):
    """Each row's fold in our own k-fold split, for the peers to use too."""
    rows = rows_of(x, y)
    return np.concatenate(list(rows.map(plans.k_fold(rows, k).repeats[0].assign)))


def select(x, y, search, make_plan=plans.k_fold):
    """All that /model-selection computes: held-out and training scores, criteria and the refit."""
    rows, family = rows_of(x, y), FAMILIES[search["kind"]]
    plan = make_plan(rows)
    contest = family.contest(SEARCH.validate_python(search), rows, family.metrics[0], plan.n_folds, LIMITS)
    ranking = rank(contest, rows, plan, "cv", None, 50)
    return ranking.columns["score"], family(contest.refit(rows, ranking.listed[ranking.best]))


def select_classifiers(n, d, k, seed=0, target=20):
    x, y = samples.classes(n, d, k, seed)
    return Job(
        f"select among 21 classifiers, 5 folds; {samples.shape(x, k)}",
        lambda: select(x, y, peers.CLASSIFIER_SEARCH)[0][0],
        peers.grid_searches(peers.search_classifiers, x, y, folds_of(x, y, 5)),
        target,
        tolerance=1e-4,
        read=lambda score: score if n > d else None,  # a singular covariance is repaired in different ways
    )


def select_orders(n):
    x, y = samples.curve(n)
    folds = folds_of(x, y, 10)
    name = f"select orders 0 to 12, 10 folds; {n:,} rows"

    def ours():
        return select(x, y, peers.POLYNOMIAL_SEARCH, partial(plans.k_fold, folds=10))[0]

    yield Job(name, ours, peers.grid_searches(peers.search_orders, x, y, folds), 150)
    yield Job(name, ours, {"a loop of Polynomial.fit": partial(peers.loop_over_orders, x, y, folds)}, 60)


def fit_classifier(model, x, y, target=2):
    def theirs(make):
        return make().fit(x, y).predict_proba(x[:2])

    return Job(
        f"fit {model}; {samples.shape(x, y.max() + 1)}",
        lambda: predict(fit(x, y, kind="gaussian", covariance=peers.COVARIANCES[model]), x[:2])["posteriors"],
        {name: partial(theirs, make) for name, make in peers.SOLVERS[model].items()},
        target,
    )


def posteriors(model, x, y, target=2):
    fitted = fit(x, y, kind="gaussian", covariance=peers.COVARIANCES[model])
    new = x + np.random.default_rng(0).normal(0, 0.1, x.shape)  # some fall outside the training range
    return Job(
        f"posteriors of {model}; {samples.shape(x, y.max() + 1)}",
        lambda: predict(fitted, new)["posteriors"],
        {name: partial(make().fit(x, y).predict_proba, new) for name, make in peers.SOLVERS[model].items()},
        target,
    )


def fit_polynomial(n, order, target=2):
    x, y = samples.curve(n)
    return Job(
        f"fit order {order}; {samples.shape(x)}",
        lambda: predict(fit(x, y, kind="polynomial", order=order), x[:2])["predictions"],
        {
            "numpy.polyfit": lambda: np.polyval(np.polyfit(x[:, 0], y, order), x[:2, 0]),
            "Polynomial.fit": lambda: np.polynomial.Polynomial.fit(x[:, 0], y, order)(x[:2, 0]),
        },
        target,
    )


def targets(seed):
    """The jobs with targets of their own."""
    yield select_classifiers(100_000, 32, 10)
    yield from select_orders(200_000)
    x, y = samples.classes(1_000_000, 32, 10)
    for model in peers.COVARIANCES:
        yield fit_classifier(model, x, y, 3)
    yield fit_polynomial(2_000_000, 10, 3)
    for model, target in zip(peers.COVARIANCES, (2, 3, 8), strict=True):
        yield posteriors(model, x[:300_000], y[:300_000], target)


def shapes(seed):
    """Small, wide, many-class and unforeseen inputs."""
    for n, d, k in [(150, 4, 3), (500, 1000, 2), (40_000, 16, 200), samples.fresh_shape(seed)]:
        x, y = samples.classes(n, d, k, seed)
        yield from wide(x, y) if n < d else narrow(x, y)
        yield select_classifiers(n, d, k, seed, target=2)
    yield fit_polynomial(150, 3)


def narrow(x, y):
    for model in peers.COVARIANCES:
        yield fit_classifier(model, x, y)
        yield posteriors(model, x, y)


def wide(x, y):
    """scikit-learn's full covariances need shrinkage here, and its target differs from ours."""
    theirs = peers.SOLVERS["LDA"]["scikit-learn, lsqr"](shrinkage=0.1)
    yield Job(
        f"fit shrunk LDA; {samples.shape(x, y.max() + 1)}",
        lambda: predict(fit(x, y, kind="gaussian", shrinkage=0.1), x[:2]),
        {"scikit-learn, lsqr": lambda: theirs.fit(x, y).predict_proba(x[:2])},
        read=lambda _: None,
    )
    yield fit_classifier("naive Bayes", x, y)
    yield posteriors("naive Bayes", x, y)
