"""The bias and variance of classifiers, over bootstrap samples of some rows and on held-out ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from parafit.core.analysis.bootstrap import Counts, bootstrap, inner_products, resample
from parafit.core.analysis.classifiers import ClassifierLearner, scoring_runs
from parafit.core.analysis.decomposition import Decomposition
from parafit.core.gaussian.estimation import estimate
from parafit.core.gaussian.model import Classifier as Model
from parafit.core.gaussian.moments import refuse_extremes
from parafit.core.gaussian.spec import Spec
from parafit.core.gaussian.structures import TEXTBOOK
from parafit.core.gaussian.summary import Detail, Summary
from parafit.core.rows import Block
from parafit.core.types import Floats
from parafit.parallel import CORES, in_parallel

# A sample's variance that is a smaller share than this of its second moment is taken from its rows instead.
_MOST_CANCELLATION = 1e-3
_CENTRE_ROWS = 101
_UNSHARED = {structure.pooled: structure for structure in TEXTBOOK if not structure.shared}


def resample_rows(
    learner: ClassifierLearner,
    training: Block,
    held: Block,
    n_datasets: int,
    seed: int,
    report: Callable[[float], None],
) -> list[Decomposition]:
    training = training.take(np.argsort(training.y, kind="stable"))
    refuse_extremes(learner.summarise(training), learner.features)
    n_specs, n_classes = len(learner.specs), len(learner.classes)
    votes = _Votes(
        held, learner.metric, np.zeros((n_specs, n_classes, len(held))), np.zeros((n_specs, len(held)))
    )
    cells = (n_specs + 2) * (learner.detail.cells(n_classes, len(learner.features)) + 1000)
    done, reduced = 0, np.zeros(n_specs, int)
    for counts in bootstrap(len(training), n_datasets, cells * (n_classes if learner.detail else 1), seed):
        summaries = _summaries(learner, training, counts)
        for c, spec in enumerate(learner.specs):
            models = _estimate_together(learner, spec, summaries) or [
                learner.train(spec, summary, partial(resample, training, drawn))
                for summary, drawn in zip(summaries, counts, strict=True)
            ]
            reduced[c] += sum(map(_is_reduced, models, summaries))
            votes.add(c, models)
            report((done + len(counts) * (c + 1) / n_specs) / n_datasets)
        done += len(counts)
    return [Decomposition(*votes.terms(c, n_datasets), int(reduced[c])) for c in range(n_specs)]


@dataclass(frozen=True)
class _Votes:
    """Sums over the data sets of each fit's posteriors or, for the error rate, of a 1 for its decision."""

    held: Block
    metric: str
    sums: Floats  # (C, K, n)
    squares: Floats  # (C, n) of the posteriors' lengths

    def add(self, c: int, models: Sequence[Model]) -> None:
        deciders = [Decider(model, model.priors) for model in models]
        classes = np.arange(self.sums.shape[1])[:, None]

        def score(run: slice) -> None:
            x, sums, squares = self.held.x[run], self.sums[c, :, run], self.squares[c, run]
            for decider in deciders:
                outputs = decider(decider.model.transformed(x))
                if self.metric == "error_rate":
                    sums += outputs["predictions"] == classes
                else:
                    posteriors = outputs["posteriors"].T
                    sums += posteriors
                    squares += np.einsum("kn,kn->n", posteriors, posteriors)

        list(in_parallel(score, scoring_runs(len(self.held), len(classes), CORES)))

    def terms(self, c: int, n_datasets: int) -> tuple[float, float, float]:
        """Squared bias, variance and error. For the error rate, those of the majority vote."""
        mean, truth = self.sums[c] / n_datasets, self.held.y
        right = mean[truth, np.arange(len(truth))]
        if self.metric == "error_rate":
            by_row = [mean.argmax(axis=0) != truth, 1 - mean.max(axis=0), 1 - right]
        else:
            centre, single = np.einsum("kn,kn->n", mean, mean), self.squares[c] / n_datasets
            by_row = [centre - 2 * right + 1, single - centre, single - 2 * right + 1]
        means = np.average(by_row, axis=1, weights=self.held.weights)
        bias_squared, variance, error = np.maximum(means, 0).tolist()
        return bias_squared, variance, error


