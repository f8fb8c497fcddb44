"""The studies over HTTP, beside the libraries that do them in process."""

import numpy as np
from mlxtend.evaluate import bias_variance_decomp
from sklearn.model_selection import KFold, learning_curve

from benchmarks import peers, samples
from benchmarks.interfaces import frame_of, store
from benchmarks.services import call, parafit
from benchmarks.timing import Job, duration, timed

ORDERS, RESAMPLES = [1, 3, 5, 7], 100


def numbers(pick):
    return lambda answer: pick(answer.json()) if hasattr(answer, "json") else answer


def bias_variance(client, name, x, y, request, estimators, loss):
    """The two sides draw their own splits and samples, so they agree only roughly."""
    cut = int(0.7 * len(y))
    split = x[:cut], y[:cut], x[cut:], y[cut:]
    body = {"data": store(client, frame_of(x, y)), "n_datasets": RESAMPLES, **request}
    return Job(
        f"bias and variance of {name}, {RESAMPLES} resamples; {samples.shape(x)}",
        call(client, "/bias-variance", body),
        {"mlxtend": lambda: [bias_variance_decomp(e, *split, loss, RESAMPLES, 0)[0] for e in estimators]},
        20 if loss == "mse" else 15,
        0.06,
        read=numbers(lambda reply: [row["error"] for row in reply["rows"]]),
    )


def learning(client, name, x, y, spec, estimator, scoring):
    sizes = np.linspace(0.079, 0.79, 10) * len(y)
    sizes, folds = sizes.astype(int), KFold(5, shuffle=True, random_state=0)

    def theirs(n_jobs):
        curve = learning_curve(estimator, x, y, train_sizes=sizes, cv=folds, scoring=scoring, n_jobs=n_jobs)
        return -curve[2].mean(axis=1)

    return Job(
        f"learning curve of {name}, 10 sizes, 5 folds; {samples.shape(x)}",
        call(
            client,
            "/learning-curve",
            {"data": store(client, frame_of(x, y)), "specs": [spec], "n_rows": sizes},
        ),
        {f"scikit-learn, n_jobs={n_jobs}": lambda n_jobs=n_jobs: theirs(n_jobs) for n_jobs in (1, -1)},
        10,
        0.06,
        read=numbers(lambda reply: [point["validation_score"] for point in reply["curves"][0]["points"]]),
    )


def jobs(seed):
    qda, quintic = {"kind": "gaussian", "covariance": "full"}, {"kind": "polynomial", "order": 5}
    with parafit() as server:
        client = server.client
        polynomials = [peers.polynomial(order) for order in ORDERS]
        yield bias_variance(
            client, "4 orders", *samples.curve(20_000), {"orders": ORDERS}, polynomials, "mse"
        )
        request = {"specs": [qda], "metric": "error_rate"}
        x, y = samples.classes(20_000, 16, 5)
        yield bias_variance(client, "QDA", x, y, request, [peers.FASTEST["QDA"]()], "0-1_loss")
        x, y = samples.curve(200_000)
        yield learning(client, "order 5", x, y, quintic, peers.polynomial(5), "neg_mean_squared_error")
        x, y = samples.classes(100_000, 16, 5)
        yield learning(client, "QDA", x, y, qda, peers.FASTEST["QDA"](), "neg_log_loss")


def on_a_million_rows(seed):
    yield "| request | time |\n|---|--:|"
    with parafit() as server:
        client = server.client
        for rows, (x, y), spec in [
            ("1,000,000 × 32, 10 classes", samples.classes(1_000_000, 32, 10), {"kind": "gaussian"}),
            ("a curve of 1,000,000 rows", samples.curve(1_000_000), {"kind": "polynomial", "order": 5}),
        ]:
            data = store(client, frame_of(x, y))
            for path, options in [
                ("/model-selection", {"search": {"kind": spec["kind"]}}),
                ("/bias-variance", {"specs": [spec]}),
                ("/learning-curve", {"specs": [spec]}),
                ("/normality", {"spec": spec}),
            ]:
                seconds, _ = timed(call(client, path, {"data": data, **options}))
                yield f"| `{path}`; {rows} | {duration(seconds)} |"
        seconds, _ = timed(call(client, "/estimator-study", {"n_rows": [1_000_000], "trials": 200}))
        yield f"| `/estimator-study`; 1,000,000 rows, 200 trials | {duration(seconds)} |"
