"""The estimators in process, from arrays to answers. Both sides get the same arrays of rows and labels."""

from functools import partial

import numpy as np

from benchmarks import peers, samples
from benchmarks.timing import Job
from parafit.core.rows import Block, Rows
from parafit.core.selection import plans
from parafit.estimators import (
    GaussianClassifier,
    GaussianClassifierCV,
    PolynomialRegressor,
    PolynomialRegressorCV,
)


def folds_of(x, y, k):
    """Each row's fold in our own k-fold split, for the peers to use too."""
    rows = Rows.of(Block(x, y), range(y.max() + 1) if y.dtype.kind == "i" else ())
    return np.concatenate(list(rows.map(plans.k_fold(rows, k).repeats[0].assign)))


def scores(search, x, y):
    """All that /model-selection computes: the scores, criteria, estimate and importances, and the refit."""
    return [candidate.score for candidate in search.fit(x, y).selection_.candidates]


def select_classifiers(n, d, k, seed=0, target=25):
    x, y = samples.classes(n, d, k, seed)
    search = GaussianClassifierCV(covariances=list(peers.COVARIANCES.values()), shrinkage=peers.SHRINKAGE)
    return Job(
        f"select among 21 classifiers, 5 folds; {samples.shape(x, k)}",
        partial(scores, search, x, y),
        peers.grid_searches(peers.search_classifiers, x, y, folds_of(x, y, 5)),
        target,
        tolerance=1e-4,
        read=partial(peers.same_classifiers, x, k),
    )


def select_orders(n):
    x, y = samples.curve(n)
    folds = folds_of(x, y, 10)
    ours = partial(scores, PolynomialRegressorCV(orders=peers.ORDERS, validation={"folds": 10}), x, y)
    name = f"select orders 0 to 12, 10 folds; {len(x):,} rows"
    yield Job(name, ours, peers.grid_searches(peers.search_orders, x, y, folds), 150)
    loop = {"a loop of Polynomial.fit": partial(peers.loop_over_orders, x, y, folds)}
    yield Job(f"{name}, beside NumPy", ours, loop, 60)


def fit_and_score_two(make, x, y):
    return make().fit(x, y).predict_proba(x[:2])


def classifier(model):
    return GaussianClassifier(covariance=peers.COVARIANCES[model])


def fit_classifier(model, x, y, target=2):
    return Job(
        f"fit {model}; {samples.shape(x, y.max() + 1)}",
        partial(fit_and_score_two, partial(classifier, model), x, y),
        {name: partial(fit_and_score_two, make, x, y) for name, make in peers.SOLVERS[model].items()},
        target,
    )


def posteriors(model, x, y, target=2, over_onnx=2):
    new = x + np.random.default_rng(0).normal(0, 0.1, x.shape)  # some fall outside the training range
    ours, shape = partial(classifier(model).fit(x, y).predict_proba, new), samples.shape(x, y.max() + 1)
    theirs = {
        name: partial(make().fit(x, y).predict_proba, new) for name, make in peers.SOLVERS[model].items()
    }
    yield Job(f"posteriors of {model}; {shape}", ours, theirs, target)
    compiled = peers.onnx_runtime(peers.FASTEST[model]().fit(x, y), new)
    yield Job(f"posteriors of {model}, beside ONNX; {shape}", ours, compiled, over_onnx, in_process=False)


def fit_polynomial(n, order, target=2):
    x, y = samples.curve(n)
    return Job(
        f"fit order {order}; {samples.shape(x)}",
        lambda: PolynomialRegressor(order=order).fit(x, y).predict(x[:2]),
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
    for model, target, over_onnx in zip(peers.COVARIANCES, (2, 3, 8), (2.5, 3, 5), strict=True):
        yield from posteriors(model, x[:300_000], y[:300_000], target, over_onnx)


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
        yield from posteriors(model, x, y)


def wide(x, y):
    """scikit-learn's full covariances need shrinkage here, and its target differs from ours."""
    theirs = partial(peers.FASTEST["LDA"], shrinkage=0.1)
    yield Job(
        f"fit shrunk LDA; {samples.shape(x, y.max() + 1)}",
        partial(fit_and_score_two, partial(GaussianClassifier, shrinkage=0.1), x, y),
        {"scikit-learn, lsqr": partial(fit_and_score_two, theirs, x, y)},
        read=lambda _: None,
    )
    yield fit_classifier("naive Bayes", x, y)
    yield from posteriors("naive Bayes", x, y)
