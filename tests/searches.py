"""Short ways to validate candidates without a request."""

from dataclasses import dataclass

import numpy as np

from parafit.core.selection.plans import Plan
from parafit.core.selection.search import Search
from parafit.core.selection.validation import Validator
from parafit.limits import Limits


@dataclass
class Validated:
    """Each array has a row for each candidate. Under leave-one-out a fold is a row."""

    search: Search
    specs: list
    score: np.ndarray
    standard_error: np.ndarray
    fold_scores: np.ndarray
    failures: dict

    def winner(self, candidate):
        trial, own = self.search.locate(candidate)
        return trial.trainer.finish(self.search.validator.training, own)


def search_of(rows, folds=None, metric="log_loss", n_kept=1000):
    """With no folds, each row is left out. Rows beyond `n_kept` are scored by another path."""
    return Search(Validator(rows, Plan([folds] if folds else []), n_kept), metric, Limits(), rows.n_rows)


def validate(trainers, rows, folds=None, metric="log_loss", n_kept=1000):
    search = search_of(rows, folds, metric, n_kept)
    trials = [search.run(trainer) for trainer in trainers]
    return Validated(
        search,
        [spec for trainer in trainers for spec in trainer.specs],
        search.joined(lambda trial: trial.score),
        search.joined(lambda trial: trial.standard_error),
        search.joined(lambda trial: trial.fold_scores),
        {
            int(start + own): why
            for start, trial in zip(search.starts, trials, strict=False)
            for own, why in trial.failures.items()
        },
    )
