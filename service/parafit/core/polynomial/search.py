"""The default search among polynomials. Its stages run in turn, each as far as the budget allows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from parafit.core.cost import Variables
from parafit.core.features.encoder import Encoding
from parafit.core.features.terms import Degrees
from parafit.core.polynomial.design import can_transform
from parafit.core.polynomial.spec import Spec
from parafit.core.polynomial.swings import LOWEST_SWINGING_ORDER, MOST_SWING, Probes
from parafit.core.polynomial.trainer import PolynomialTrainer
from parafit.core.rows import Header
from parafit.core.selection.defaults import beyond, max_levels, two_valued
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
_PAID = 0.9  # of the additive model's error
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
    stages = _Stages(search, replace(common, max_levels=max_levels(search)), least_target)
    stages.textbook()
    if likelihoods or stages.exact:
        return
    stages.additive()
    stages.fewer_variables()
    stages.more_levels()
    stages.products()
    stages.more_products()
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
        if width == 1:
            order = min(order, max(len(np.unique(self._sample.x)) - 1, 1))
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
        return leader is not None and leader.score <= _NEARLY_EXACT**2 * self._sample.y.var()

    def textbook(self) -> None:
        """Every term up to each order: plain if there is a row per term, and ridged if rows are scarce."""
        search, common, specs = self._search, self._common, list[Spec]()
        for order in default_orders(
            self._n_rows, self._header, common.intercept, search.limits, _MOST_TEXTBOOK_TERMS
        ):
            trainer = PolynomialTrainer([replace(common, order=order)], self._header)
            if specs and (
                trainer.n_terms > min(_MOST_TERMS, search.limits.terms) or not search.affords([trainer], 0.2)
            ):
                break
            ridges = [0.0] * (trainer.n_terms <= self._n_rows)
            ridges += _TEXTBOOK_RIDGES * bool(order and self._n_rows < _AMPLE_ROWS * trainer.n_terms)
            specs += [replace(common, order=order, ridge=ridge) for ridge in ridges]
        self._run(PolynomialTrainer.of(specs, self._header))
        self._attempt([replace(spec, extrapolation="linear") for spec in specs if spec.order > 1])

    def additive(self) -> None:
        """Each variable's own powers: first for each shape of the numbers, then of the target."""
        smooth = self._smooth
        for shape in [
            smooth,
            *[replace(smooth, transform=True), replace(smooth, ranks=True)]
            * bool(self._d and smooth.intercept),
        ]:
            self._additive += self._attempt(self._by_order(shape))
        for shape, name in product(self._best_additive()[:1], self._targets):
            self._additive += self._attempt(self._by_order(replace(shape, target_transform=name)))

    def fewer_variables(self) -> None:
        """Where numbers are many: the most relevant few, and polynomials in the principal components."""
        width, smooth = len(self._header.features), self._smooth
        for most in (m for m in (3, 10, 30) if 2 * m <= width and self._n_rows < 10 * width):
            self._attempt(self._by_order(replace(smooth, order=min(smooth.order, 2), max_features=most)))
        if not smooth.intercept:  # a projection moves the origin
            return
        for most in (
            m for m in (5, 12, 25) if 2 * m <= min(self._d, self._n_rows) and self._n_rows < 30 * width
        ):
            top = replace(
                smooth,
                projection=most,
                max_features=None,
                interaction_order=None,
                max_interactions=_MOST_PRODUCTS,
            )
            self._attempt(_with_ridges([replace(top, order=order) for order in (1, 2, 3)]))

    def more_levels(self) -> None:
        """Where rarer levels were left out: the best additive model, with an indicator for each."""
        for top in self._best_additive()[: self._common.max_levels is not None]:
            self._attempt(
                self._by_order(replace(top, max_levels=max_levels(self._search, generous=True))), 0.6
            )

    def products(self) -> None:
        """Pairs and triples of the most relevant variables, added to each target's best additive model."""
        if len(self._header.features) < 2:
            return
        ranked = self._best_additive()
        by_target = {top.target_transform: top for top in reversed(ranked)}.values()
        for top in sorted(by_target, key=ranked.index) if self._targets else ranked[:2]:
            top = replace(top, order=max(top.order, 3), max_interactions=_MOST_PRODUCTS)
            degrees = (2, 2), (top.order, 2), (top.order, 3)
            shapes = [replace(top, order=order, interaction_order=mixed) for order, mixed in degrees]
            if not self._attempt(_with_ridges(shapes), 0.6):
                self._attempt(_with_ridges(shapes[:-1]), 0.6)

    def more_products(self) -> None:
        """Where products paid well: those of higher degrees, and those of more variables."""
        leader, additive = self._search.leader(), self._search.leader(self._additive)
        if not (
            leader and additive and leader.spec.max_interactions and leader.score < _PAID * additive.score
        ):
            return
        top = replace(leader.spec, order=max(self._smooth.order, 3), interaction_order=3)
        self._attempt(
            _with_ridges([replace(top, interaction_order=mixed) for mixed in (4, 6) if mixed <= top.order]),
            0.7,
        )
        wider = replace(top, max_interactions=3 * _MOST_PRODUCTS)
        if PolynomialTrainer([wider], self._header).n_terms > PolynomialTrainer([top], self._header).n_terms:
            self._attempt(_with_ridges([replace(wider, interaction_order=2), wider]), 0.9)

    def widen(self) -> bool:
        """Tries the neighbours of the leader's ridge. True if one of them now leads at an edge."""
        search, leader = self._search, self._search.leader()
        if leader is None or not leader.spec.ridge:
            return False
        trainer, spec = leader.trial.trainer, leader.spec
        assert isinstance(trainer, PolynomialTrainer)
        ridges = beyond(spec.ridge, {each.ridge for each in trainer.specs if each.ridge}, 3.2, 1e-8, 1e4)
        wider = trainer.with_candidates([replace(spec, ridge=ridge) for ridge in ridges])
        trials, new = self._run(wider) if search.affords(wider) else [], search.leader()
        return new is not None and new.trial in trials and new.spec.ridge in (ridges[0], ridges[-1])

    def _best_additive(self) -> list[Spec]:
        """The highest spec of each additive trial, the best first."""
        scores = {trial: leader.score for trial in self._additive if (leader := self._search.leader([trial]))}
        return [trial.trainer.specs[-1] for trial in sorted(scores, key=scores.__getitem__)]

    def _by_order(self, top: Spec) -> list[Spec]:
        orders = sorted({min(order, top.order) for order in (1, 2, 3, 5, 8, 16)}) if self._d else [1]
        return _with_ridges([replace(top, order=order) for order in orders])

    def _attempt(self, specs: Sequence[Spec], share: float = 0.4) -> list[Trial]:
        search, trainers = self._search, PolynomialTrainer.of(specs, self._header)
        within = all(trainer.n_terms <= search.limits.terms for trainer in trainers)
        return self._run(trainers) if within and search.affords(trainers, share) else []

    def _run(self, trainers: Sequence[PolynomialTrainer]) -> list[Trial]:
        search, trials = self._search, []
        for trainer in trainers:
            start = int(search.starts[-1])
            trials.append(search.run(trainer, np.array([self._step(spec) for spec in trainer.specs])))
            search.unsafe |= {start + c: reason for c, reason in self._dangers(trainer, trials[-1])}
        return trials

    def _step(self, spec: Spec) -> float:
        """How much harder to read it is than a line or a parabola."""
        if spec.encoding.relevance:
            return 1.5 if spec.interaction_order == 1 else 1.75
        bends = 0.15 * spec.order if spec.order <= 2 else 1.25 + 0.05 * spec.order
        ridged = (1.0 if len(self._header.features) <= 2 else 0.25) * bool(spec.ridge)
        return min(bends + ridged + 0.5 * (spec.extrapolation == "linear"), max(bends, 1.5))

    @np.errstate(all="ignore")
    def _dangers(self, trainer: PolynomialTrainer, trial: Trial) -> list[tuple[int, str]]:
        """The candidates that swing between the rows or explode beyond them. One that fits exactly may."""
        swings = np.zeros(len(trainer.specs))
        if self._probes is not None and len(trial.failures) < len(trial.score):
            curves = trainer.trained_on_all(self._search.validator.training).predict(self._probes.x)
            swings = self._probes.swings(curves).max(axis=1)
        doubtful = np.flatnonzero(trial.score > _NEARLY_EXACT * self._sample.y.var()).tolist()
        return [
            (c, _EXPLODES if explodes else _SWINGS)
            for c in doubtful
            if trainer.specs[c].order >= LOWEST_SWINGING_ORDER
            and ((explodes := trainer.specs[c].extrapolation == "polynomial") or not swings[c] <= MOST_SWING)
        ]


def _with_ridges(specs: Sequence[Spec]) -> list[Spec]:
    return [replace(spec, ridge=ridge) for spec in specs for ridge in _RIDGES]
