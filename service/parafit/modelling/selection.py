"""Comparing candidates: the report, and the winner."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from parafit.core.features.training import TrainingSet
from parafit.core.metrics import ClassTally, defined
from parafit.core.rows import Rows
from parafit.core.selection import averaging
from parafit.core.selection.assessment import Assessment, assess
from parafit.core.selection.averaging import Weights
from parafit.core.selection.ranking import Ranking, eligible_scores, rank
from parafit.core.selection.search import Search
from parafit.core.selection.validation import AnyTrainer, Validator
from parafit.core.types import Floats
from parafit.errors import InvalidInputError
from parafit.limits import Limits
from parafit.modelling.families import FAMILIES, average_of
from parafit.modelling.families.base import Family
from parafit.modelling.families.classifying import class_report, never_predicted
from parafit.modelling.fitting import trained
from parafit.modelling.inputs import training
from parafit.modelling.saved import SavedModel
from parafit.modelling.validation import groups_by_itself, plan_folds
from parafit.modelling.workspace import Workspace
from parafit.notes import Note, count
from parafit.schemas.models import ModelEstimate
from parafit.schemas.selection import Candidate, Estimate, Importance, Selection, SelectionRequest, Validation

_MOST_LISTED = 50
# The default search validates on a sample of at most so many rows and numbers.
_SAMPLE_ROWS, _SAMPLE_CELLS, _FEWEST_SAMPLED = 20_000, 1 << 21, 1000
# Held-out errors kept, for the estimate and for averages. More rows than the first bound get half as many.
_KEPT_ROWS, _KEPT_CELLS = 20_000, 20_000_000


@dataclass(frozen=True)
class Outcome:
    report: Selection
    winner: Callable[[], SavedModel]  # fits it to all rows
    dataset_id: str | None


def plan_selection(workspace: Workspace, request: SelectionRequest) -> Callable[[], Outcome]:
    """Refuses what can be seen to fail, and returns what does the search."""
    limits, validation = workspace.limits, request.validation or Validation()
    asked: Any = request.search
    named = asked is not None and FAMILIES[asked.kind].names_lists(asked)
    keeps_gaps = ((asked and asked.missing) or ("drop" if named else "fill")) == "fill"
    classifies = FAMILIES[asked.kind].classifies if asked else None
    data = training(workspace, request.data, classifies, keeps_gaps, groups_by_itself(validation))
    family = FAMILIES[asked.kind if asked else "gaussian" if data.rows.classes else "polynomial"]
    asked = asked or family.searches(kind=family.kind)
    asked = asked.model_copy(update={"missing": "fill" if keeps_gaps else "drop"})
    metric = request.metric or family.metrics[0]
    if metric not in family.metrics:
        detail = f"A {family.kind} model is scored by {' or '.join(family.metrics)}, not {metric}."
        raise InvalidInputError("option_not_applicable", detail)
    decision = family.decision(request.decision, data.rows.classes)
    trainers = family.trainers(asked, data.rows, metric, limits, named)
    judged = data if named else replace(data, rows=_sampled(data.rows))
    plan, used = plan_folds(validation, judged, limits, by_value=not named and not family.classifies)
    n_named = sum(len(trainer.specs) for trainer in trainers)
    work = _check(trainers, judged.rows.n_rows, plan.n_folds, len(plan.repeats), limits)
    if request.model_priors is not None and len(request.model_priors) != n_named:
        detail = f"The search names {count(n_named, 'candidate')}. Send one of model_priors for each."
        detail = detail if named else "model_priors needs a search that names its lists."
        raise InvalidInputError("length_mismatch", detail)

    def select() -> Outcome:
        n_rows = judged.rows.n_rows
        n_kept = max(
            min(n_rows if n_rows <= _KEPT_ROWS else _KEPT_ROWS // 2, _KEPT_CELLS // max(n_named, 1)), 200
        )
        search = Search(Validator(judged.rows.during(0, 0.9), plan, n_kept), metric, limits, data.rows.n_rows)
        if named:
            search.budget = work
            for trainer in trainers:
                search.run(trainer)
        else:
            family.default_search(search, asked, request.criterion != "cv", data.least_target)
        ranking, chosen = _choose(search, request)
        assessment = assess(search, chosen, request.rule == "average" and request.criterion == "cv", decision)
        report = _report(search, family, request, ranking, chosen, assessment)
        report.n_rows, report.validation = data.rows.n_rows, used
        replaced = "kept_together" if used.kept_together == "values" else None
        notes = [note for note in data.notes if note.code != replaced]
        notes += [*plan.notes, *_notes(report, assessment, n_rows)]
        report.notes = Selection.model_validate({**dict(report), "notes": notes}).notes

        def winner() -> SavedModel:
            everything = (
                search.validator.training
                if judged.rows is data.rows
                else TrainingSet(data.rows.during(0.9, 1))
            )
            members = []
            for candidate in chosen:
                trial, own = search.locate(candidate)
                members.append(family.winner(trial.trainer.finish(everything, own), asked, everything, named))
                report.candidates[list(ranking.listed).index(candidate)].spec = members[-1].spec
            fitted = average_of(members, [*chosen.values()]) if request.rule == "average" else members[0]
            model = replace(trained(fitted, data, request.decision), estimate=_expected(report))
            return replace(model, notes=[note for note in model.notes if note.code != "kept_together"])

        return Outcome(report, winner, data.source.dataset_id)

    return select


def _expected(report: Selection) -> ModelEstimate | None:
    if (found := report.estimate) is None:
        return None
    return ModelEstimate(
        metric=report.metric, score=found.score, standard_error=found.standard_error, no_skill=report.no_skill
    )


def _sampled(rows: Rows) -> Rows:
    size = min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // len(rows.features), _FEWEST_SAMPLED))
    if rows.n_rows <= size:
        return rows
    return replace(Rows.in_memory(rows.during(0, 0).sample(size), rows.header), report=rows.report)


def _check(
    trainers: Sequence[AnyTrainer], n_rows: int, n_folds: int | None, repeats: int, limits: Limits
) -> float:
    """Returns the work of validating them."""
    n_candidates, repeats = sum(len(trainer.specs) for trainer in trainers), max(repeats, 1)
    limits.check(
        "fits", n_candidates * (n_folds or 1) * repeats, "Candidates × folds × repeats", "Use fewer of any."
    )
    for cost in (trainer.cost for trainer in trainers):
        cells = ((n_folds or n_rows.bit_length()) + 1) * cost.summary_cells
        remedy = "Use fewer folds, features or terms, or shared or diagonal covariances."
        limits.check("summary_cells", cells, "Numbers in the folds' summaries", remedy)
        if n_folds is None and not cost.closed_form:
            limit = "fits" if cost.merges else "folds"
            limits.check(
                limit, n_rows, "Rows to leave out, where that takes a refit for each", "Use the method kfold."
            )
    work = sum(trainer.cost.of_validation(n_rows, n_folds, repeats) for trainer in trainers)
    limits.check_work(work, "this search", "Use fewer candidates, folds or repeats.")
    return work


def _choose(search: Search, request: SelectionRequest) -> tuple[Ranking, Weights]:
    most_listed = int(search.starts[-1]) if request.all_candidates else _MOST_LISTED
    members: Weights = {}
    if request.rule == "average" and request.criterion == "cv":
        members = averaging.by_greedy_picks(
            search, eligible_scores(search), np.ones(len(search.validator.kept), bool)
        )
    ranking = rank(search, request.criterion, request.model_priors, most_listed, list(members))
    if request.rule == "average" and not members:
        members = averaging.by_probability(
            list(ranking.listed), ranking.columns["probability"][: len(ranking.listed)]
        )
    return ranking, members or {
        ranking.listed[ranking.one_se if request.rule == "one_se" else ranking.best]: 1.0
    }


def _report(
    search: Search,
    family: type[Family],
    request: SelectionRequest,
    ranking: Ranking,
    chosen: Weights,
    assessment: Assessment | None,
) -> Selection:
    shown = _candidates(ranking, [family.publish(search.spec(c)) for c in ranking.shown])
    n_listed, n_baselines = len(ranking.listed), len(ranking.baselines)
    members = [{"candidate": list(ranking.listed).index(c), "weight": weight} for c, weight in chosen.items()]
    report = Selection.model_validate(
        {
            "criterion": request.criterion,
            "metric": search.metric,
            "rule": request.rule,
            "n_rows": search.n_rows,
            "n_candidates": int(search.starts[-1]) - len(search.repeats),
            "best": ranking.best,
            "one_se": ranking.one_se,
            "chosen": members[0]["candidate"],
            "members": members if request.rule == "average" else None,
            "notes": [],
            "candidates": shown[:n_listed],
            "baselines": shown[n_listed : n_listed + n_baselines] or None,
            "set_aside": shown[n_listed + n_baselines :] or None,
        }
    )
    if assessment is not None and np.isfinite(assessment.score):
        header, tally = search.validator.rows.header, assessment.tally
        found: dict[str, Any] = {"metrics": {}}
        if tally is not None:
            found = class_report(tally, header.classes) if isinstance(tally, ClassTally) else tally.report()
        found["metrics"] |= {search.metric: assessment.score}
        if search.metric == "mse":
            found["metrics"]["rmse"] = max(assessment.score, 0) ** 0.5
        scores = {"score": assessment.score, "standard_error": defined(assessment.standard_error)}
        report.estimate, report.no_skill = (
            Estimate.model_validate(found | scores),
            defined(assessment.no_skill),
        )
        if (rises := assessment.importance) is not None:
            order = [j for j in np.argsort(-rises, kind="stable").tolist() if np.isfinite(rises[j])]
            report.importance = [Importance(feature=header.features[j], importance=rises[j]) for j in order]
    return report


def _candidates(ranking: Ranking, specs: list[object]) -> list[Candidate]:
    def listed(values: Floats) -> list[Any]:
        return list(np.where(np.isfinite(values), values, np.array(None)).tolist())

    columns = {name: listed(values) for name, values in ranking.columns.items()}
    criteria = {name: listed(values) for name, values in ranking.criteria.items()}
    return [
        Candidate.model_validate(
            {name: values[at] for name, values in columns.items()}
            | {"spec": spec, "infeasible": reason, "set_aside": ranking.set_aside.get(candidate)}
            | {"criteria": {name: criteria[name][at] for name in criteria}}
            | ({"fold_scores": []} if reason else {})
        )
        for at, (candidate, spec, reason) in enumerate(
            zip(ranking.shown, specs, ranking.infeasible, strict=True)
        )
    ]


def _notes(report: Selection, assessment: Assessment | None, n_judged: int) -> Iterator[Note]:
    if assessment is not None and not assessment.learned and report.estimate:
        guess = "the classes' shares" if report.estimate.classes else "the mean"
        message = (
            f"Nothing was learned, or too little to tell from chance. Expect {assessment.score:.3g} "
            f"on new rows, where always predicting {guess} scores {assessment.no_skill:.3g}."
        )
        yield Note("nothing_learned", message)
    elif report.estimate and report.estimate.per_class:
        yield from never_predicted([dict(each) for each in report.estimate.per_class])
    if n_judged < report.n_rows:
        message = (
            f"The candidates were compared on a sample of {n_judged:,} rows. The winner is fitted to all."
        )
        yield Note("rows_sampled", message)
    if (n_shown := len(report.candidates)) + len(report.set_aside or ()) < report.n_candidates:
        message = f"Listed the leading {n_shown} of {report.n_candidates:,} candidates. See all_candidates."
        yield Note("candidates_omitted", message)
