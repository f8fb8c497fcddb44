"""Comparing candidates, and storing the winner with the report."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from parafit.core.selection import plans
from parafit.core.selection.ranking import Ranking, rank
from parafit.core.types import Floats
from parafit.errors import InvalidInputError, NotFoundError
from parafit.limits import Limits
from parafit.notes import Note, count
from parafit.schemas.models import FORMAT_VERSION
from parafit.schemas.selection import (
    Candidate,
    Selection,
    SelectionPage,
    SelectionRequest,
    SelectionSummary,
    Validation,
)
from parafit.server.operations import models
from parafit.server.operations.context import Context
from parafit.server.operations.families import FAMILIES
from parafit.server.operations.families.base import Fitted
from parafit.server.operations.inputs import Training, training
from parafit.server.operations.stored_models import describe

_MOST_LISTED = 50
_HELD_OUT_FRACTION = 0.25


def plan_selection(context: Context, request: SelectionRequest) -> Callable[[], Selection]:
    limits = context.limits
    data = training(
        context, request.data, FAMILIES[request.search.kind].classifies if request.search else None
    )
    family = FAMILIES[
        request.search.kind if request.search else "gaussian" if data.rows.classes else "polynomial"
    ]
    metric = request.metric or family.metrics[0]
    if metric not in family.metrics:
        raise InvalidInputError(
            "option_not_applicable",
            f"A {family.kind} model is scored by {' or '.join(family.metrics)}, not {metric}.",
        )
    plan = plan_folds(request.validation or Validation(), data, limits)
    contest = family.contest(request.search, data.rows, metric, plan.n_folds, limits)
    n_candidates = len(contest.specs)
    limits.check(
        "fits", n_candidates * (plan.n_folds or 1) * len(plan.repeats), "Candidates × folds × repeats"
    )
    if request.model_priors is not None and len(request.model_priors) != n_candidates:
        detail = f"The search has {count(n_candidates, 'candidate')}. Send one of model_priors for each."
        raise InvalidInputError("length_mismatch", detail)

    def select() -> Selection:
        most_listed = n_candidates if request.all_candidates else _MOST_LISTED
        ranking = rank(
            contest, data.rows.during(0, 0.95), plan, request.criterion, request.model_priors, most_listed
        )
        chosen = ranking.one_se if request.rule == "one_se" else ranking.best
        shown = _candidates(ranking, [family.publish(contest.specs[c]) for c in ranking.shown])
        n_listed = len(ranking.listed)
        report = Selection.model_validate(
            {
                "criterion": request.criterion,
                "metric": metric,
                "rule": request.rule,
                "n_rows": data.rows.n_rows,
                "n_candidates": n_candidates,
                "best": ranking.best,
                "one_se": ranking.one_se,
                "chosen": chosen,
                "notes": [*data.notes, *plan.notes, *_unlisted(n_listed, n_candidates)],
                "candidates": shown[:n_listed],
                "baselines": shown[n_listed:] or None,
            }
        )
        if not request.store:
            return report
        winner = family(contest.refit(data.rows.during(0.95, 1), ranking.listed[chosen]))
        return _store(context, report, winner, data, request.name)

    return select


def plan_folds(validation: Validation, data: Training, limits: Limits) -> plans.Plan:
    rows, method = data.rows.during(0, 0), validation.method
    if rows.grouped and method in ("time", "given"):
        raise InvalidInputError(
            "option_not_applicable", f"The method {method} cannot keep groups together. Leave the groups out."
        )
    limits.check("folds", validation.folds or 0, "Folds")
    if validation.repeats > 1:  # each repeat's shuffle is drawn before any fit
        remedy = "Lower validation.repeats."
        limits.check("fits", (validation.folds or 1) * validation.repeats, "Folds × repeats", remedy)
        limits.check("simulated_cells", rows.n_rows * validation.repeats, "Rows × repeats", remedy)
    if method == "kfold":
        return plans.k_fold(rows, validation.folds, validation.repeats, validation.seed)
    if method == "holdout":
        return plans.hold_out(
            rows, validation.fraction or _HELD_OUT_FRACTION, validation.repeats, validation.seed
        )
    if method == "time":
        return plans.time_ordered(rows, validation.folds)
    if method == "loo":
        plan = plans.leave_one_out(rows)
        limits.check("folds", plan.n_folds or 0, "Groups to leave out", "Use the method kfold.")
        return plan
    assignment = np.array(validation.assignment)
    if len(assignment) != data.n_sent:
        sizes = f"{count(len(assignment), 'value')}, but the data has {count(data.n_sent, 'row')}"
        raise InvalidInputError("length_mismatch", f"validation.assignment has {sizes}. Send one per row.")
    limits.check("folds", len(np.unique(assignment)), "Folds")
    return plans.given(rows, assignment)


def _candidates(ranking: Ranking, specs: list[object]) -> list[Candidate]:
    def listed(values: Floats) -> list[Any]:
        return list(np.where(np.isfinite(values), values, np.array(None)).tolist())

    columns = {name: listed(values) for name, values in ranking.columns.items()}
    criteria = {name: listed(values) for name, values in ranking.criteria.items()}
    return [
        Candidate.model_validate(
            {name: values[at] for name, values in columns.items()}
            | {
                "spec": spec,
                "infeasible": reason,
                "criteria": {name: criteria[name][at] for name in criteria},
            }
            | ({"fold_scores": []} if reason else {})
        )
        for at, (spec, reason) in enumerate(zip(specs, ranking.infeasible, strict=True))
    ]


def _unlisted(n_listed: int, n_candidates: int) -> list[Note]:
    message = f"These are the leading {n_listed} of {n_candidates:,} candidates; all_candidates lists all."
    return [Note("candidates_omitted", message)] if n_listed < n_candidates else []


def _store(
    context: Context, report: Selection, winner: Fitted, data: Training, name: str | None
) -> Selection:
    packed = models.pack_trained(context, winner, data)
    parameters = winner.parameters((), context.limits)
    report.model_id = packed.id
    summary = {
        field: getattr(report, field) for field in SelectionSummary.model_fields.keys() - {"id", "created_at"}
    }
    summary["format_version"] = FORMAT_VERSION
    payload = report.model_dump_json().encode()
    with context.store.transaction() as store:
        model = packed.save(store, name)
        record = store.selections.add(context.new_id("selection"), summary, payload=payload)
    if context.seed:  # an earlier try may have stored its own report
        return read(context, record.id)
    report.id, report.created_at, report.model = record.id, record.created_at, describe(model, parameters)
    return report


def read(context: Context, selection_id: str) -> Selection:
    record = context.store.selections.get(selection_id)
    report = Selection.model_validate_json(context.store.selections.payload(record.id))
    report.id, report.created_at = record.id, record.created_at
    with suppress(NotFoundError):
        report.model = models.read(context, record.document["model_id"])
    return report


def list_page(context: Context, limit: int, cursor: str | None) -> SelectionPage:
    records, following = context.store.selections.list(limit, cursor)
    items = [SelectionSummary.model_validate({**vars(record), **record.document}) for record in records]
    return SelectionPage(items=items, next=following)
