"""The default search among polynomials. Its stages run in turn, each as far as the budget allows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from parafit.core.cost import Variables
from parafit.core.features.encoder import Encoding
from parafit.core.features.terms import Degrees
from parafit.core.polynomial.design import can_transform
from parafit.core.polynomial.spec import Spec
from parafit.core.polynomial.swings import LOWEST_SWINGING_ORDER, MOST_SWING, Probes
from parafit.core.polynomial.trainer import PolynomialTrainer
from parafit.core.rows import Header
from parafit.core.selection.defaults import beyond, level_options, two_valued
from parafit.core.selection.search import Search
from parafit.core.selection.validation import Trial
from parafit.limits import Limits

_HIGHEST_ORDER, _MOST_TERMS = 10, 600
# Rows × terms², which the pass over the rows costs: a few seconds.
_MOST_WORK = 2e10
_MOST_TEXTBOOK_TERMS = 130
_TEXTBOOK_RIDGES = (1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0)
# With this many rows per term ridge gains too little to be worth the loss of the p-values.
_AMPLE_ROWS = 10
_RIDGES = (1e-5, 1e-4, 1e-3, 1e-2, 0.1)
_MOST_PRODUCTS, _MOST_POWERS, _MOST_FEATURES = 120, 300, 100
# A fit that leaves this share of the target's variance is as good as exact, and may go on as it is.
_NEARLY_EXACT = 1e-6
_MOST_WIDENINGS = 3
_EXPLODES = "Past the ends of the rows it would grow as a cube or faster."
_SWINGS = "It swings away from the rows in a gap between them."


def default_orders(
    n_rows: int, header: Header, intercept: bool, limits: Limits, most_terms: int = _MOST_TERMS
) -> range:
    """Up to the highest order with two rows per term (order 2: more rows than terms), and at least to 1."""
    variables = Variables.of(header, Encoding())

    def affordable(order: int) -> bool:
        n_terms = Degrees(order).count(variables.n_numbers, variables.indicators)
        adds = n_terms > Degrees(order - 1).count(variables.n_numbers, variables.indicators)
        supported = n_terms < n_rows if order == 2 else 2 * n_terms <= n_rows
        quick = len(header.features) == 1 or n_rows * n_terms**2 <= _MOST_WORK
        return adds and supported and quick and n_terms <= min(most_terms, limits.terms)

    highest = 1
    while highest < min(_HIGHEST_ORDER, limits.order) and affordable(highest + 1):
        highest += 1
    return range(0 if intercept else 1, highest + 1)


def default_search(search: Search, common: Spec, likelihoods: bool, least_target: float) -> None:
    """With `likelihoods` a criterion will choose, and only textbook polynomials are tried."""
    stages = _Stages(search, replace(common, **level_options(search)), least_target)
    stages.textbook()
    if likelihoods or stages.exact:
        return
    stages.additive()
    stages.fewer_variables()
    stages.products()
    for _ in range(_MOST_WIDENINGS):
        if not stages.widen():
            break


class _Stages:
    def __init__(self, search: Search, common: Spec, least_target: float) -> None:
        rows, self._sample = search.validator.rows, search.validator.training.sample
        self._search, self._common, self._header, self._n_rows = search, common, rows.header, rows.n_rows
        self._probes = Probes.of(self._sample, rows.header)
        binary, width = two_valued(search), len(rows.features)
        self._d = width - len(rows.header.levels) - binary
        self._targets = [
            name for name in ("log", "sqrt") if common.intercept and can_transform(name, least_target)
        ]
        order = int(
            np.clip(_MOST_POWERS // max(min(self._d, _MOST_FEATURES), 1), 2, 8 if self._d > 2 else 16)
        )
        self._smooth = replace(
            common,
            order=min(order, search.limits.order),
            interaction_order=1,
            penalty="graded",
            binary_as_category=binary > 0,
            max_features=_MOST_FEATURES if width > _MOST_FEATURES else None,
            extrapolation="linear",
        )
        self._additive: list[Trial] = []

    @property
    def exact(self) -> bool:
        leader = self._search.leader()
        return leader is not None and leader[2] <= 1e-6 * _NEARLY_EXACT * self._sample.y.var()

    def textbook(self) -> None:
        """Every term up to each order: plain if there is a row per term, and with ridge if rows are scarce."""
        search, common, specs = self._search, self._common, list[Spec]()
        for order in default_orders(
            self._n_rows, self._header, common.intercept, search.limits, _MOST_TEXTBOOK_TERMS
        ):
            (trainer,) = PolynomialTrainer.of([replace(common, order=order)], self._header)
            if specs and (
                trainer.n_terms > min(_MOST_TERMS, search.limits.terms) or not search.affords([trainer], 0.2)
            ):
                break
            ridges = [0.0] * (trainer.n_terms <= self._n_rows)
            ridges += _TEXTBOOK_RIDGES * bool(order and self._n_rows < _AMPLE_ROWS * trainer.n_terms)
            specs += [replace(common, order=order, ridge=ridge) for ridge in ridges]
        for trainer in PolynomialTrainer.of(specs, self._header):
            trial, start = self._guarded(search.run(trainer))
            for c, spec in enumerate(trainer.specs):
                if spec.order > 2 and trial.score[c] > _NEARLY_EXACT * self._sample.y.var():
                    search.unsafe.setdefault(start + c, _EXPLODES)
        self._attempt([replace(spec, extrapolation="linear") for spec in specs if spec.order > 1], 0.5)

    def additive(self) -> None:
        """Each variable's own powers: first for each shape of the numbers, then of the target."""
        smooth = self._smooth
        shapes = [smooth, *[replace(smooth, transform=True), replace(smooth, ranks=True)] * bool(self._d)]
        for shape in shapes:
            self._additive += self._attempt(self._by_order(shape), 1)
        leader = self._search.leader(self._additive)
        for name in self._targets if leader else ():
            assert leader is not None
            self._additive += self._attempt(
                self._by_order(replace(leader[1], order=smooth.order, target_transform=name)), 1
            )

    def fewer_variables(self) -> None:
        """Where numbers are many: the most relevant few, and polynomials in the principal components."""
        width, smooth = len(self._header.features), self._smooth
        if self._n_rows < 10 * width:
            for most in (m for m in (3, 10, 30) if 2 * m <= width):
                self._attempt(
                    self._by_order(replace(smooth, order=min(smooth.order, 3), max_features=most)), 1
                )
        for most in (
            m for m in (5, 12, 25) if 2 * m <= min(self._d, self._n_rows) and self._n_rows < 30 * width
        ):
            projected = replace(smooth, projection=most, max_features=None, max_interactions=_MOST_PRODUCTS)
            specs = [
                replace(projected, order=order, interaction_order=None, ridge=ridge)
                for order in (1, 2, 3)
                for ridge in _RIDGES
            ]
            self._attempt(specs, 1)

    def products(self) -> None:
        """Pairs and triples of the most relevant variables, added to the best two additive models."""
        tried = [trial for trial in self._additive if not np.isnan(trial.score).all()]
        if len(self._header.features) < 2:
            return
        for trial in sorted(tried, key=lambda trial: np.nanmin(trial.score))[:2]:
            top = replace(trial.trainer.specs[-1], max_interactions=_MOST_PRODUCTS)
            top = replace(top, order=max(top.order, 3))
            for highest in (3, 2):
                shapes = [replace(top, interaction_order=mixed) for mixed in range(2, highest + 1)]
                if self._attempt(
                    [replace(shape, ridge=ridge) for shape in shapes for ridge in _RIDGES], 1.5, 0.7
                ):
                    break

    def widen(self) -> bool:
        """Tries the neighbours of the leader's ridge. True if one of them now leads at an edge."""
        leader = self._search.leader()
        if leader is None or not leader[1].ridge:
            return False
        trial, spec, _ = leader
        assert isinstance(trial.trainer, PolynomialTrainer)
        ridges = beyond(
            spec.ridge, {each.ridge for each in trial.trainer.specs if each.ridge}, 3.2, 1e-9, 1e4
        )
        step = self._search.steps[next(at for at, each in enumerate(self._search.trials) if each is trial)]
        trainers = trial.trainer.with_candidates([replace(spec, ridge=ridge) for ridge in ridges])
        trials = [
            self._guarded(each)[0]
            for each in (self._search.run(one, step) for one in trainers if self._search.affords([one]))
        ]
        leader = self._search.leader()
        return bool(
            leader
            and any(leader[0] is each for each in trials)
            and leader[1].ridge in (ridges[0], ridges[-1])
        )

    def _by_order(self, top: Spec) -> list[Spec]:
        orders = sorted({min(order, top.order) for order in (1, 2, 4, 8, 16)}) if self._d else [1]
        return [replace(top, order=order, ridge=ridge) for order in orders for ridge in _RIDGES]

    def _attempt(self, specs: Sequence[Spec], step: float, share: float = 0.4) -> list[Trial]:
        trainers = PolynomialTrainer.of(specs, self._header)
        if any(each.n_terms > self._search.limits.terms for each in trainers) or not self._search.affords(
            trainers, share
        ):
            return []
        return [self._guarded(self._search.run(trainer, step))[0] for trainer in trainers]

    @np.errstate(all="ignore")
    def _guarded(self, trial: Trial) -> tuple[Trial, int]:
        """The newest trial and the number of its first candidate, having set aside the curves that swing."""
        start, trainer = int(self._search.starts[-2]), trial.trainer
        assert isinstance(trainer, PolynomialTrainer)
        if self._probes is not None and len(trial.failures) < len(trial.score):
            curves = trainer.trained_on_all(self._search.validator.training).predict(self._probes.x)
            for c in np.flatnonzero(~(self._probes.swings(curves).max(axis=1) <= MOST_SWING)).tolist():
                exact = trial.score[c] <= _NEARLY_EXACT * self._sample.y.var()
                if trainer.specs[c].order >= LOWEST_SWINGING_ORDER and not exact and c not in trial.failures:
                    self._search.unsafe[start + c] = _SWINGS
        return trial, start
