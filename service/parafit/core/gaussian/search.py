"""The default search among classifiers. Its stages run in turn, each as far as the budget allows."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from parafit.core.gaussian.downdates import has_closed_form
from parafit.core.gaussian.panel import Variants
from parafit.core.gaussian.spec import Spec
from parafit.core.gaussian.structures import (
    DIAGONAL,
    FULL,
    SHARED_DIAGONAL,
    SHARED_FULL,
    SHARED_SPHERICAL,
    SPHERICAL,
    Structure,
)
from parafit.core.gaussian.term_scores import PRIOR_ROWS
from parafit.core.gaussian.trainer import GaussianTrainer
from parafit.core.selection.defaults import beyond, max_levels, two_valued
from parafit.core.selection.search import Search

_TEMPERATURE_RANGE = 0.2, 1000.0
_VARIANTS = Variants((None, 12.0, 4.0), (1.0, 1.5, 2.5, 4.0))
_FEW_VARIANTS = Variants((None, 8.0), (1.0, 2.0, 4.0))
_TEMPERATURES = Variants((None,), (0.7, 1.0, 1.4, 2.0, 3.0, 5.0))
_RIDGES = (3e-4, 3e-3, 3e-2)
_MOST_PRODUCTS, _MOST_POWERS, _MOST_FOR_TERMS = 120, 350, 100
_FEWEST_ROWS_FOR_TERMS, _ROWS_PER_COMPONENT = 100, 40
_WORTH_MORE = 0.01  # a loss below this leaves nothing for a less readable model to gain
_MOST_WIDENINGS = 3


def grid(
    common: Spec,
    structures: Sequence[Structure],
    poolings: Sequence[float] = (0.0,),
    shrinkages: Sequence[float] = (0.0,),
) -> list[Spec]:
    return [
        common._replace(covariance=structure, pooling=pooling, shrinkage=shrinkage)
        for structure, pooling, shrinkage in product(structures, poolings, shrinkages)
    ]


def default_search(search: Search, common: Spec, likelihoods: bool) -> None:
    """With `likelihoods`, only models whose likelihoods can be compared are tried."""
    stages = _Stages(search, common._replace(max_levels=max_levels(search)), likelihoods)
    search.cautious = search.metric == "log_loss"
    stages.densities()
    if likelihoods:
        return
    stages.no_skill()
    stages.fewer_variables()
    stages.more_levels()
    leader = search.leader()
    if leader is None or leader.score <= _WORTH_MORE:
        return
    if search.validator.rows.n_rows >= _FEWEST_ROWS_FOR_TERMS:
        stages.terms()
        stages.mixtures()
    for _ in range(_MOST_WIDENINGS):
        if not stages.widen():
            break


class _Stages:
    def __init__(self, search: Search, common: Spec, likelihoods: bool) -> None:
        rows = search.validator.rows
        self._search, self._header, self._n_rows = search, rows.header, rows.n_rows
        binary = 0 if likelihoods else two_valued(search)
        self._common = common._replace(binary_as_category=binary > 0)
        self._d = len(rows.features) - len(rows.header.levels) - binary

    def densities(self) -> None:
        """Covariances × pooling × shrinkage × tails × temperature, without and with the power transform."""
        for transform in (False, True)[: 1 + bool(self._d)]:
            plans = [self._trainers(specs, variants) for specs, variants in self._richest_first(transform)]
            chosen = next((trainers for trainers in plans if self._search.affords(trainers, 0.15)), None)
            for trainer in chosen or plans[-1] * (not transform):
                self._search.run(trainer, transform / 2)

    def no_skill(self) -> None:
        """A model so tempered that it all but predicts the priors, which others must beat beyond chance."""
        trainer = self._search.trials[0].trainer
        assert isinstance(trainer, GaussianTrainer)
        tempered = trainer.with_candidates(trainer.specs.specs[:1], Variants([4.0], [_TEMPERATURE_RANGE[1]]))
        # A handful of rows could never gain the full head start, however well they separate.
        self._search.attempt([tempered], -min(self._n_rows / 40, 1.5))

    def fewer_variables(self) -> None:
        """Where features are many for the rows: the most relevant few, and the principal components."""
        width = len(self._header.features)
        if width < 15 or self._n_rows > 15 * width:
            return
        narrowed = [self._common._replace(max_features=m) for m in (3, 10, 30, 100) if 2 * m <= width]
        narrowed += [
            self._common._replace(projection=m) for m in (4, 15) if 2 * m <= min(self._d, self._n_rows)
        ]
        for common in narrowed:
            specs = grid(common, [SHARED_FULL], [0.0], [0.05, 0.3, 0.7, 1.0]) + grid(
                common, [FULL], [0.5], [0.3, 1.0]
            )
            self._search.attempt(self._trainers(specs, _VARIANTS), 0.5, 0.3)

    def more_levels(self) -> None:
        """Where rarer levels were left out: an indicator for each."""
        if self._common.max_levels is not None:
            common = self._common._replace(max_levels=max_levels(self._search, generous=True))
            for structure in (DIAGONAL, SHARED_FULL):
                specs = [common._replace(covariance=structure, shrinkage=0.1)]
                self._search.attempt(self._trainers(specs, _VARIANTS), 0.5, 0.4)

    def terms(self) -> None:
        """One covariance for the terms of a polynomial in the ranks: powers, then pairs, then triples."""
        top = self._with_terms
        for highest in (3, 2, 1):
            specs = [
                top._replace(interaction_order=mixed, ridge=ridge)
                for mixed in range(1, highest + 1)
                for ridge in _RIDGES
            ]
            if self._search.attempt(self._trainers(specs, _TEMPERATURES), 1, 0.5):
                return

    def mixtures(self) -> None:
        """Several components for each class: over the best terms so far, and with their own covariances."""
        leader = self._search.leader(
            [trial for trial in self._search.trials if trial.trainer.specs[0].order > 1]
        )
        top = (leader.spec if leader else self._with_terms)._replace(em_steps=0, temperature=1.0)
        sizes = [size for size in (4, 16) if size * _ROWS_PER_COMPONENT <= self._n_rows]
        for seeding, size in product(("splits", "kmeans"), sizes):
            specs = [top._replace(components=size, seeding=seeding, ridge=ridge) for ridge in _RIDGES]
            self._search.attempt(self._trainers(specs, _TEMPERATURES), 1.5, 0.7)
        for size in sizes[:1] * bool(self._d):
            common = self._common._replace(transform=True, components=size, em_steps=0)
            specs = grid(common, [SHARED_FULL], [0.0], [0.02, 0.3]) + grid(
                common, [FULL], [0.2, 0.7], [0.02, 0.3]
            )
            self._search.attempt(self._trainers(specs, _FEW_VARIANTS), 1.5, 0.7)

    def widen(self) -> bool:
        """Tries temperatures and ridges near the leader's. True if one now leads at an edge."""
        search, leader = self._search, self._search.leader()
        assert leader is not None
        trainer, spec = leader.trial.trainer, leader.spec
        assert isinstance(trainer, GaussianTrainer)
        tried = set(trainer.specs.variants.temperatures)
        factor = 2 if spec.temperature >= max(tried) else 1.25
        temperatures = sorted(
            {spec.temperature, *beyond(spec.temperature, tried, factor, *_TEMPERATURE_RANGE)}
        )
        ridges = []
        if trainer.columns[1]:
            ridge = spec.ridge or float(f"{PRIOR_ROWS / self._n_rows:.2g}")
            # A rare level that no held-out row contradicts would take any confidence that it was offered.
            least = 0.5 / self._n_rows if spec.order == 1 else 1e-6
            ridges = beyond(ridge, {each.ridge or ridge for each in trainer.specs.specs}, 3.2, least, 10)
        specs = [spec._replace(ridge=ridge, tails=None, temperature=1.0) for ridge in (spec.ridge, *ridges)]
        trials = search.attempt(
            [trainer.with_candidates(specs, Variants([spec.tails], temperatures))], leader.step
        )
        new = search.leader()
        assert new is not None
        edges = (
            new.spec.temperature in (temperatures[0], temperatures[-1]),
            new.spec.ridge in ridges[:1] + ridges[-1:],
        )
        return new.trial in trials and any(edges)

    @property
    def _with_terms(self) -> Spec:
        wide = len(self._header.features) > _MOST_FOR_TERMS
        order = int(np.clip(_MOST_POWERS // max(min(self._d, _MOST_FOR_TERMS), 1), 3, 5))
        return self._common._replace(
            ranks=self._d > 0,
            order=order,
            interaction_order=1,
            max_interactions=_MOST_PRODUCTS,
            max_features=_MOST_FOR_TERMS if wide else None,
        )

    def _trainers(self, specs: Sequence[Spec], variants: Variants) -> list[GaussianTrainer]:
        # Unasked, a degenerate candidate is left out rather than refitted for minutes.
        return GaussianTrainer.of(specs, variants, self._header, self._search.metric, most_refits=20_000)

    def _richest_first(self, transform: bool) -> list[tuple[list[Spec], Variants]]:
        """Ignoring all correlation is the last resort."""
        common = self._common._replace(transform=transform)
        spheres = grid(common, [SHARED_SPHERICAL, SPHERICAL] * (self._d > 1 and not transform))
        rich = spheres + self._covariances(common, [0.0, 0.3, 0.7], [0.0, 0.02, 0.1, 0.3, 0.7])
        medium = self._covariances(common, [0.0, 0.5], [0.0, 0.05, 0.4])
        lean = self._covariances(common, [0.0], [0.0, 0.1])
        shared = self._covariances(common, [], [0.0, 0.03, 0.1, 0.3, 0.6, 0.9])
        plans = [(rich, _VARIANTS), (medium, _VARIANTS), (lean, _FEW_VARIANTS)]
        if self._search.validator.plan.n_folds is None:
            plans += [
                ([spec for spec in specs if has_closed_form(spec)], _FEW_VARIANTS) for specs in (rich, lean)
            ]
        plans += [(shared, _VARIANTS), (grid(common, [SHARED_DIAGONAL, DIAGONAL]), _VARIANTS)]
        return [(specs, variants) for specs, variants in plans if specs]

    def _covariances(
        self, common: Spec, poolings: Sequence[float], shrinkages: Sequence[float]
    ) -> list[Spec]:
        """Diagonal and full ones, simplest first, less those that repeat or are surely singular."""
        if self._d <= 1:
            naive = grid(common, [DIAGONAL]) * (len(self._header.features) > 1 or not self._d)
            return naive + grid(common, [SHARED_FULL]) + grid(common, [FULL] * self._d, poolings)
        if self._n_rows - len(self._header.classes) <= self._d:
            shrinkages = [shrinkage for shrinkage in shrinkages if shrinkage]
        return [
            *grid(common, [SHARED_DIAGONAL]),
            *grid(common, [DIAGONAL], poolings[::2] or [0.0]),
            *grid(common, [SHARED_FULL], [0.0], shrinkages),
            *grid(common, [FULL], poolings, shrinkages),
        ]