def _summaries(learner: ClassifierLearner, rows: Block, counts: Counts) -> list[Summary]:
    """Each sample's summary, from its moments about each class's median. The rows are sorted by class."""
    n_samples, n_classes, d = len(counts), len(learner.classes), rows.x.shape[1]
    correlated = learner.detail != Detail.DIAGONAL
    products = np.zeros((n_samples, n_classes, d + 1 if correlated else 2, d + 1))
    centres, sizes = np.zeros((n_classes, d)), np.zeros((n_samples, n_classes), int)
    for k, (start, stop) in enumerate(pairwise(np.searchsorted(rows.y, np.arange(n_classes + 1)))):
        if start < stop:
            members, drawn = rows.take(slice(start, stop)), counts[:, start:stop]
            centres[k] = np.median(members.x[:: len(members) // _CENTRE_ROWS + 1], axis=0)
            products[:, k] = inner_products(drawn, partial(_centred, members, centres[k]), not correlated)
            sizes[:, k] = drawn.sum(axis=1)

    weights, sums = products[:, :, 0, 0], products[:, :, 0, 1:]
    raw = np.einsum("skii->ski", products)[:, :, 1:] if correlated else products[:, :, 1, 1:]
    divisors = np.where(sizes, weights, 1)[:, :, None]
    shifts = sums / divisors
    squares = raw - shifts * sums
    sound = np.logical_and((squares >= _MOST_CANCELLATION * raw).all(axis=(1, 2)), sizes.all(axis=1))
    scatters = np.zeros((n_samples, 0, d, d))
    if correlated:
        scatters = products[:, :, 1:, 1:] - shifts[:, :, :, None] * sums[:, :, None]
    if learner.detail == Detail.POOLED:
        scatters = scatters.sum(axis=1, keepdims=True)
    # Estimation asks of the range only whether it is empty, which a deviation either side of the means tells.
    means, spread = centres + shifts, np.sqrt(np.abs(squares) / divisors)
    low, high = (means - spread).min(axis=1), (means + spread).max(axis=1)
    residues, untransformed = shifts - (means - centres), np.zeros((n_samples, d))
    fields: list[Any] = [sizes, weights, means, residues, squares, scatters, low, high, untransformed]
    return [
        Summary(learner.detail, *(field[s] for field in fields))
        if sound[s]
        else learner.summarise(resample(rows, counts[s]))
        for s in range(n_samples)
    ]


def _centred(rows: Block, centre: Floats, run: slice) -> Floats:
    columns = np.ones((len(centre) + 1, run.stop - run.start))
    np.subtract(rows.x[run].T, centre[:, None], out=columns[1:])
    return columns if rows.weights is None else columns * np.sqrt(rows.weights[run])


def _estimate_together(
    learner: ClassifierLearner, spec: Spec, summaries: Sequence[Summary]
) -> list[Model] | None:
    """Every sample's model from one estimate, or None where they have to be made one by one.

    A textbook covariance depends on nothing but its own scatter. So all the samples' covariances are those
    of the classes of one large model, unless some need the rules for degenerate data.
    """
    structure = spec.covariance
    if spec != Spec(structure) or not structure.closed_form:
        return None
    fields = [name for name in vars(summaries[0]) if name != "detail"]
    stack = {name: np.array([getattr(summary, name) for summary in summaries]) for name in fields}
    if not stack["counts"].all() or not (stack["high"] > stack["low"]).all():
        return None
    priors = stack["weights"] / stack["weights"].sum(axis=1, keepdims=True)
    if structure.shared:
        stack |= {
            name: stack[name].sum(axis=1, keepdims=True)
            for name in ("counts", "weights", "squares", "scatters")
        }
        stack |= {name: stack[name][:, :1] for name in ("means", "residues")}
    each = stack["counts"].shape[1]
    joined = {
        name: np.concatenate(stack[name])
        for name in ("counts", "weights", "means", "residues", "squares", "scatters")
    }
    free = _UNSHARED.get(structure, structure)
    if not free.correlated:
        joined["scatters"] = joined["scatters"][:0]
    whole = replace(summaries[0], detail=free.detail, **joined)
    together = estimate(Spec(free), whole, learner.features, range(len(whole.counts)))
    if together.notes:
        return None
    density = together.density
    whitening, log_dets = (
        values.reshape(-1, each, *values.shape[1:]) for values in (density.whitening, density.log_dets)
    )
    return [
        Model(
            spec,
            learner.features,
            learner.classes,
            replace(density, means=summary.means, whitening=whitening[s], log_dets=log_dets[s]),
            priors[s],
        )
        for s, summary in enumerate(summaries)
    ]


def _is_reduced(model: Model, summary: Summary) -> bool:
    return not summary.counts.all() or any(note.code == "singular_covariance" for note in model.notes)
