"""Training and validation error against the number of rows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from parafit.core.analysis.learning import Assessment, Layout, Learner, lay_out, learn, sample_cells
from parafit.core.analysis.polynomials import PolynomialLearner
from parafit.core.polynomial.search import default_orders
from parafit.core.rows import Rows
from parafit.core.selection.losses import Losses
from parafit.core.types import Floats
from parafit.errors import InvalidInputError
from parafit.limits import Limits
from parafit.modelling.families import FAMILIES
from parafit.modelling.families.polynomial import core_spec
from parafit.notes import Note
from parafit.schemas.gaussian import GaussianSpec
from parafit.schemas.polynomial import PolynomialSpec
from parafit.schemas.selection import Validation
from parafit.server.operations.context import Context
from parafit.modelling.validation import plan_folds
from parafit.server.operations.studies import sizing
from parafit.server.operations.studies.specs import (
    choose_metric,
    classifier_learner,
    in_groups,
    model_name,
    step,
    training_for,
)
from parafit.server.schemas.studies.learning_curve import (
    LearningCurve,
    LearningCurveRequest,
    LearningPoint,
    ModelCurve,
)

_DEFAULT_SIZES = 8
_WIDEST_RANGE = 1000  # the largest default size over the smallest
_LESS_WORK = "Ask for fewer sizes, folds or models."
_OVERFLOW = "Its error on a held-out row far outside the training range is too large to represent."

# One model in one fold: (sizes,) training and validation losses, and why it fails at some sizes.
_Trace = tuple[Floats, Floats, dict[int, str]]


def plan_learning_curve(context: Context, request: LearningCurveRequest) -> Callable[[], LearningCurve]:
    limits, validation = context.limits, request.validation or Validation()
    data = training_for(context, request.data, request.specs)
    rows = data.rows
    specs = request.specs or _default_specs(rows, limits)
    sizing.check_specs(specs, rows, limits)
    metric = choose_metric(request.metric, FAMILIES[specs[0].kind].metrics, specs[0].kind)
    plan = plan_folds(validation, data, limits)
    if plan.n_folds is None:
        raise InvalidInputError(
            "option_not_applicable", "A learning curve cannot leave out single rows. Use kfold."
        )
    size, sampled = _afford(request.n_rows, specs, rows, plan.n_folds, len(plan.repeats), limits)
    _check_sizes(request.n_rows, rows.n_rows - 1)

    def arrange(repeat: int) -> Layout:
        folds = plan.repeats[repeat]
        sample = sample_cells(rows.during(0, 0), folds, size, validation.seed)
        return lay_out(sample, folds, bool(rows.classes), validation.seed + repeat)

    def study() -> LearningCurve:
        # Repeats of grouped folds differ in size, and the sizes must suit them all.
        first = arrange(0)
        largest = min([first.largest, *(arrange(repeat).largest for repeat in range(1, len(plan.repeats)))])
        _check_sizes(None if sampled else request.n_rows, largest)
        sizes = sorted({min(n, largest) for n in request.n_rows or _default_sizes(specs, rows, largest)})
        traces: list[list[_Trace]] = [[] for _ in specs]
        weights: list[float] = []
        for repeat in range(len(plan.repeats)):
            layout = arrange(repeat) if repeat else first
            found = _trace(
                specs, rows, metric, layout, sizes, step(context.report, repeat, len(plan.repeats))
            )
            traces = [old + new for old, new in zip(traces, found, strict=True)]
            weights += layout.held_weights().tolist()
        curves = [
            ModelCurve(name=model_name(spec), spec=spec, points=_points(sizes, folds, weights))
            for spec, folds in zip(specs, traces, strict=True)
        ]
        return LearningCurve.model_validate(
            {"metric": metric, "curves": curves, "notes": [*data.notes, *plan.notes, *sampled]}
        )

    return study


def _afford(
    sizes: Sequence[int] | None, specs: Sequence[Any], rows: Rows, n_folds: int, repeats: int, limits: Limits
) -> tuple[int, list[Note]]:
    n_sizes = len(sizes) if sizes else _DEFAULT_SIZES
    n_sets = n_folds * n_sizes
    limits.check("fits", repeats * n_sets * (len(specs) + n_folds), "Fits and merges", _LESS_WORK)
    limits.check(
        "summary_cells", n_sets * sizing.summary_size(specs, rows), "Numbers in the summaries", _LESS_WORK
    )
    sizing.check_work(repeats * n_sets * sizing.estimating_work(specs, rows), limits, _LESS_WORK)
    # How many training sets a row is in. The default sizes add up to about twice the largest.
    trains = n_folds * (sum(min(size / rows.n_rows, 1) for size in sizes) if sizes else 2)
    work = 2 * sizing.summarising_work(specs, rows) + trains * sizing.refitting_work(specs, rows)
    work += (trains + n_sizes) * sizing.scoring_work(specs, rows)
    return sizing.affordable_rows(rows, repeats * work, limits, _LESS_WORK)


def _default_specs(rows: Rows, limits: Limits) -> list[Any]:
    if rows.classes:
        return [
            GaussianSpec(kind="gaussian", covariance=name) for name in ("shared_full", "diagonal", "full")
        ]
    orders = default_orders(rows.n_rows, len(rows.features), True, limits)[1:4]
    return [PolynomialSpec(kind="polynomial", order=order) for order in orders]


def _default_sizes(specs: Sequence[Any], rows: Rows, largest: int) -> list[int]:
    """From about twice the rows that the simplest model needs."""
    needed = 2 * len(rows.classes) or count_terms(len(rows.features), min(spec.order for spec in specs)) + 1
    smallest = min(max(2 * needed, largest // _WIDEST_RANGE), max(largest // 2, 1))
    return list(np.rint(np.geomspace(smallest, largest, _DEFAULT_SIZES)).astype(int).tolist())


def _check_sizes(asked: Sequence[int] | None, largest: int) -> None:
    if max(asked or [1]) > largest:
        detail = f"A training set can have at most {largest:,} rows. Lower n_rows, or leave it out."
        raise InvalidInputError("too_few_rows", detail)


def _trace(
    specs: Sequence[Any],
    rows: Rows,
    metric: str,
    layout: Layout,
    sizes: list[int],
    report: Callable[[float], None],
) -> list[list[_Trace]]:
    """By spec and fold."""

    def study(group: list[Any], report: Callable[[float], None]) -> list[list[_Trace]]:
        learner: Learner[Any] = (
            classifier_learner(group, rows, metric)
            if rows.classes
            else PolynomialLearner(list(map(core_spec, group)))
        )
        folds = []
        for fold in learn(learner, layout, sizes):
            folds.append(fold)
            report(len(folds) / len(layout.training))
        return [[_of_model(c, fold) for fold in folds] for c in range(len(group))]

    return in_groups(specs, lambda spec: getattr(spec, "intercept", None), study, report)


def _of_model(c: int, fold: Sequence[Assessment]) -> _Trace:
    obstacles = {s: found.obstacles[c] for s, found in enumerate(fold) if c in found.obstacles}
    return (
        np.array([found.train[c] for found in fold]),
        np.array([found.validation[c] for found in fold]),
        obstacles,
    )


@np.errstate(over="ignore", invalid="ignore")
def _points(sizes: Sequence[int], folds: Sequence[_Trace], weights: Sequence[float]) -> list[LearningPoint]:
    train, validation = np.stack([fold[:2] for fold in folds], axis=2)
    obstacles = {s: reason for _, _, found in reversed(folds) for s, reason in found.items()}
    scores = validation @ (np.array(weights) / sum(weights))
    errors = [
        error if np.isfinite(error) else None for error in Losses.of_rows(validation, None).standard_error
    ]
    return [
        LearningPoint(n_rows=size, infeasible=obstacles.get(s, _OVERFLOW))
        if s in obstacles or not np.isfinite(scores[s])
        else LearningPoint(
            n_rows=size, train_score=train[s].mean(), validation_score=scores[s], standard_error=errors[s]
        )
        for s, size in enumerate(sizes)
    ]
