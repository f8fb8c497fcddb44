"""Testing the features within each class, or a polynomial's residuals, for normality."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from parafit.core.polynomial.model import Regression
from parafit.core.rows import Block, Header, Rows
from parafit.core.studies import normality
from parafit.core.studies.normality import Outcome, Standardized
from parafit.core.studies.sampling import stratified_sample, stream
from parafit.core.studies.shapes import shape_of
from parafit.core.types import Floats, Label
from parafit.errors import InvalidInputError, quote_all
from parafit.modelling.families import family_of
from parafit.modelling.families.base import Fitted
from parafit.modelling.inputs import training, training_like
from parafit.modelling.saved import header_of
from parafit.modelling.sources import source_for_fit
from parafit.notes import Note, count
from parafit.parallel import in_parallel
from parafit.schemas.data import Data
from parafit.schemas.models import Spec
from parafit.schemas.selection import SelectionRequest
from parafit.server.operations.context import Context
from parafit.server.operations.datasets import workspace_of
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
    rows, notes = subject.rows, list(subject.notes)
    numbers = [j for j in range(len(rows.features)) if j not in rows.header.levels]
    if not subject.regression:
        notes += _categories_left_out(rows.header)
        n_columns = max(len(rows.classes), 1) * len(numbers)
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
            groups = {
                label: sample.x[index][:, numbers] for label, index in zip(rows.classes, members, strict=True)
            }
        else:
            groups = {None: sample.x[shuffled][:, numbers]}
        features = ["residual"] if fitted else [rows.features[j] for j in numbers]
        findings = _examine(groups, features, rows.during(0.6, 1).report)
        tests = _judge(findings.outcomes, request.significance)
        return Normality.model_validate(
            {
                "verdict": verdict(tests, of_residuals=bool(fitted)),
                "departure": worst_departure(tests),
                "tests": tests,
                "distributions": findings.distributions,
                "notes": [*notes, *fit_notes, *_scale(fitted), *_caveats(rows, groups, tests)],
            }
        )

    return study


def _subject(context: Context, request: NormalityRequest) -> _Subject:
    data, spec, workspace = request.data, request.spec, workspace_of(context)
    if request.model is not None:
        stored = open_model(context, request.model)
        like = training_like(workspace, data, stored.saved, _fills(stored.fitted.spec))
        return _Subject(
            like.rows, like.notes, None if stored.fitted.classifies else lambda: (stored.fitted, ())
        )
    if spec is None and (data.target if data.x is None else data.y) is None:
        return _unlabelled(context, data)
    try:
        found = training(
            workspace, data, family_of(spec).classifies if spec else None, _fills(spec), text=False
        )
    except InvalidInputError as error:
        if error.code != "ambiguous_kind":
            raise
        found = training(workspace, data, True, text=False)
        message = (
            "The target's whole numbers were read as classes. To test residuals, give a polynomial spec."
        )
        return _Subject(found.rows, [*found.notes, Note("target_read_as_classes", message)])
    if found.rows.classes:
        return _Subject(found.rows, found.notes)
    if spec:
        family_of(spec).check(spec, found.rows, context.limits)

    def fit() -> tuple[Fitted, Sequence[Note]]:
        chosen, notes = (spec, []) if spec else _best_polynomial(context, data, found.rows.during(0, 0.4))
        fitted = family_of(chosen).fit(chosen, found.rows.during(0.4, 0.5), context.limits)
        return fitted, [*notes, *fitted.notes]

    return _Subject(found.rows, found.notes, fit)


def _fills(spec: Spec | None) -> bool:
    """A row with a gap can have a residual. But filled values would only spoil a feature's own shape."""
    return spec is not None and spec.missing == "fill" and not family_of(spec).classifies


def _categories_left_out(header: Header) -> list[Note]:
    names = quote_all(header.features[j] for j in header.levels)
    if len(header.levels) == len(header.features):
        detail = f"Only numbers can be Gaussian, and every feature is a category: {names}. Name a number."
        raise InvalidInputError("option_not_applicable", detail)
    return [Note("categories_not_tested", f"Not tested, being categories: {names}.")] if header.levels else []


def _best_polynomial(context: Context, data: Data, rows: Rows) -> tuple[Spec, list[Note]]:
    if data.x is None:  # left to itself, a search would take the text columns too
        data = data.model_copy(update={"features": list(rows.features), "exclude": None})
    request = SelectionRequest(data=data, store=False)
    selection = plan_selection(replace(context, report=rows.report), request)()
    spec = selection.candidates[selection.chosen].spec
    message = f"These are the residuals of the polynomial that validates best: {model_name(spec)}."
    return spec, [Note("model_selected", message)]


def _unlabelled(context: Context, data: Data) -> _Subject:
    source = source_for_fit(workspace_of(context), data, text=False)

    def load(part: int) -> Block:
        x = source.read_features(part)
        x = x[~np.isnan(x).any(axis=1)]
        return Block(x, np.zeros(len(x)), part=part)

    sizes = source.table.part_sizes
    counts = np.array([[len(block)] for block in in_parallel(load, range(len(sizes)))])
    rows = Rows(
        load,
        counts,
        header_of(source.features, ()),
        weighted=source.weights is not None,
        report=context.report,
    )
    if not rows.n_rows:
        raise InvalidInputError("no_rows", "Every row has a missing value.")
    left_out = Note("missing_rows", f"Left out {count(sum(sizes) - rows.n_rows, 'row')} for missing values.")
    return _Subject(rows, [*source.notes, *[left_out] * (rows.n_rows < sum(sizes))])


@np.errstate(all="ignore")
def _residuals(fitted: Fitted, sample: Block) -> Floats:
    """On the scale on which the model takes its noise to be Gaussian."""
    model = fitted.model
    if isinstance(model, Regression):
        targets, curve, spread = model.design.target(sample.y), model.curve(sample.x), model.spread
    else:
        targets, curve, spread = sample.y, model.predict(sample.x), None
    if np.abs(targets - curve).max() <= _ROUNDING * np.abs(targets).max():
        return np.zeros(len(sample))
    residuals = np.asarray((targets - curve) / (1 if spread is None else spread(curve)))
    if not np.isfinite(residuals).all():
        raise InvalidInputError(
            "extreme_values",
            "The model's predictions overflow on these rows. Send rows nearer its training range.",
        )
    return residuals


def _scale(fitted: Fitted | None) -> Iterator[Note]:
    if fitted is not None and isinstance(model := fitted.model, Regression):
        if name := model.spec.target_transform:
            yield Note("residuals_transformed", f"The residuals are of the {name} of the target, as fitted.")
        if model.spread is not None:
            yield Note(
                "residuals_rescaled", "Each residual is divided by the relative size of the noise there."
            )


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
