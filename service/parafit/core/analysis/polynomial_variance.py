"""The bias and variance of polynomials, over data sets that are simulated or resampled.

No fit is evaluated row by row: its error is the length of the test rows' factor times its coefficients.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from parafit.core.analysis.bootstrap import Counts, batches, bootstrap, inner_products, resample
from parafit.core.analysis.decomposition import Decomposition, Spread
from parafit.core.analysis.polynomials import Fits, PolynomialLearner
from parafit.core.rows import tall_runs as blocks
from parafit.core.polynomial.model import Spec
from parafit.core.polynomial.solve import Problem, Solution, check_target, solve
from parafit.core.polynomial.summary import Summary
from parafit.core.rows import Block
from parafit.core.types import Bools, Floats, Ints
from parafit.parallel import in_parallel

# A sample whose whitened inner products are worse conditioned than this is factored from its rows.
_WORST_CONDITION = 1e6


@dataclass(frozen=True)
class Study:
    """What both sources of data sets share. The specs agree on `intercept`."""

    specs: Sequence[Spec]
    n_datasets: int
    seed: int
    grid: Floats  # (points, d) where the curves are evaluated
    n_sample_curves: int
    report: Callable[[float], None]


@dataclass(frozen=True)
class _Batch:
    """C fits to each of S data sets."""

    residuals: Floats  # (S, C, m)
    curves: Floats  # (S, C, points)
    reduced: Ints  # (C,)

    @staticmethod
    def of(fits: Fits, test: Summary, grid: Floats) -> "_Batch":
        return _Batch(fits.residuals(test), fits.at(grid), np.zeros(fits.coefficients.shape[1], int))


def first_data_set(truth: Block, noise_sd: float, seed: int) -> Block:
    """The first of those that `simulate` draws."""
    return Block(truth.x, truth.y + np.random.default_rng(seed).normal(0, noise_sd, len(truth)))


def simulate(study: Study, truth: Block, noise_sd: float) -> list[Decomposition | str]:
    """Every data set has the truth's x. Least squares is linear in y, so one factor serves them all."""
    exact = PolynomialLearner(study.specs).summarise(truth)
    solutions, obstacles = _solve(exact, study.specs)
    problem = solutions[0].problem
    bagged = [c for c, spec in enumerate(study.specs) if spec.bagging and c not in obstacles]
    learner = PolynomialLearner([study.specs[c] for c in bagged])
    rng = np.random.default_rng(study.seed)

    def fit(batch: slice) -> _Batch:
        datasets = range(study.n_datasets)[batch]
        noise = rng.normal(0, noise_sd, (len(datasets), len(truth)))
        n_terms = len(problem.basis.terms)
        moments = np.zeros((len(datasets), n_terms))
        for run in blocks(len(truth), n_terms):
            moments += noise[:, run] @ problem.basis.evaluate(truth.x[run]).T / len(truth)
        coefficients = np.empty((len(datasets), len(study.specs), n_terms))
        for c, (spec, solution) in enumerate(zip(study.specs, solutions, strict=True)):
            size = solution.sizes[spec.order]
            kept, inverse = solution.kept[:size], solution.inverse[:size, :size]
            coefficients[:, c] = solution.coefficients[:, spec.order]
            coefficients[:, c, kept] += moments[:, kept] @ inverse @ inverse.T
        for s, dataset in enumerate(datasets if bagged else ()):
            rows = Block(truth.x, truth.y + noise[s])
            fits, _ = learner.train(learner.summarise(rows), partial(Block.join, [rows]), dataset)
            coefficients[s, bagged] = 0
            coefficients[s, bagged, : fits.coefficients.shape[1]] = fits.coefficients
            coefficients[s, bagged, 0] += fits.offset - problem.offset
            study.report(dataset / study.n_datasets)
        return _Batch.of(Fits(problem.basis, problem.offset, coefficients), exact, study.grid)

    cells = _cells_each(study, exact) + len(truth)
    return _decompose(study, map(fit, batches(study.n_datasets, cells)), obstacles)


