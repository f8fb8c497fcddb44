"""Bias and variance, on a known truth or on resampled rows."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from parafit.core.analysis import classifier_variance, polynomial_variance
from parafit.core.analysis.decomposition import Decomposition
from parafit.core.analysis.learning import sample_cells
from parafit.core.analysis.polynomial_variance import Study
from parafit.core.gaussian.structures import TEXTBOOK
from parafit.core.polynomial.search import default_orders
from parafit.core.rows import Block, Rows
from parafit.core.selection.plans import hold_out
from parafit.core.types import Floats
from parafit.errors import InvalidInputError
from parafit.limits import Limits
from parafit.modelling.families.polynomial import core_spec
from parafit.notes import Note, count
from parafit.schemas.gaussian import GaussianSpec
from parafit.schemas.polynomial import PolynomialSpec
from parafit.server.operations.context import Context
from parafit.server.operations.studies import sizing
from parafit.server.operations.studies.specs import (
    choose_metric,
    classifier_learner,
    in_groups,
    model_name,
    training_for,
)
from parafit.server.schemas.studies.bias_variance import (
    BiasVariance,
    BiasVarianceRequest,
    BiasVarianceRow,
    CurveAxes,
    Truth,
)

_HIGHEST_DEFAULT_ORDER = 7
_MOST_POINTS = 1000
_GRID_POINTS = 200
_LESS_WORK = "Ask for fewer data sets, fewer or smaller models, or less bagging."
_OVERFLOW = "Its error on a row far outside the training range is too large to represent."
_NOT_SEPARABLE = Note(
    "bias_includes_noise",
    "The true function behind these rows is unknown, so bias and noise cannot be separated: "
    "bias_squared holds both, and noise is null.",
)
_NOT_ADDITIVE = Note(
    "terms_do_not_add",
    "For the error rate, variance harms where the majority is right and helps where it is wrong, so the "
    "terms do not add up to the error. With the metric brier they do.",
)
_GROUPS = Note(
    "groups_resampled_by_row",
    "Groups are held out whole, but resampled row by row. If their rows are alike, the variance is too low.",
)


@dataclass(frozen=True)
class _Findings:
    results: Sequence[Decomposition | str]
    n_rows: int
    n_test_rows: int
    curves: CurveAxes | None
    notes: Sequence[Note] = ()
    noise: float | None = None


def plan_bias_variance(context: Context, request: BiasVarianceRequest) -> Callable[[], BiasVariance]:
    context.limits.check("resamples", request.n_datasets, "Data sets")
    context.limits.check("candidates", len(request.orders or ()), "Models")
    named = request.specs or [
        PolynomialSpec(kind="polynomial", order=order) for order in request.orders or ()
    ]
    plan = _plan_truth if request.data is None else _plan_data
    specs, metric, work = plan(context, request, named)
    return lambda: _reply(request, specs, metric, work())


_Plan = tuple[list[Any], str, Callable[[], _Findings]]


def _plan_truth(context: Context, request: BiasVarianceRequest, named: Sequence[Any]) -> _Plan:
    if any(spec.kind != "polynomial" for spec in named):
        raise InvalidInputError(
            "missing_data", "A truth is a curve, for polynomials. Send data to study classifiers."
        )
    truth = request.truth or Truth()
    x = np.linspace(0, 5, 25) if truth.x is None else np.array(truth.x)
    exact = Block(x[:, None], 2 * np.sin(1.5 * x) if truth.f is None else np.array(truth.f))
    rows = Rows.of(exact)
    specs = _complete(request, named, rows, context.limits)
    work = len(x) * (1 + sizing.refitting_work(specs, rows))
    sizing.check_work(request.n_datasets * work, context.limits, _LESS_WORK)
    shown = _thinned(len(x))

    def study(group: list[PolynomialSpec], report: Callable[[float], None]) -> list[Decomposition | str]:
        return polynomial_variance.simulate(
            _study(request, group, exact.x[shown], report), exact, truth.noise_sd
        )

    def simulate() -> _Findings:
        results = in_groups(specs, lambda spec: spec.intercept, study, context.report)
        first = polynomial_variance.first_data_set(exact, truth.noise_sd, request.seed)
        points, f, y = (values[shown].tolist() for values in (x, exact.y, first.y))
        curves = CurveAxes(feature="x", target="y", x=points, f=f, sample_x=points, sample_y=y)
        return _Findings(results, len(x), len(x), curves, noise=truth.noise_sd**2)

    return specs, choose_metric(request.metric, ["mse"], "polynomial"), simulate


def _plan_data(context: Context, request: BiasVarianceRequest, named: Sequence[Any]) -> _Plan:
    assert request.data is not None
    data = training_for(context, request.data, named)
    rows, seed = data.rows, request.seed
    specs = _complete(request, named, rows, context.limits)
    metric = choose_metric(
        request.metric, ["brier", "error_rate"] if rows.classes else ["mse"], specs[0].kind
    )
    plan = hold_out(rows.during(0, 0), request.test_fraction, seed=seed)
    # Samples are summarised several times faster together than one by one, as ridge and bagging need.
    together = rows.classes or not any(spec.ridge or spec.bagging for spec in specs)
    work = sizing.summarising_work(specs, rows) / (4 if together else 1) + sizing.refitting_work(specs, rows)
    work += request.test_fraction * sizing.scoring_work(specs, rows)
    sizing.check_work(request.n_datasets * sizing.estimating_work(specs, rows), context.limits, _LESS_WORK)
    size, sampled = sizing.affordable_rows(rows, request.n_datasets * work, context.limits, _LESS_WORK)
    context.limits.check(
        "summary_cells", len(specs) * len(rows.classes) * size // 2, "Posteriors held", _LESS_WORK
    )
    notes = [_NOT_SEPARABLE, *data.notes, *plan.notes, *sampled]
    notes += [_NOT_ADDITIVE] * (metric == "error_rate") + [_GROUPS] * rows.grouped

    def resample() -> _Findings:
        sample = sample_cells(rows.during(0, 0.1), plan.repeats[0], size, seed)
        held, training = (sample.take(np.flatnonzero(sample.groups == cell)) for cell in (0, 1))
        if not len(held) or not len(training):
            raise InvalidInputError(
                "too_few_rows", "No rows are left to train or to test on. Change test_fraction."
            )
        report = rows.during(0.1, 1).report
        if rows.classes:
            learner = classifier_learner(specs, rows, metric)
            found = classifier_variance.resample_rows(
                learner, training, held, request.n_datasets, seed, report
            )
            return _Findings(found, len(training), len(held), None, notes)

        curves = _axes(rows.features[0], data.target, sample, held) if len(rows.features) == 1 else None
        grid = np.array(curves.x)[:, None] if curves else sample.x[:0]

        def study(group: list[PolynomialSpec], report: Callable[[float], None]) -> list[Decomposition | str]:
            return polynomial_variance.resample_rows(_study(request, group, grid, report), training, held)

        results = in_groups(
            specs, lambda spec: (spec.intercept, bool(spec.ridge or spec.bagging)), study, report
        )
        return _Findings(results, len(training), len(held), curves, notes)

    return specs, metric, resample


def _complete(request: BiasVarianceRequest, named: Sequence[Any], rows: Rows, limits: Limits) -> list[Any]:
    """The specs that were named or else the default ones, and then their bagged forms."""
    if request.bagging and rows.classes:
        raise InvalidInputError(
            "option_not_applicable", "bagging is for polynomials. Leave it out for classifiers."
        )
    specs = list(named)
    if not specs and rows.classes:
        specs = [GaussianSpec.model_validate({"kind": "gaussian", "covariance": s.name}) for s in TEXTBOOK]
    elif not specs:
        orders = default_orders(rows.n_rows, len(rows.features), True, limits)[: _HIGHEST_DEFAULT_ORDER + 1]
        specs = [PolynomialSpec(kind="polynomial", order=order) for order in orders]
    if request.bagging:
        specs += [spec.model_copy(update={"bagging": request.bagging}) for spec in specs]
    sizing.check_specs(specs, rows, limits)
    # Least squares on a truth is one product for all the data sets. Anything else is a fit for each.
    n_fitted = len(specs) if request.data else sum(spec.bagging > 0 for spec in specs)
    limits.check("fits", n_fitted * request.n_datasets, "Models × data sets", _LESS_WORK)
    sizing.check_work(len(specs) * request.n_datasets * _GRID_POINTS, limits, _LESS_WORK)
    limits.check("reply_cells", len(specs) * (1 + request.sample_curves) * _MOST_POINTS, "Points to return")
    return specs


def _study(
    request: BiasVarianceRequest,
    specs: Sequence[PolynomialSpec],
    grid: Floats,
    report: Callable[[float], None],
) -> Study:
    return Study(
        list(map(core_spec, specs)), request.n_datasets, request.seed, grid, request.sample_curves, report
    )


def _thinned(n_rows: int) -> slice:
    return slice(None, None, math.ceil(n_rows / _MOST_POINTS))


def _axes(feature: str, target: str, sample: Block, held: Block) -> CurveAxes:
    share, shown = np.linspace(0, 1, _GRID_POINTS), held.take(_thinned(len(held)))
    grid = sample.x.min() * (1 - share) + sample.x.max() * share
    return CurveAxes(
        feature=feature,
        target=target,
        x=grid.tolist(),
        sample_x=shown.x[:, 0].tolist(),
        sample_y=shown.y.tolist(),
    )


def _reply(
    request: BiasVarianceRequest, specs: Sequence[Any], metric: str, findings: _Findings
) -> BiasVariance:
    rows = [_row(spec, result, findings) for spec, result in zip(specs, findings.results, strict=True)]
    errors = {at: row.error for at, row in enumerate(rows) if row.error is not None}
    if not errors:
        raise InvalidInputError("no_feasible_candidate", f"No model can be fitted. {rows[0].infeasible}")
    return BiasVariance.model_validate(
        {
            **vars(findings),
            "metric": metric,
            "n_datasets": request.n_datasets,
            "rows": rows,
            "best": min(errors, key=errors.__getitem__),
            "notes": [*findings.notes, *_remarks(request, rows, findings.results)],
        }
    )


def _row(spec: Any, result: Decomposition | str, findings: _Findings) -> BiasVarianceRow:
    row = BiasVarianceRow(name=model_name(spec), spec=spec, order=getattr(spec, "order", None))
    if isinstance(result, str) or not math.isfinite(result.error):
        row.infeasible = result if isinstance(result, str) else _OVERFLOW
        return row
    row.bias_squared, row.variance, row.noise = result.bias_squared, result.variance, findings.noise
    row.error = result.error + (findings.noise or 0)
    if (
        findings.curves
        and result.mean_curve is not None
        and result.sample_curves is not None
        and np.isfinite(result.mean_curve).all()
    ):
        row.mean_curve, row.sample_curves = result.mean_curve.tolist(), result.sample_curves.tolist()
    return row


def _remarks(
    request: BiasVarianceRequest, rows: Sequence[BiasVarianceRow], results: Sequence[Decomposition | str]
) -> Iterator[Note]:
    if reduced := {
        row.name: result.n_reduced
        for row, result in zip(rows, results, strict=True)
        if not isinstance(result, str) and result.n_reduced
    }:
        worst = max(reduced, key=reduced.__getitem__)
        yield Note(
            "degenerate_samples",
            f"For {count(len(reduced), 'model')}, some samples had too few distinct rows, and got a lower "
            f"order, a repaired covariance or fewer classes. The most was {reduced[worst]:,}, for {worst}.",
        )
    pairs = zip(rows, rows[len(rows) // 2 :], strict=False) if request.bagging else ()
    if ratios := [
        bagged.variance / plain.variance
        for plain, bagged in pairs
        if plain.variance and bagged.variance is not None
    ]:
        yield Note(
            "bagging_effect",
            f"Bagging multiplied the variance by {min(ratios):.3g} at best and {max(ratios):.3g} at worst. "
            "It steadies only fits that react sharply to single rows, and least squares is linear in y.",
        )
