"""Each row's error when it is left out: by a closed form where there is one, and by a refit elsewhere."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from parafit.core.features.training import TrainingSet
from parafit.core.rows import Block, Rows, among, runs
from parafit.core.selection.folds import Folds, skipping_empty
from parafit.core.selection.losses import Losses
from parafit.core.selection.trainer import Trainer
from parafit.core.types import Bools, Floats, Ints
from parafit.errors import InvalidInputError
from parafit.parallel import checkpoint

IN_A_FOLD = "In a training fold: "


def leave_one_out(
    trainer: Trainer[Any, Any, Any], training: TrainingSet, rows: Rows, places: Ints, unit: float
) -> tuple[Losses, Floats, dict[int, str]]:
    """The losses, the errors (C, m) of the rows at these places, and the failures.

    A class's only row always trains, and is not scored.
    """
    failures: dict[int, str] = {}
    closed_form, others, everything = None, {}, None
    if trainer.cost.merges:
        parts = dict(rows.during(0, 0.2).map(partial(_summarise_part, trainer)))
        training.remembered(trainer.preparation, lambda: reduce(trainer.merge, parts.values()))
        failures |= trainer.check(training)
        closed_form = trainer.closed_form(training, failures)
        if len(parts) > 1:
            summaries = Folds(len(parts), _own_part).training_sets([*parts.values(), None], trainer.merge)
            others = dict(zip(parts, summaries, strict=True))
    else:
        everything = rows.during(0, 0).sample(rows.n_rows)
    scored = rows.counts.sum(axis=0) > 1
    work = _LeaveOneOut(
        trainer, closed_form, others, everything, dict(failures), scored, rows.starts, places, unit
    )
    losses, errors = [], []
    for its_losses, its_errors, its_failures in rows.during(0.2, 1).map(work):
        losses += its_losses
        errors += its_errors
        failures = its_failures | failures
    return reduce(Losses.merge, losses), np.hstack(errors), failures


@dataclass(frozen=True)
class _LeaveOneOut:
    """The work in one part of the rows."""

    trainer: Trainer[Any, Any, Any]
    closed_form: Callable[[Block], Floats] | None
    others: Mapping[int, Any]  # by part, the summary of all the other parts
    everything: Block | None  # all rows, where summaries do not merge
    failures: Mapping[int, str]
    scored: Bools  # by class
    starts: Ints
    places: Ints
    unit: float

    @np.errstate(all="ignore")
    def __call__(self, block: Block) -> tuple[list[Losses], list[Floats], dict[int, str]]:
        trainer, failures = self.trainer, dict(self.failures)
        scored = np.flatnonzero(self.scored[block.y]) if trainer.header.classes else np.arange(len(block))
        losses, kept, wanted = [], [], among(self.places, self.starts, block)
        for rows in (scored[run] for run in runs(len(scored), len(trainer.specs) // 2 + block.x.shape[1])):
            run = block.take(rows)
            errors = (
                self.closed_form(run) if self.closed_form else np.full((len(trainer.specs), len(run)), np.nan)
            )
            self._refit(block, rows, errors, failures)
            losses.append(
                Losses.of_errors(errors, trainer.squares_errors, run.weights_or_ones / self.unit, True)
            )
            kept.append(errors[:, np.isin(rows, wanted)])
        return ([reduce(Losses.merge, losses)] if losses else []), kept, failures

    def _refit(self, block: Block, rows: Ints, errors: Floats, failures: dict[int, str]) -> None:
        lacking = np.isnan(errors)
        lacking[list(failures)] = False
        pending = np.flatnonzero(lacking.any(axis=0))
        summaries = self._by_merging if self.everything is None else self._by_learning
        for at, summary in zip(pending.tolist(), summaries(block, rows[pending]), strict=True):
            checkpoint()
            wanted = lacking[:, at]
            if isinstance(summary, str):
                failures |= dict.fromkeys(np.flatnonzero(wanted).tolist(), summary)
                continue
            panel = self.trainer.train(summary, wanted)
            failures |= {c: IN_A_FOLD + why for c, why in panel.failures.items() if c not in failures}
            errors[wanted, at] = panel.errors(block.take(rows[at : at + 1]))[wanted, 0]

    def _by_merging(self, block: Block, rows: Ints) -> Iterator[Any]:
        """For each of these rows, the summary of all others. Halving takes two merges a row."""
        join = skipping_empty(self.trainer.merge)

        def of(some: Ints) -> Any:
            return _summarise_part(self.trainer, block.take(some))[1] if len(some) else None

        def halve(some: Ints, outside: Any) -> Iterator[Any]:
            if len(some) == 1:
                yield outside
                return
            first, second = some[: len(some) // 2], some[len(some) // 2 :]
            yield from halve(first, join(outside, of(second)))
            yield from halve(second, join(outside, of(first)))

        if len(rows):
            yield from halve(
                rows, join(self.others.get(block.part), of(np.delete(np.arange(len(block)), rows)))
            )

    def _by_learning(self, block: Block, rows: Ints) -> Iterator[Any]:
        """The same, or why there is none."""
        assert self.everything is not None
        for row in self.starts[block.part] + rows:
            rest = self.everything.take(np.delete(np.arange(len(self.everything)), row))
            try:
                yield self.trainer.prepare(TrainingSet(Rows.in_memory(rest, self.trainer.header)))
            except InvalidInputError as error:
                yield error.detail


def _summarise_part(trainer: Trainer[Any, Any, Any], block: Block) -> tuple[int, Any]:
    return block.part, trainer.summarise_cells(block, np.zeros(len(block), np.intp), 1)[0]


def _own_part(block: Block) -> Ints:
    return np.full(len(block), block.part)
