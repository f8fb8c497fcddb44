"""Choosing a few candidates to average, and their weights, on held-out predictions."""

from collections import Counter

import numpy as np

from parafit.core.selection.search import Search
from parafit.core.types import Bools, Floats

Weights = dict[int, float]  # by candidate, the heaviest first

MOST_MEMBERS = 12
_LEADERS, _CLOSE = 3, 1.2  # the first picks, as far as their scores are within this ratio of the first
_FROM_EACH_TRIAL = 6
_LEAST_PROBABILITY = 0.01


@np.errstate(all="ignore")
def by_greedy_picks(search: Search, scores: Floats, rows: Bools) -> Weights:
    """The leaders by these scores, then each time the candidate that helps most on these kept rows.

    Picks may repeat, and each has the same weight (Caruana and others 2004). That is slow to overfit.
    """
    ranked = [
        start + np.argsort(scores[start:end])[:_FROM_EACH_TRIAL]
        for start, end in zip(search.starts, search.starts[1:], strict=False)
    ]
    pool = np.concatenate(ranked)
    pool = pool[np.argsort(search.handicapped(scores, rows.mean())[pool], kind="stable")]
    pool = pool[np.isfinite(scores[pool])]
    outcomes = _outcomes(search, pool.tolist())[:, rows]
    weights = search.validator.kept.weights_or_ones[rows]
    picks = [at for at, score in enumerate(scores[pool[:_LEADERS]]) if score <= _CLOSE * scores[pool[0]]]
    while len(picks) < MOST_MEMBERS:
        means = (outcomes[picks].sum(axis=0) + outcomes) / (len(picks) + 1)
        picks.append(int(np.nanargmin(_losses(search, means) @ (weights / weights.max()))))
    return {int(pool[pick]): times / len(picks) for pick, times in Counter(picks).most_common()}


def by_probability(candidates: list[int], probabilities: Floats) -> Weights:
    """The candidates that the evidence leaves likely, weighted by their posterior probabilities."""
    chances = np.nan_to_num(probabilities)
    order = np.argsort(-chances, kind="stable")[:MOST_MEMBERS]
    likely = order[chances[order] >= _LEAST_PROBABILITY * chances.max()]
    return {candidates[at]: float(chances[at] / chances[likely].sum()) for at in likely}


@np.errstate(all="ignore")
def held_out_errors(search: Search, weights: Weights) -> Floats:
    """(m,) of the weighted average on the kept rows, as a trial has them for its own candidates."""
    if len(weights) == 1:
        trial, own = search.locate(next(iter(weights)))
        return np.asarray(trial.errors[own])
    mean = np.array([*weights.values()]) @ _outcomes(search, list(weights))
    return np.asarray(mean if search.metric == "mse" else _losses(search, mean))


def _outcomes(search: Search, candidates: list[int]) -> Floats:
    """(candidates, m) what averages: a regression's errors, or the posteriors of the true classes."""
    errors = np.empty((len(candidates), len(search.validator.kept)))
    for trial, places, own in search.by_trial(candidates):
        errors[places] = trial.errors[own]
    return errors if search.metric == "mse" else np.exp(-errors)


def _losses(search: Search, outcomes: Floats) -> Floats:
    return outcomes * outcomes if search.metric == "mse" else -np.log(outcomes)
