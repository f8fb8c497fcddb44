"""How near a default search's `estimate` is to its model's true log loss, on samples of larger tables."""

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

from benchmarks.real_tables import Table
from benchmarks.running import RUN
from parafit.estimators import GaussianClassifierCV

TABLES = ["modeldata::credit_data", "modeldata::mlc_churn", "carData::Chile", "AER::HMDA", "DAAG::spam7"]
# The log odds of a simulated class, from ten Gaussian features.
SIMULATED = {
    "noise": lambda x: 0 * x[:, 0],
    "one weak feature": lambda x: 0.5 * x[:, 0],
    "linear": lambda x: 0.8 * x[:, :4].sum(axis=1),
    "a product": lambda x: 1.5 * x[:, 0] * x[:, 1] + x[:, 2],
}
SAMPLES = {60: 60, 100: 40, 400: 12, 2000: 3}  # how many of each size
LEAST, MOST = -0.02, 0.05


def populations():
    rng = np.random.default_rng(0)
    for name, log_odds in SIMULATED.items():
        x = rng.normal(size=(20_000, 10))
        yield name, pd.DataFrame(x).add_prefix("x"), pd.Series(rng.logistic(size=len(x)) < log_odds(x))
    for name in TABLES:
        table = Table(name, 20_000)
        yield name, table.frame.drop(columns=table.target), table.frame[table.target]


def excess(x, y, n, seed):
    """The estimate, and the winner's own score, less the loss on other rows."""
    order = np.random.default_rng(seed).permutation(len(y))
    sample, rest = order[:n], order[n : n + 3000]
    model = GaussianClassifierCV().fit(x.iloc[sample], y.iloc[sample])
    known = rest[y.iloc[rest].isin(model.classes_)]
    true = log_loss(y.iloc[known], model.predict_proba(x.iloc[known]), labels=model.classes_)
    report = model.selection_
    return report.estimate.score - true, report.candidates[report.best].score - true


def report(seed):
    yield "| rows from | " + " | ".join(f"{n:,} rows" for n in SAMPLES) + " |"
    yield "|---|" + "--:|" * len(SAMPLES)
    means = []
    for name, x, y in populations():
        if RUN.wants(name):
            found = [
                np.array([excess(x, y, n, s) for s in range(2 if RUN.small else k)])
                for n, k in SAMPLES.items()
            ]
            means.append([each.mean(axis=0) for each in found])
            cells = [(each[:, 0].mean(), each[:, 0].std(ddof=1) / len(each) ** 0.5) for each in found]
            shown = [
                f"{mean:+.3f} ± {error:.3f}" + " **missed**" * (not LEAST <= mean <= MOST)
                for mean, error in cells
            ]
            yield f"| {name} | " + " | ".join(shown) + " |"
    for label, row in zip(
        ("mean", "the same for the winner's own score"), np.mean(means, axis=0).T, strict=True
    ):
        yield f"| {label} | " + " | ".join(f"{mean:+.3f}" for mean in row) + " |"
