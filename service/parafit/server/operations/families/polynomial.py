"""Polynomial regression as the operations see it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from typing import Self

import numpy as np
from scipy.special import stdtrit

from parafit.caching import cached_property
from parafit.core.polynomial import search as defaults
from parafit.core.polynomial.arrays import from_arrays, to_arrays
from parafit.core.polynomial.contest import PolynomialContest
from parafit.core.polynomial.fit import fit, measure, update
from parafit.core.polynomial.model import Model, Spec, r_squared
from parafit.core.polynomial.plain import Plain, plain_form
from parafit.core.polynomial.terms import count_terms
from parafit.core.rows import Rows
from parafit.core.types import Floats, Label
from parafit.errors import InvalidInputError, quote_all
from parafit.limits import Limits
from parafit.notes import Note, count
from parafit.schemas.polynomial import (
    PolynomialOptions,
    PolynomialParameters,
    PolynomialSearch,
    PolynomialSpec,
)
from parafit.server.operations.families.base import Arrays, Evaluation, Fitted, Scores

_OUTSIDE = Note("outside_training_range", "fell outside the range of the training rows, so may be far off.")
_NO_INTERVAL = Note(
    "no_interval", "got no interval, as the fit has no rows to spare for estimating the noise."
)
_AMPLE_DIGITS = 8
_FEWER_TERMS = "Use a lower order or fewer features."


class Polynomial(Fitted):
    kind = "polynomial"
    classifies = False
    metrics = ("mse",)
    options = PolynomialOptions

    def __init__(self, model: Model) -> None:
        self.model = model
        self.spec = self.publish(model.spec)
        self.features = model.features
        self.classes = ()
        self.n_rows = model.summary.n_rows
        self.n_parameters = len(model.kept) + 1  # the noise variance too
        self.log_likelihood = model.log_likelihood

    @cached_property
    def notes(self) -> list[Note]:  # type: ignore[override]
        return list(self._notes())

    @classmethod
    def fit(cls, spec: PolynomialSpec, rows: Rows, limits: Limits) -> Self:
        cls.check(spec, rows, limits)
        return cls(fit(rows, core_spec(spec)))

    @classmethod
    def check(cls, spec: PolynomialSpec, rows: Rows, limits: Limits) -> None:
        width = _check_size(spec.order, rows, max(spec.bagging, 1), limits)
        remedy = "Use a smaller bagging, or fewer terms."
        limits.check("resamples", spec.bagging, "Bootstrap samples")
        limits.check("simulated_cells", spec.bagging * rows.n_rows * width, "Samples × rows × terms", remedy)

    @classmethod
    def contest(
        cls, search: PolynomialSearch | None, rows: Rows, metric: str, n_folds: int | None, limits: Limits
    ) -> PolynomialContest:
        search = search or PolynomialSearch(kind="polynomial")
        shape = rows.n_rows, len(rows.features), search.intercept, limits
        if search.orders is None and search.ridge is None:
            specs = defaults.default_candidates(*shape)
        else:
            orders, ridges = search.orders or defaults.default_orders(*shape), search.ridge or [0.0]
            limits.check("candidates", len(orders) * len(ridges), "Orders × ridge values")
            specs = [Spec(order, ridge, search.intercept) for order in orders for ridge in ridges]
        limits.check("candidates", len(specs), "Candidates")
        # Each fold has a summary, and each ridge value a solution of the same size.
        n_summaries = (n_folds or 0) + len({spec.ridge for spec in specs})
        _check_size(max(spec.order for spec in specs), rows, n_summaries, limits)
        return PolynomialContest(specs, limits)

    @staticmethod
    def publish(core_spec: Spec) -> PolynomialSpec:
        return PolynomialSpec(kind="polynomial", **asdict(core_spec))

    @classmethod
    def load(
        cls, spec: PolynomialSpec, features: Sequence[str], classes: Sequence[Label], arrays: Arrays
    ) -> Self:
        if classes:
            raise InvalidInputError("invalid_model", "A polynomial model has no classes. Export it again.")
        return cls(from_arrays(core_spec(spec), tuple(features), arrays))

    def arrays(self) -> Arrays:
        return to_arrays(self.model)

    def parameters(self, expand: Sequence[str], limits: Limits) -> PolynomialParameters:
        model, plain = self.model, self._plain
        return PolynomialParameters(
            kind="polynomial",
            terms=[model.basis.terms.name(term, self.features) for term in model.kept.tolist()],
            coefficients=_listed(plain.coefficients),
            standard_errors=None if plain.standard_errors is None else _listed(plain.standard_errors),
            p_values=None if plain.p_values is None else _listed(plain.p_values),
            noise_sd=model.noise_sd,
            r_squared=_finite(r_squared(model.mse, model.summary, model.spec.intercept)),
        )

    def scorer(self, options: PolynomialOptions) -> Callable[[Floats], Scores]:
        model, margin = self.model, math.nan
        if model.noise_sd is not None:
            margin = -float(stdtrit(model.degrees_of_freedom, (1 - options.level) / 2)) * model.noise_sd
        return partial(_score, model, margin, options.mean_interval)

    def evaluate(self, rows: Rows, options: PolynomialOptions) -> Evaluation:
        mse, explained = measure(self.model, rows)
        message = "The error is too large for a number: some rows lie far outside the training range."
        notes = [] if math.isfinite(mse) else [Note("metric_overflow", message)]
        return Evaluation({"mse": _finite(mse), "r_squared": _finite(explained)}, notes=notes)

    def update(self, rows: Rows, limits: Limits) -> Self:
        _check_size(self.model.spec.order, rows, 1, limits)
        return type(self)(update(self.model, rows))

    @cached_property
    def _plain(self) -> Plain:
        return plain_form(self.model)

    def _notes(self) -> Iterator[Note]:
        model, terms = self.model, self.model.basis.terms
        constant = model.basis.half == 0
        if model.spec.order and constant.any():
            names = quote_all(self.features[j] for j in np.flatnonzero(constant))
            yield Note("constant_feature", f"Ignored for having one value in every row: {names}.")
        if len(model.kept) < len(terms):
            explained = (constant[terms.features] & (terms.powers > 0)).any(axis=1)
            explained[0] = explained[model.kept] = True
            if repeats := np.flatnonzero(~explained).tolist():
                names = quote_all(terms.name(term, self.features) for term in repeats)
                dropped = f"Dropped {count(len(repeats), 'term')}"
                yield Note(
                    "dropped_terms", f"{dropped} that the rows cannot tell from earlier ones: {names}."
                )
        if model.noise_sd is None:
            message = "The curve uses up the rows, so the noise, standard errors and intervals are unknown."
            yield Note("no_residual_freedom", f"{message} More rows or a lower order would give them.")
        if model.reliable_digits < _AMPLE_DIGITS:
            digits = count(max(int(model.reliable_digits), 1), "digit")
            yield Note(
                "ill_conditioned",
                f"The terms nearly repeat each other, so the fit is reliable to only about {digits}. "
                "Far outlying x values can do this. A lower order or ridge helps.",
            )
        if not self._plain.faithful:
            yield Note(
                "imprecise_coefficients",
                "The plain coefficients cannot reproduce the fit in double precision. Predictions do not use "
                "them and are unaffected. Centre and scale x for coefficients that can be used elsewhere.",
            )


def core_spec(spec: PolynomialSpec) -> Spec:
    return Spec(spec.order, spec.ridge, spec.intercept, spec.bagging, spec.seed)


def _check_size(order: int, rows: Rows, n_summaries: int, limits: Limits) -> int:
    """Returns the width of a summary."""
    limits.check("order", order, "The order")
    n_terms = count_terms(len(rows.features), order)
    what = f"Terms of order {order} in {count(len(rows.features), 'feature')}"
    limits.check("terms", n_terms, what, _FEWER_TERMS)
    limits.check("summary_cells", n_summaries * (n_terms + 1) ** 2, "Numbers in the summaries", _FEWER_TERMS)
    return n_terms + 1


def _score(model: Model, margin: float, mean_interval: bool, x: Floats) -> Scores:
    """`margin` is the t quantile times the noise's standard deviation, or NaN if that is unknown."""
    with np.errstate(all="ignore"):
        mean, variance = model.predict_with_variance(x)
        reach = margin * np.sqrt(variance + 1)
        outputs = {"predictions": mean, "lower": mean - reach, "upper": mean + reach}
        if mean_interval:
            reach = margin * np.sqrt(variance)
            outputs |= {"mean_lower": mean - reach, "mean_upper": mean + reach}
        counts = {_NO_INTERVAL: len(x)} if math.isnan(margin) else {}
        # Neither a missing value nor a far one is inside the range, so most requests end here.
        basis = model.summary.basis
        inside = (x >= basis.low) & (x <= basis.high)
        if inside.all() and np.isfinite(outputs["upper"]).all():
            return Scores(outputs, None, counts)
    unscored = ~np.isfinite(mean) | np.isnan(x).any(axis=1)
    for values in outputs.values():
        values[~np.isfinite(values)] = np.nan
    counts[_OUTSIDE] = int(np.count_nonzero(~inside.all(axis=1) & ~unscored))
    return Scores(outputs, unscored if unscored.any() else None, counts)


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def _listed(values: Floats) -> list[float | None]:
    return [_finite(value) for value in values.tolist()]
