"""Comparing a request's rows with a model's, and saying what has changed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy.special import bdtrc

from parafit.core.drift import Batch, Changes, Sample, changes, cohens_h
from parafit.core.features.profile import Profile
from parafit.core.gaussian.model import Classifier
from parafit.core.metrics import defined
from parafit.core.rows import Block, runs
from parafit.core.types import Floats
from parafit.errors import InvalidInputError, quote, quote_all
from parafit.modelling.parts import weights_of
from parafit.modelling.saved import SavedModel
from parafit.modelling.sources import Source, source_like
from parafit.modelling.workspace import Workspace
from parafit.notes import Note, count
from parafit.parallel import in_parallel
from parafit.schemas.data import Data
from parafit.schemas.drift import FeatureDrift, FeatureSummary, LevelShare

_UNLIKE = 0.001  # a tail probability below this resembles no class
_UNLIKE_FALSE_ALARMS = 0.005
_MOST_LEVELS, _MOST_DESCRIBED = 10, 5


@dataclass(frozen=True)
class _Seen:
    batch: Batch
    n_rows: int
    n_missing: Floats  # (F,)
    n_unlike: int

    def merge(self, other: "_Seen") -> "_Seen":
        return _Seen(
            self.batch.merge(other.batch),
            self.n_rows + other.n_rows,
            self.n_missing + other.n_missing,
            self.n_unlike + other.n_unlike,
        )


def drift(workspace: Workspace, model: SavedModel, data: Data) -> dict[str, Any]:
    """The fields of a `Drift`, but for the model's id."""
    if model.fitted.profile is None:
        detail = "This model was made from given parameters, so it has no rows to compare with. Predict with "
        raise InvalidInputError("option_not_applicable", f"{detail}include tail_probabilities instead.")
    source = source_like(workspace, data, model.features, model.conventions, reads_target=False)
    core = model.fitted.model
    classifier = core if isinstance(core, Classifier) and core.density.rank else None
    seen = _survey(model, source, classifier)
    features, notes = _features(model, source, seen)
    n_judged = seen.batch.profile.n_rows
    share = seen.n_unlike / n_judged if classifier and n_judged else None
    strange = classifier is not None and _mostly_unlike(classifier, seen.n_unlike, n_judged)
    return {
        "n_rows": seen.n_rows,
        "drifted": strange or any(feature.drifted for feature in features),
        "verdict": _verdict(features, seen.n_rows, share if strange else None),
        "features": features,
        "share_unlike_any_class": share,
        "notes": notes,
    }


def batch_notes(model: SavedModel, source: Source) -> list[Note]:
    """For rows that are added to the model."""
    if model.fitted.profile is None:
        return []
    features, _ = _features(model, source, _survey(model, source, None))
    found = _described(features)
    return [Note("batch_differs", f"The added rows differ from the model's earlier ones. {found}")] * bool(
        found
    )


def _survey(model: SavedModel, source: Source, classifier: Classifier | None) -> _Seen:
    weights, sizes = weights_of(source.table, source.weights), source.table.part_sizes
    starts, old, sent = np.cumsum([0, *sizes]), model.profile, model.rows_sent
    assert old is not None
    # Where the fit left out rows for their gaps, it knows only what complete rows are like.
    complete_only = model.fitted.spec.missing == "drop" and (sent is None or any(sent.n_missing))
    summarise = partial(Batch.of, old, model.fitted.header.levels)

    def see(part: int) -> _Seen:
        x = source.read_features(part)
        block = Block(x, np.zeros(len(x)), None if weights is None else weights[starts[part] :][: len(x)])
        block = block if block.weights is None else block.take(block.weights > 0)
        gaps = np.isnan(block.x)
        kept = block.take(np.flatnonzero(~gaps.any(axis=1))) if complete_only else block
        n_unlike = 0
        for run in runs(len(kept), classifier.work_per_row) if classifier else ():
            assert classifier is not None
            n_unlike += int((classifier.explain(kept.x[run], False).tail_probabilities < _UNLIKE).sum())
        if len(kept):
            return _Seen(summarise(kept), len(block), gaps.sum(axis=0), n_unlike)
        blank = summarise(Block(np.full((1, x.shape[1]), np.nan), np.zeros(1)))
        return _Seen(
            replace(blank, profile=replace(blank.profile, n_rows=0)), len(block), gaps.sum(axis=0), 0
        )

    seen = reduce(_Seen.merge, in_parallel(see, range(len(sizes))))
    if not seen.n_rows:
        raise InvalidInputError("no_rows", "No row has a weight above zero.")
    return seen


def _mostly_unlike(classifier: Classifier, n_unlike: int, n_rows: int) -> bool:
    """Classes that are not Gaussian, or are fitted to few rows, leave many of their own rows far out.
    Only a clear majority, for a model with ten rows to each number of each mean, shows a change.
    """
    enough = (
        classifier.profile is not None and classifier.profile.n_rows >= 10 * classifier.density.means.size
    )
    return bool(enough and n_unlike and bdtrc(n_unlike - 1, n_rows, 0.5) < _UNLIKE_FALSE_ALARMS)


