"""Joins the Gaussian classifiers' core to their schemas."""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any, Self

import numpy as np

from parafit.core.gaussian import fitting, stored
from parafit.core.gaussian.contest import GaussianContest
from parafit.core.gaussian.decisions import Decider, Tally
from parafit.core.gaussian.held_out import Variants
from parafit.core.gaussian.model import Model, from_parameters
from parafit.core.gaussian.oriented import COMMON_AXES, ROTATION_BUDGET, cost_in_fits
from parafit.core.gaussian.search import WORK_ALLOWED, Search, Shape, check_limits, default_search, grid
from parafit.core.gaussian.spec import (
    Beliefs,
    ClassPriors,
    MapPrior,
    Spec,
    as_array,
    class_numbers,
    class_priors,
)
from parafit.core.gaussian.structures import FULL, SHARED_FULL, STRUCTURES, TEXTBOOK
from parafit.core.gaussian.summary import Detail
from parafit.core.rows import Rows
from parafit.core.types import Floats, Label
from parafit.errors import InvalidInputError, quote, quote_all
from parafit.limits import Limits
from parafit.notes import Note, count
from parafit.schemas import gaussian as schemas
from parafit.server.operations.families.base import Arrays, Evaluation, Fitted, Scores
from parafit.server.operations.families.gaussian_parameters import describe
from parafit.server.operations.families.gaussian_scores import UNDECIDED, score

_SIMPLER = "Use a shared or diagonal covariance, or fewer features."
_LISTS = ("covariances", "estimators", "pooling", "shrinkage", "tails", "transform", "temperature")


