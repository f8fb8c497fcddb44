"""The same work in scikit-learn, NumPy and ONNX Runtime, each at its best settings."""

from functools import partial

import numpy as np
import onnxruntime
from skl2onnx import to_onnx
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from parafit.parallel import CORES

COVARIANCES = {"LDA": "shared_full", "QDA": "full", "naive Bayes": "diagonal"}
SOLVERS = {
    "LDA": {
        f"scikit-learn, {s}": partial(LinearDiscriminantAnalysis, solver=s) for s in ("svd", "lsqr", "eigen")
    },
    "QDA": {f"scikit-learn, {s}": partial(QuadraticDiscriminantAnalysis, solver=s) for s in ("svd", "eigen")},
    "naive Bayes": {"scikit-learn": partial(GaussianNB, var_smoothing=0)},
}
FASTEST = {
    "LDA": SOLVERS["LDA"]["scikit-learn, lsqr"],
    "QDA": SOLVERS["QDA"]["scikit-learn, eigen"],
    "naive Bayes": SOLVERS["naive Bayes"]["scikit-learn"],
}
SHRINKAGE = [0, 0.01, 0.03, 0.1, 0.2, 0.4, 0.6]
ORDERS = list(range(13))
CLASSIFIER_SEARCH = {"kind": "gaussian", "covariances": list(COVARIANCES.values()), "shrinkage": SHRINKAGE}
POLYNOMIAL_SEARCH = {"kind": "polynomial", "orders": ORDERS}


def pooled_losses(search, folds):
    """Over all held-out rows, since folds can differ a little in size."""
    sizes = np.bincount(folds)
    return -np.average([search.cv_results_[f"split{k}_test_score"] for k in range(len(sizes))], 0, sizes)


def search_classifiers(x, y, folds, n_jobs):
    """21 candidates, in the order of CLASSIFIER_SEARCH."""
    grid = [
        {"model": [LinearDiscriminantAnalysis(solver="lsqr")], "model__shrinkage": SHRINKAGE},
        {"model": [QuadraticDiscriminantAnalysis(solver="eigen")], "model__shrinkage": SHRINKAGE},
        {"model": [GaussianNB()], "model__var_smoothing": SHRINKAGE},
    ]
    pipeline = Pipeline([("model", GaussianNB())])
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", cv=PredefinedSplit(folds), n_jobs=n_jobs)
    return pooled_losses(search.fit(x, y), folds)


def same_classifiers(x, k, scores):
    """Shrinkage has different targets, and a singular covariance different repairs. That leaves these."""
    lda, qda, naive_bayes = scores[:: len(SHRINKAGE)]
    return [lda, qda, naive_bayes] if len(x) > 2 * k * x.shape[1] else [naive_bayes]


def polynomial(order):
    return make_pipeline(
        StandardScaler(), PolynomialFeatures(order), LinearRegression(fit_intercept=False, tol=0)
    )


def search_orders(x, y, folds, n_jobs):
    grid, scoring = {"polynomialfeatures__degree": ORDERS}, "neg_mean_squared_error"
    search = GridSearchCV(polynomial(1), grid, scoring=scoring, cv=PredefinedSplit(folds), n_jobs=n_jobs)
    return pooled_losses(search.fit(x, y), folds)


def loop_over_orders(x, y, folds):
    x, errors = x[:, 0], np.zeros(len(ORDERS))
    for fold in np.unique(folds):
        held = folds == fold
        train, test = (x[~held], y[~held]), (x[held], y[held])
        for order in ORDERS:
            errors[order] += np.sum((np.polynomial.Polynomial.fit(*train, order)(test[0]) - test[1]) ** 2)
    np.polynomial.Polynomial.fit(x, y, errors.argmin())
    return errors / len(y)


def grid_searches(search, *data):
    return {f"GridSearchCV, n_jobs={n_jobs}": partial(search, *data, n_jobs) for n_jobs in (1, -1)}


def onnx_runtime(fitted, x):
    """Calls for the posteriors in doubles, on one thread and on all."""
    graph = to_onnx(fitted, x[:1], options={"zipmap": False}).SerializeToString()

    def on_threads(threads):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        return lambda: session.run(["probabilities"], {"X": x})[0]

    return {f"ONNX Runtime, threads={threads}": on_threads(threads) for threads in (1, CORES)}