def _features(model: SavedModel, source: Source, seen: _Seen) -> tuple[list[FeatureDrift], list[Note]]:
    old, new, sent, notes = model.profile, seen.batch.profile, model.rows_sent, []
    assert old is not None
    old_gaps = Sample.of_share(1, np.full(len(model.features), np.nan))
    if sent is None:
        notes.append(
            Note("gaps_unknown", "The model has no count of its rows' gaps, so gaps were not compared.")
        )
    else:
        old_gaps = Sample.of_share(sent.n_rows, np.array(sent.n_missing) / sent.n_rows)
    new_gaps = Sample.of_share(seen.n_rows, seen.n_missing / seen.n_rows)
    like_weights = source.weights is not None or bool(np.isclose(old.weight, old.n_rows, 1e-9))
    unkept = model.is_robust and not (sent and sent.moments)
    found = changes(old, seen.batch, old_gaps, new_gaps, like_weights and not unkept)
    features = [
        _feature(model, j, found, _summary(old, old_gaps, j), _summary(new, new_gaps, j))
        for j in range(len(model.features))
    ]
    unknown = np.isnan(found.shifts) & (old.variances > 0) & (new.counts > 0)
    if names := [
        f.name for f, lacks in zip(features, unknown, strict=True) if lacks and f.type != "category"
    ]:
        why = "The model keeps no mean or spread of them."
        if not (like_weights or unkept):
            why = "The model's rows were weighted. Send weights with these too, to compare place and spread."
        else:
            for j in np.flatnonzero(unknown).tolist():
                features[j].training.mean = features[j].training.sd = None
        notes.append(
            Note("range_only", f"Only the range and gaps of {quote_all(names)} were compared. {why}")
        )
    return features, notes


def _summary(profile: Profile, gaps: Sample, j: int) -> FeatureSummary:
    summary = FeatureSummary(share_missing=defined(gaps.mean[j]))
    if j not in profile.levels and profile.counts[j]:
        values = profile.means[j], profile.variances[j] ** 0.5, profile.low[j], profile.high[j]
        summary.mean, summary.sd, summary.low, summary.high = map(defined, values)
    return summary


def _feature(
    model: SavedModel, j: int, found: Changes, was: FeatureSummary, now: FeatureSummary
) -> FeatureDrift:
    column, kinds = model.features[j], [kind for kind, marked in found.found.items() if marked[j]]
    feature = FeatureDrift(
        name=column.name,
        type=column.type,
        drifted=bool(kinds),
        changes=kinds,
        p_value=found.p_values[j],
        shift=defined(found.shifts[j]),
        spread_ratio=defined(found.spread_ratios[j]),
        share_outside=defined(found.shares_outside[j]),
        training=was,
        new=now,
    )
    if (shares := found.level_shares.get(j)) is not None:
        names = [*column.levels[: shares.shape[1] - 1], None]
        order = [at for at in np.argsort(-cohens_h(*shares), kind="stable") if shares[:, at].any()]
        feature.levels = [
            LevelShare(level=names[at], training=shares[0, at], new=shares[1, at])
            for at in order[:_MOST_LEVELS]
        ]
    feature.description = "; ".join(_in_words(feature)) or None
    return feature


def _in_words(feature: FeatureDrift) -> Iterator[str]:
    was, now = feature.training, feature.new
    if "place" in feature.changes:
        means = "" if feature.type == "date" else f" from {was.mean:.4g} to {now.mean:.4g}"
        size = "" if feature.shift is None else f" by {feature.shift:+.2g} standard deviations"
        yield f"the mean moved{size}{means}"
    if "spread" in feature.changes:
        yield f"the standard deviation went from {was.sd:.3g} to {now.sd:.3g}"
    if "range" in feature.changes:
        yield f"{feature.share_outside:.0%} of the values are beyond the training range"
    if "gaps" in feature.changes:
        yield f"the share of gaps went from {was.share_missing:.1%} to {now.share_missing:.1%}"
    for level in (feature.levels or ())[:2] if "levels" in feature.changes else ():
        name = "new levels" if level.level is None else quote(level.level)
        yield f"{name} went from {level.training:.1%} to {level.new:.1%} of the rows"


def _described(features: list[FeatureDrift]) -> str:
    drifted = sorted(
        (feature for feature in features if feature.drifted), key=lambda feature: feature.p_value
    )
    sentences = [f"In {quote(feature.name)}, {feature.description}." for feature in drifted[:_MOST_DESCRIBED]]
    if others := drifted[_MOST_DESCRIBED:]:
        sentences.append(f"Also changed: {quote_all(feature.name for feature in others)}.")
    return " ".join(sentences)


def _verdict(features: list[FeatureDrift], n_rows: int, share_unlike: float | None) -> str:
    unlike = "" if share_unlike is None else f" {share_unlike:.0%} of the rows resemble no class."
    if n_drifted := sum(feature.drifted for feature in features):
        return f"{n_drifted:,} of {count(len(features), 'feature')} drifted. {_described(features)}{unlike}"
    if unlike:
        return f"No feature drifted by itself, but their combinations did.{unlike}"
    return f"No drift shows in {count(n_rows, 'row')}: every change is small, or within chance."