class Gaussian(Fitted):
    kind = "gaussian"
    classifies = True
    metrics = ("log_loss", "error_rate", "brier")
    options = schemas.GaussianOptions

    def __init__(self, model: Model) -> None:
        self.model = model
        self.spec = self.publish(model.spec)
        self.features, self.classes, self.notes = model.features, model.classes, model.notes
        self.n_rows = 0 if model.summary is None else int(model.summary.counts.sum())
        self.n_parameters, self.log_likelihood = model.n_parameters, model.log_likelihood

    @classmethod
    def fit(cls, spec: schemas.GaussianSpec, rows: Rows, limits: Limits) -> Self:
        cls.check(spec, rows, limits)
        return cls(fitting.fit(core_spec(spec), rows))

    @classmethod
    def check(cls, spec: schemas.GaussianSpec, rows: Rows, limits: Limits) -> None:
        _check(core_spec(spec), rows.classes, len(rows.features), limits)

    @classmethod
    def given(cls, spec: schemas.GaussianSpec, given: schemas.GivenGaussian, limits: Limits) -> Self:
        n_classes, d = len(given.classes), len(given.features or (given.means or [[]])[0])
        features = given.features or (["x"] if d == 1 else [f"x{j + 1}" for j in range(d)])
        if not d or len(set(features)) < d:
            raise InvalidInputError(
                "invalid_parameters", "given needs at least one feature, each named once."
            )
        if len({type(label) for label in given.classes}) > 1 or len(set(given.classes)) < n_classes:
            raise InvalidInputError(
                "invalid_parameters", "given.classes must be distinct labels of one type."
            )
        _check_sizes(n_classes, d, limits)
        order = sorted(range(n_classes), key=given.classes.__getitem__)
        means = as_array(given.means, (n_classes, d), "given.means")[order]
        n_matrices = 1 if len(given.covariances) == 1 else n_classes
        covariances = as_array(given.covariances, (n_matrices, d, d), "given.covariances")
        covariances = covariances[order] if n_matrices > 1 else covariances
        classes = [given.classes[k] for k in order]
        truthful = _given_spec(core_spec(spec), covariances)
        return cls(from_parameters(truthful, features, classes, means, covariances))

    @classmethod
    def contest(
        cls,
        search: schemas.GaussianSearch | None,
        rows: Rows,
        metric: str,
        n_folds: int | None,
        limits: Limits,
    ) -> GaussianContest:
        search = search or schemas.GaussianSearch(kind="gaussian")
        named = any(getattr(search, name) for name in _LISTS)
        common = Spec(
            standardize=not named if search.standardize is None else search.standardize,
            priors=_priors(search.priors),
            equal_priors=search.equal_priors,
            map_prior=_map_prior(search.map_prior),
        )
        shape = Shape(rows.n_rows, len(rows.features), len(rows.classes), n_folds)
        candidates = _named_search(search, common, limits) if named else default_search(common, shape, limits)
        for structure in {spec.canonical.covariance for spec in candidates.specs}:
            _check(common._replace(covariance=structure), rows.classes, shape.d, limits)
        check_limits(limits, candidates, shape)
        _check_rotations(candidates, shape, limits)
        # Unasked, a degenerate candidate is left out rather than refitted for minutes.
        affordable = int(5 * WORK_ALLOWED / shape.work_per_fit(candidates) * len(candidates.specs))
        return GaussianContest(
            candidates, rows, metric, limits.fits if named else min(limits.fits, affordable)
        )

    @staticmethod
    def publish(core_spec: Spec) -> schemas.GaussianSpec:
        fields: dict[str, Any] = core_spec._asdict() | {
            "kind": "gaussian",
            "covariance": core_spec.covariance.name,
        }
        if core_spec.priors is not None:
            fields["priors"] = [{"label": label, "probability": value} for label, value in core_spec.priors]
        fields["map_prior"] = None
        if core_spec.conjugate and (prior := core_spec.map_prior):
            means = [{"label": label, "mean": mean} for label, mean in prior.class_means or ()]
            fields["map_prior"] = vars(prior) | {"class_means": means or None}
        return schemas.GaussianSpec.model_validate(fields)

    @classmethod
    def load(
        cls, spec: schemas.GaussianSpec, features: Sequence[str], classes: Sequence[Label], arrays: Arrays
    ) -> Self:
        return cls(stored.from_arrays(core_spec(spec), features, classes, arrays))

    def arrays(self) -> Arrays:
        return stored.to_arrays(self.model)

    def parameters(self, expand: Sequence[str], limits: Limits) -> schemas.GaussianParameters:
        return describe(self.model, expand, limits)

    def scorer(self, options: schemas.GaussianOptions) -> Callable[[Floats], Scores]:
        return partial(score, self._decider(options), frozenset(options.include or ()))

    def evaluate(self, rows: Rows, options: schemas.GaussianOptions) -> Evaluation:
        places = class_numbers(rows.classes, self.classes)
        unknown = quote_all(label for label, place in zip(rows.classes, places, strict=True) if place < 0)
        if (places < 0).all():
            raise InvalidInputError(
                "unknown_classes",
                f"None of the labels {unknown} is among the model's classes, {quote_all(self.classes)}. "
                "Send the same labels, in the same type.",
            )
        tally = rows.reduce(partial(self._decider(options).judge, places), Tally.merge)
        if not (np.isfinite(tally.sums).all() and tally.sums[0] > 1e-300):
            raise InvalidInputError("extreme_values", "The weights are too large or too small. Rescale them.")
        notes = []
        if tally.n_unknown:
            message = f"{count(tally.n_unknown, 'row')} had a class that the model lacks ({unknown})."
            notes.append(
                Note("unknown_classes", f"{message} They count as wrong, but not in the confusion table.")
            )
        if tally.n_rejected:
            message = f"{count(tally.n_rejected, 'row')} {UNDECIDED.message}"
            notes.append(
                Note(UNDECIDED.code, f"{message} The error rate and the confusion table leave them out.")
            )
        return Evaluation(tally.metrics, tally.confusion, notes)

    def update(self, rows: Rows, limits: Limits) -> Self:
        classes = list(dict.fromkeys([*self.classes, *rows.classes]))
        if {type(label) for label in rows.classes} != {type(self.classes[0])}:
            raise InvalidInputError(
                "mixed_labels",
                f"The label {quote(rows.classes[0])} is not of the same type as the model's, such as "
                f"{quote(self.classes[0])}. Send labels of that type.",
            )
        if self.spec.priors is not None and (new := classes[len(self.classes) :]):
            raise InvalidInputError(
                "model_not_updatable",
                f"This model has given priors, with none for the new class {quote_all(new)}. Fit a new one.",
            )
        _check(self.model.spec, classes, len(self.features), limits)
        return type(self)(fitting.update(self.model, rows))

    def _decider(self, options: schemas.GaussianOptions) -> Decider:
        priors = class_priors(_priors(options.priors), options.equal_priors, self.classes)
        losses = None
        if options.loss_matrix is not None:
            losses = as_array(options.loss_matrix, (len(self.classes),) * 2, "loss_matrix")
        return Decider(
            self.model, self.model.priors if priors is None else priors, losses, options.reject_below
        )


