"""Simulating estimators of a Gaussian's mean and variance."""

from collections.abc import Callable

import numpy as np

from parafit.core.studies.estimators import Errors, Prior, draw_rows, draw_summaries, estimation_errors
from parafit.parallel import in_parallel
from parafit.schemas.base import Note
from parafit.server.operations.context import Context
from parafit.server.schemas.studies.estimators import (
    EstimatorPrior,
    EstimatorRow,
    EstimatorStudy,
    EstimatorStudyRequest,
)

# Rows are drawn one by one up to this many in all, which takes well under a second.
_MOST_ROWS_DRAWN = 20_000_000


def plan_estimator_study(context: Context, request: EstimatorStudyRequest) -> Callable[[], EstimatorStudy]:
    sizes, trials, variance = request.n_rows, request.trials, request.variance
    context.limits.check("resamples", trials, "Trials")
    context.limits.check("candidates", len(sizes), "Sample sizes")
    context.limits.check(
        "simulated_cells", 2 * trials * len(sizes), "Numbers to draw", "Ask for fewer trials."
    )
    given = request.map_prior or EstimatorPrior()
    offset = variance**0.5 if given.mean is None else given.mean - request.mean
    prior = Prior(offset, given.mean_weight, given.scale or variance, given.degrees_of_freedom)
    ascending = np.sort(sizes)
    largest_drawn = ascending[np.cumsum(ascending) <= _MOST_ROWS_DRAWN // trials].max(initial=0)

    def simulate(n: int) -> list[EstimatorRow]:
        draw = draw_rows if n <= largest_drawn else draw_summaries
        sampled = draw(np.random.default_rng([request.seed, n]), n, variance, trials)
        return [
            _row(name, n, request.mean if name.startswith("mean") else variance, errors)
            for name, errors in estimation_errors(sampled, variance, prior).items()
        ]

    def study() -> EstimatorStudy:
        distinct = list(dict.fromkeys(sizes))
        rows: list[EstimatorRow] = []
        for done, found in enumerate(in_parallel(simulate, distinct), 1):
            rows += found
            context.report(done / len(distinct))
        notes = []
        if summarised := [n for n in distinct if n > largest_drawn]:
            message = (
                f"From {min(summarised):,} rows up, each sample's mean and scatter were drawn from their "
                "exact distributions, not row by row."
            )
            notes.append(Note(code="summaries_drawn", message=message))
        return EstimatorStudy(trials=trials, rows=rows, notes=notes)

    return study


def _row(name: str, n: int, truth: float, errors: Errors) -> EstimatorRow:
    simulated = errors.simulated
    spread = float(simulated.var())
    return EstimatorRow(
        estimator=name,
        n_rows=n,
        truth=truth,
        bias=float(simulated.mean()),
        variance=spread,
        mse=float(np.mean(simulated**2)),
        bias_standard_error=(spread / (len(simulated) - 1)) ** 0.5,
        exact_bias=errors.bias,
        exact_variance=errors.variance,
        exact_mse=errors.bias**2 + errors.variance,
    )
