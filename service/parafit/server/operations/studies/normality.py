"""Testing the features within each class, or a polynomial's residuals, for normality."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from parafit.core.analysis import normality
from parafit.core.analysis.normality import Outcome, Standardized
from parafit.core.analysis.sampling import stratified_sample, stream
from parafit.core.analysis.shapes import shape_of
from parafit.core.rows import Block, Rows
from parafit.core.types import Floats, Label
from parafit.errors import InvalidInputError
from parafit.modelling.families import FAMILIES
from parafit.modelling.families.base import Fitted
from parafit.modelling.inputs import training, training_like
from parafit.modelling.sources import source_for_fit
from parafit.notes import Note, count
from parafit.parallel import in_parallel
from parafit.schemas.data import Data
from parafit.schemas.selection import SelectionRequest
from parafit.server.operations.context import Context
from parafit.server.operations.selection import plan_selection
from parafit.server.operations.stored_models import open_model
from parafit.server.operations.studies.specs import model_name
from parafit.server.operations.studies.verdict import verdict, worst_departure
from parafit.server.schemas.studies.normality import (
    Distribution,
    Histogram,
    Normality,
    NormalityRequest,
    NormalityTest,
    QuantilePoints,
)

_MOST_CELLS = 1 << 23  # numbers held in memory
# Pairs of rows visited over all classes, and the bounds on one class's rows that this may set.
_MOST_PAIRS = 100_000_000
_PAIRED_ROWS = (300, 5000)
_ROUNDING = 1e-13  # residuals this small beside the target mean an exact fit


@dataclass(frozen=True)
class _Subject:
    rows: Rows
    notes: Sequence[Note]
    # Gives the polynomial whose residuals are tested, and notes on it.
    regression: Callable[[], tuple[Fitted, Sequence[Note]]] | None = None


def plan_normality(context: Context, request: NormalityRequest) -> Callable[[], Normality]:
    subject = _subject(context, request)
    rows = subject.rows
    if not subject.regression:
        n_columns = max(len(rows.classes), 1) * len(rows.features)
        context.limits.check(
            "columns", n_columns, "Classes × features to test", "Name fewer in data.features."
        )

    def study() -> Normality:
        fitted, fit_notes = subject.regression() if subject.regression else (None, ())
        sample = stratified_sample(
            rows.during(0.5 if fitted else 0, 0.6), _MOST_CELLS // len(rows.features), request.seed
        )
        shuffled = stream(request.seed, "order").permutation(len(sample))
        groups: dict[Label | None, Floats]
        if fitted:
            groups = {None: _residuals(fitted, sample)[shuffled, None]}
        elif rows.classes:
            by_class = shuffled[np.argsort(sample.y[shuffled].astype(np.int32), kind="stable")]
            members = np.split(by_class, np.cumsum(np.bincount(sample.y))[:-1])
            groups = {label: sample.x[index] for label, index in zip(rows.classes, members, strict=True)}
        else:
            groups = {None: sample.x[shuffled]}
        features = ("residual",) if fitted else rows.features
        findings = _examine(groups, features, rows.during(0.6, 1).report)
        tests = _judge(findings.outcomes, request.significance)
        return Normality.model_validate(
            {
                "verdict": verdict(tests, of_residuals=bool(fitted)),
                "departure": worst_departure(tests),
                "tests": tests,
                "distributions": findings.distributions,
                "notes": [*subject.notes, *fit_notes, *_caveats(rows, groups, tests)],
            }
        )

    return study


def _subject(context: Context, request: NormalityRequest) -> _Subject:
    data, spec = request.data, request.spec
    if request.model is not None:
        stored = open_model(context, request.model)
        like = training_like(context, data, stored)
        return _Subject(
            like.rows, like.notes, None if stored.fitted.classifies else lambda: (stored.fitted, ())
        )
    if spec is None and (data.target if data.x is None else data.y) is None:
        return _unlabelled(context, data)
    try:
        found = training(context, data, FAMILIES[spec.kind].classifies if spec else None)
    except InvalidInputError as error:
        if error.code != "ambiguous_kind":
            raise
        found = training(context, data, True)
        message = (
            "The target's whole numbers were read as classes. To test residuals, give a polynomial spec."
        )
        return _Subject(found.rows, [*found.notes, Note("target_read_as_classes", message)])
    if found.rows.classes:
        return _Subject(found.rows, found.notes)
    family = FAMILIES["polynomial"]
    if spec:
        family.check(spec, found.rows, context.limits)

    def fit() -> tuple[Fitted, Sequence[Note]]:
        chosen, notes = (spec, []) if spec else _best_polynomial(context, data, found.rows.during(0, 0.4))
        fitted = family.fit(chosen, found.rows.during(0.4, 0.5), context.limits)
        return fitted, [*notes, *fitted.notes]

    return _Subject(found.rows, found.notes, fit)


def _best_polynomial(context: Context, data: Data, rows: Rows) -> tuple[object, list[Note]]:
    selection = plan_selection(
        replace(context, report=rows.report), SelectionRequest(data=data, store=False)
    )()
    spec = selection.candidates[selection.chosen].spec
    message = f"These are the residuals of the polynomial that validates best: {model_name(spec)}."
    return spec, [Note("model_selected", message)]


def _unlabelled(context: Context, data: Data) -> _Subject:
    source = open_source(context, data)

    def load(part: int) -> Block:
        x = source.read_features(part)
        x = x[~np.isnan(x).any(axis=1)]
        return Block(x, np.zeros(len(x)), part=part)

    sizes = source.table.part_sizes
    counts = np.array([[len(block)] for block in in_parallel(load, range(len(sizes)))])
    names = tuple(feature.name for feature in source.features)
    rows = Rows(load, counts, names, weighted=source.weights is not None, report=context.report)
    if not rows.n_rows:
        raise InvalidInputError("no_rows", "Every row has a missing value.")
    left_out = Note("missing_rows", f"Left out {count(sum(sizes) - rows.n_rows, 'row')} for missing values.")
    return _Subject(rows, [*source.notes, *[left_out] * (rows.n_rows < sum(sizes))])


def _residuals(fitted: Fitted, sample: Block) -> Floats:
    predictions = fitted.scorer(fitted.options())(sample.x).outputs["predictions"]
    with np.errstate(over="ignore", invalid="ignore"):
        residuals = np.asarray(sample.y - predictions)
        if np.abs(residuals).max() <= _ROUNDING * np.abs(sample.y).max():
            return np.zeros(len(sample))
    if not np.isfinite(residuals).all():
        raise InvalidInputError(
            "extreme_values",
            "The model's predictions overflow on these rows. Send rows nearer its training range.",
        )
    return residuals


@dataclass(frozen=True)
class _Findings:
    outcomes: list[tuple[Outcome, Label | None, str | None]]  # with the class and the feature
    distributions: list[Distribution]


def _examine(
    groups: dict[Label | None, Floats], features: Sequence[str], report: Callable[[float], None]
) -> _Findings:
    most_paired = int(np.clip(np.sqrt(_MOST_PAIRS / len(groups)), *_PAIRED_ROWS))
    work = partial(_examine_class, features, most_paired)
    findings, samples = _Findings([], []), []
    for done, (sample, found) in enumerate(in_parallel(work, list(groups.items())), 1):
        samples.append(sample)
        findings.outcomes.extend(found.outcomes)
        findings.distributions.extend(found.distributions)
        report(done / len(groups))
    if len(groups) > 1:
        findings.outcomes.append((normality.box_m(samples), None, None))
    return findings


def _examine_class(
    features: Sequence[str], most_paired: int, group: tuple[Label | None, Floats]
) -> tuple[Standardized, _Findings]:
    label, x = group
    sample = normality.standardize(x)
    findings = _Findings([], [])
    for j, feature in enumerate(features):
        findings.outcomes.append(
            (normality.shapiro_wilk(sample.z[: normality.MOST_SHAPIRO_ROWS, j]), label, feature)
        )
        if sample.sd[j]:
            shape = shape_of(x[:, j], sample.z[:, j])
            findings.distributions.append(
                Distribution(
                    label=label,
                    feature=feature,
                    n_rows=len(x),
                    mean=sample.mean[j],
                    sd=sample.sd[j],
                    skewness=shape.skewness,
                    excess_kurtosis=shape.excess_kurtosis,
                    histogram=Histogram(edges=shape.edges.tolist(), counts=shape.counts.tolist()),
                    qq=QuantilePoints(
                        theoretical=shape.normal_quantiles.tolist(), sample=shape.sample_quantiles.tolist()
                    ),
                )
            )
    findings.outcomes.extend(
        (outcome, label, None) for outcome in normality.joint_tests(sample.z, most_paired)
    )
    return sample, findings


def _judge(
    outcomes: Sequence[tuple[Outcome, Label | None, str | None]], significance: float
) -> list[NormalityTest]:
    p_values = np.array([outcome.p_value for outcome, _, _ in outcomes if outcome.p_value is not None])
    adjusted = iter(normality.holm(p_values).tolist())
    tests = []
    for outcome, label, feature in outcomes:
        test = NormalityTest(**vars(outcome), label=label, feature=feature)
        if outcome.p_value is not None:
            test.adjusted_p_value = p_value = next(adjusted)
            test.departure = "none" if p_value > significance else "material" if outcome.material else "minor"
        tests.append(test)
    return tests


def _caveats(
    rows: Rows, groups: dict[Label | None, Floats], tests: Sequence[NormalityTest]
) -> Iterator[Note]:
    sizes = dict(zip(groups, rows.counts.sum(axis=0).tolist(), strict=True))
    sampled = dict.fromkeys(test.name for test in tests if test.n_rows < sizes.get(test.label, rows.n_rows))
    if sampled:
        yield Note(
            "sampled",
            f"Random samples of the rows served for {', '.join(sampled)}. Each test's n_rows says how many.",
        )
    if rows.weighted:
        yield Note("weights_ignored", "These tests count every row once, whatever its weight.")