def core_spec(spec: schemas.GaussianSpec) -> Spec:
    return Spec(*(getattr(spec, name) for name in Spec._fields))._replace(
        covariance=STRUCTURES[spec.covariance],
        priors=_priors(spec.priors),
        map_prior=_map_prior(spec.map_prior),
    )


def _priors(priors: Sequence[schemas.ClassPrior] | None) -> ClassPriors | None:
    return None if priors is None else tuple((prior.label, prior.probability) for prior in priors)


def _map_prior(prior: schemas.MapPrior | None) -> MapPrior | None:
    if prior is None:
        return None
    means = None if prior.class_means is None else [(each.label, each.mean) for each in prior.class_means]
    return MapPrior(prior.mean, means, prior.mean_weight, prior.scale, prior.degrees_of_freedom)


def _check_sizes(n_classes: int, d: int, limits: Limits) -> None:
    limits.check("classes", n_classes, "Classes", "If the target is a quantity, fit a polynomial.")
    limits.check("features", d, "Features")


def _check(spec: Spec, classes: Sequence[Label], d: int, limits: Limits) -> None:
    if len(classes) < 2:
        raise InvalidInputError(
            "too_few_classes",
            f"Every row has the class {quote_all(classes)}. Send rows of two classes or more.",
        )
    _check_sizes(len(classes), d, limits)
    structure = spec.canonical.covariance
    predictive = spec.estimator == "predictive"
    detail = Detail.FULL if predictive and structure.correlated else structure.detail
    limits.check("summary_cells", detail.cells(len(classes), d), "Numbers in the covariances", _SIMPLER)
    if predictive and not structure.closed_form:
        raise InvalidInputError(
            "option_not_applicable",
            f"{structure.name} has no conjugate prior to predict from. Use the estimator map.",
        )
    if structure.code in COMMON_AXES and len(classes) * d**3 > ROTATION_BUDGET:
        raise InvalidInputError(
            "limit_exceeded", f"{structure.name} would take too long with this many features. Use VEE or EVV."
        )
    Beliefs.of(spec, classes, d)


def _check_rotations(search: Search, shape: Shape, limits: Limits) -> None:
    """Common axes are sought again in every fold, once for all poolings and shrinkages."""
    estimated = {(spec.covariance.code, spec.estimator, spec.transform) for spec in search.specs}
    per_fold = sum(cost_in_fits(code, shape.d, shape.n_classes) for code, _, _ in estimated)
    fits = per_fold * (shape.n_folds or shape.n_rows)
    limits.check("fits", fits, "The fits that EVE and VVE count as", "Use fewer folds, or VEE or EVV.")


def _named_search(search: schemas.GaussianSearch, common: Spec, limits: Limits) -> Search:
    structures = [STRUCTURES[name] for name in search.covariances] if search.covariances else TEXTBOOK
    n_candidates = len(structures) * prod(len(getattr(search, name) or [0]) for name in _LISTS[1:])
    limits.check("candidates", n_candidates, "Candidates", "Shorten the lists.")
    specs = [
        spec
        for transform in search.transform or [False]
        for estimator in search.estimators or ["ml"]
        for spec in grid(
            common._replace(transform=transform, estimator=estimator),
            structures,
            search.pooling or [0.0],
            search.shrinkage or [0.0],
        )
    ]
    return Search(specs, Variants(search.tails or [None], search.temperature or [1.0]))


def _given_spec(spec: Spec, covariances: Floats) -> Spec:
    """The spec that tells the truth about given parameters."""
    if spec.estimator != "ml" or spec.pooling or spec.shrinkage or spec.auto_shrinkage or spec.transform:
        raise InvalidInputError(
            "option_not_applicable",
            "Given parameters are used as they are. Leave out estimator, pooling, shrinkage and transform.",
        )
    structure, variances = spec.covariance, np.einsum("kii->ki", covariances)
    shared = bool((covariances == covariances[0]).all())
    diagonal = np.count_nonzero(covariances) == np.count_nonzero(variances)
    keeps_variances = np.allclose(structure.restrict(variances), variances, atol=0)
    restricted = structure.correlated or (diagonal and keeps_variances)
    if structure is SHARED_FULL and not shared:
        structure = FULL
    elif not (structure.closed_form and restricted and (shared or not structure.shared)):
        raise InvalidInputError(
            "invalid_parameters",
            f"given.covariances are not known to be {structure.name}. Leave spec.covariance out.",
        )
    return spec._replace(covariance=structure, equal_priors=spec.priors is None)
