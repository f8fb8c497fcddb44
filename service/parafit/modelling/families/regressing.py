"""What every regression does with its curve and its bands."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from parafit.core.contributions import contributions
from parafit.core.metrics import ErrorTally
from parafit.core.posteriors import Decision
from parafit.core.rows import Block, Rows
from parafit.core.types import Floats, Label
from parafit.errors import InvalidInputError
from parafit.modelling.families.base import Fitted, Scorer, Scores, unscored_notes
from parafit.notes import Note
from parafit.schemas import gaussian
from parafit.schemas.polynomial import PolynomialOptions
from parafit.schemas.predictions import PredictOptions

_NO_INTERVAL = Note(
    "no_interval", "got no interval, as the fit has no rows to spare for estimating the noise."
)


class FittedRegression(Fitted):
    classifies = False
    options = PolynomialOptions

    straight: bool  # whether the curve is a line
    centred: bool  # whether R² is about the mean, as it is with an intercept
    knows_noise: bool

    @staticmethod
    def decision(asked: gaussian.Decision | None, classes: Sequence[Label]) -> Decision:
        if asked is not None and asked != gaussian.Decision():
            raise InvalidInputError(
                "option_not_applicable", "decision does not apply to a regression. Leave it out."
            )
        return Decision()

    def scorer(self, options: PredictOptions) -> Scorer:
        if foreign := sorted(set(options.include or ()) - {"contributions"}):
            detail = f"include cannot give {foreign[0]} for a regression. It can give contributions."
            raise InvalidInputError("option_not_applicable", detail)
        return partial(self._score, options)

    def evaluate(self, rows: Rows, options: PredictOptions) -> dict[str, Any]:
        parts = [part for part in rows.map(partial(self._judge, options.level)) if part is not None]
        if not parts:
            raise InvalidInputError("no_rows", "No row could be scored, for missing values.")
        n_scored, tally = parts[0]
        for n_rows, other in parts[1:]:
            n_scored, tally = n_scored + n_rows, tally.merge(other)
        report, notes = tally.report(self.centred), unscored_notes(rows.n_rows, n_scored)
        if report["metrics"]["mse"] is None:
            message = "The error is too large for a number: some rows lie far outside the training range."
            notes.append(Note("metric_overflow", message))
        return report | {"n_rows": n_scored, "notes": notes}

    @np.errstate(all="ignore")
    def _score(self, options: PredictOptions, x: Floats, weights: Floats | None = None) -> Scores:
        if weights is not None:
            assert self.profile is not None
            weights = np.where(np.isnan(weights), self.profile.weight / self.profile.n_rows, weights)
        outputs = self.model.bands(x, options.level, weights)._asdict()
        if not options.mean_interval:
            del outputs["mean_lower"], outputs["mean_upper"]
        if options.include:
            found = contributions(lambda x, _: self.model.predict(x), x, self.typical_row, self.additive)
            outputs["contributions"], outputs["base"] = found
        counts, gaps = self.inspect(x, "which were filled")
        counts |= {} if self.knows_noise else {_NO_INTERVAL: len(x)}
        if gaps is None and np.isfinite(outputs["upper"]).all():
            return Scores(outputs, None, counts)
        unscored = ~np.isfinite(outputs["predictions"])
        if gaps is not None and self.spec.missing == "drop":
            unscored |= gaps.any(axis=1)
        if unscored.any():
            counts = self.inspect(x[~unscored], "which were filled")[0] | {
                n: counts[n] for n in counts.keys() & {_NO_INTERVAL}
            }
        outputs = {name: np.where(np.isfinite(values), values, np.nan) for name, values in outputs.items()}
        return Scores(outputs, unscored if unscored.any() else None, counts)

    @np.errstate(all="ignore")
    def _judge(self, level: float, block: Block) -> tuple[int, ErrorTally] | None:
        if self.spec.missing == "drop":
            block = block.take(np.flatnonzero(~np.isnan(block.x).any(axis=1)))
        if not len(block):
            return None
        # Weights that the model never had cannot be on its scale, so they only weigh the means.
        weighted = self.profile is not None and self.profile.weight != self.profile.n_rows
        bands = self.model.bands(block.x, level, block.weights if weighted else None)
        return len(block), ErrorTally.of(bands.predictions, block.y, block.weights_or_ones, bands)