def resample_rows(study: Study, training: Block, held: Block) -> list[Decomposition | str]:
    """Every data set is a bootstrap sample of the training rows, and is scored on the held-out ones."""
    learner = PolynomialLearner(study.specs)
    whole, test = learner.summarise(training), learner.summarise(held)
    solutions, obstacles = _solve(whole, study.specs)
    plain = not any(spec.ridge or spec.bagging for spec in study.specs) and len(solutions[0].kept) > 0

    @np.errstate(over="ignore", invalid="ignore")
    def refit(draw: int, counts: Counts) -> _Batch:
        rows = resample(training, counts)
        fits, reduced = learner.train(learner.summarise(rows), lambda: rows, draw)
        found = _Batch.of(Fits(fits.basis, fits.offset, fits.coefficients[None]), test, study.grid)
        found.reduced[list(reduced)] = 1
        return found

    def fit_all() -> Iterator[_Batch]:
        first = 0
        for counts in bootstrap(len(training), study.n_datasets, _cells_each(study, whole), study.seed):
            sound = np.zeros(len(counts), bool)
            if plain:
                fits, sound = _fit_together(
                    solutions[0], [spec.order for spec in study.specs], training, counts
                )
                if sound.any():
                    yield _Batch.of(fits, test, study.grid)
            yield from in_parallel(
                lambda job: refit(*job), [(first + s, counts[s]) for s in np.flatnonzero(~sound).tolist()]
            )
            first += len(counts)

    return _decompose(study, fit_all(), obstacles)


def _solve(summary: Summary, specs: Sequence[Spec]) -> tuple[list[Solution], dict[int, str]]:
    """Each spec's solution on all the rows, and why some have none."""
    check_target(summary)
    problem = Problem.of(summary, specs[0].intercept)
    by_ridge = {ridge: solve(problem, ridge) for ridge in {spec.ridge for spec in specs}}
    reasons = [by_ridge[spec.ridge].obstacle(spec.order) for spec in specs]
    return [by_ridge[spec.ridge] for spec in specs], {c: reason for c, reason in enumerate(reasons) if reason}


def _fit_together(whole: Solution, orders: list[int], rows: Block, counts: Counts) -> tuple[Fits, Bools]:
    """The fits to the samples that are well conditioned, and which those are.

    In coordinates in which all the rows are orthonormal, a sample's inner products are near the identity.
    So factoring them costs no digits, and one matrix product gives them for every sample.
    """
    basis, offset = whole.problem.basis, whole.problem.offset
    scale = float(np.abs(rows.y - offset).max()) or 1.0
    roots = None if rows.weights is None else np.sqrt(rows.weights / rows.weights.max())

    def columns(run: slice) -> Floats:
        terms = whole.inverse.T @ basis.evaluate(rows.x[run])[whole.kept]
        stacked = np.vstack([terms, (rows.y[run] - offset) / scale])
        return stacked if roots is None else stacked * roots[run]

    products = inner_products(counts, columns)
    extremes = np.linalg.eigvalsh(products[:, :-1, :-1])[:, [0, -1]]
    sound = extremes[:, 0] * _WORST_CONDITION > extremes[:, 1]
    products = products[sound]
    inverse = np.linalg.inv(np.linalg.cholesky(products[:, :-1, :-1]))
    rotated = np.matvec(inverse, products[:, :-1, -1]) * scale
    leading = np.arange(len(whole.kept)) < whole.sizes[orders, None]
    coefficients = np.zeros((len(products), len(orders), len(basis.terms)))
    coefficients[:, :, whole.kept] = (rotated[:, None] * leading) @ (np.tril(inverse) @ whole.inverse.T)
    return Fits(basis, offset, coefficients), sound


def _cells_each(study: Study, summary: Summary) -> int:
    width = int(summary.factor.shape[1])
    return len(study.specs) * (width + len(study.grid)) + width**2


@np.errstate(over="ignore", invalid="ignore")
def _decompose(study: Study, found: Iterable[_Batch], obstacles: dict[int, str]) -> list[Decomposition | str]:
    spread = None
    mean_curves = np.zeros((len(study.specs), len(study.grid)))
    samples, reduced = np.empty((0, *mean_curves.shape)), np.zeros(len(study.specs), int)
    for batch in found:
        spread = spread.merge(Spread.of(batch.residuals)) if spread else Spread.of(batch.residuals)
        mean_curves += batch.curves.sum(axis=0) / study.n_datasets
        if wanted := study.n_sample_curves - len(samples):
            samples = np.concatenate([samples, batch.curves[:wanted]])
        reduced += batch.reduced
        study.report(spread.count / study.n_datasets)
    assert spread is not None
    return [
        obstacles.get(c) or Decomposition(*spread.terms(c), int(reduced[c]), mean_curves[c], samples[:, c])
        for c in range(len(study.specs))
    ]
