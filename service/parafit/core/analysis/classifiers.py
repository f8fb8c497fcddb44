"""Several classifiers trained on one summary."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from parafit.caching import cached_property
from parafit.core.analysis.learning import Assessment
from parafit.core.gaussian.fitting import prepare
from parafit.core.gaussian.estimation import estimate
from parafit.core.gaussian.model import Classifier as Model
from parafit.core.gaussian.spec import Spec
from parafit.core.gaussian.summary import Detail, Summary, merge, summarise
from parafit.core.rows import Block, Rows
from parafit.core.types import Label

_SCORES_AT_ONCE = 1 << 17


def scoring_runs(n_rows: int, n_classes: int, fewest: int = 1) -> list[slice]:
    """Runs of rows whose scores fit the cache."""
    size = max(min(_SCORES_AT_ONCE // n_classes, -(-n_rows // fewest)), 256)
    return [slice(at, at + size) for at in range(0, n_rows, size)]


@dataclass(frozen=True)
class ClassifierLearner:
    specs: Sequence[Spec]
    features: tuple[str, ...]
    classes: tuple[Label, ...]
    metric: str

    @cached_property
    def detail(self) -> Detail:
        return max(spec.canonical.covariance.detail for spec in self.specs)

    def summarise(self, block: Block) -> Summary:
        return summarise(block, len(self.classes), self.detail)

    def merge(self, summaries: Sequence[Summary]) -> Summary:
        return reduce(merge, summaries)

    def train(self, spec: Spec, summary: Summary, rows: Callable[[], Block]) -> Model:
        if not needs_rows(spec):
            return estimate(spec, summary, self.features, self.classes)
        plain = spec.canonical
        own, transform = prepare(plain, Rows.of(rows(), self.classes, self.features), plain.covariance.detail)
        return estimate(spec, own, self.features, self.classes, transform)

    def assessor(self, held: Block) -> Callable[[Summary, Sequence[Block]], Assessment]:
        def assess(summary: Summary, training: Sequence[Block]) -> Assessment:
            models = [self.train(spec, summary, lambda: Block.join(training)) for spec in self.specs]
            # Few rows are scored sooner in one call than cell by cell.
            few = summary.counts.sum() * len(self.features) <= _SCORES_AT_ONCE
            seen = [Block.join(training)] if few else training
            losses = np.array([[self._loss(model, rows) for model in models] for rows in (seen, [held])])
            return Assessment(losses[0], losses[1], {})

        return assess

    @np.errstate(all="ignore")
    def _loss(self, model: Model, blocks: Sequence[Block]) -> float:
        variants, zero = Variants(temperatures=[model.spec.temperature]), np.zeros((1, 1, 1))
        total = weight = 0.0
        for block in blocks:
            for run in map(block.take, scoring_runs(len(block), len(self.classes))):
                # Any density's log scores are a Gaussian's at these squared distances.
                distances = -2 * model.density.scores(model.transformed(run.x))
                compared = Compared(distances[None], zero, zero, model.priors[:, None], run.y)
                losses = variants.losses(compared, self.metric)[0, 0]
                total += losses.sum() if run.weights is None else losses @ run.weights
                weight += len(run) if run.weights is None else run.weights.sum()
        return float(total / weight)
