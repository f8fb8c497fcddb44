"""Predicting and evaluating with a stored model."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from parafit.core.types import Floats
from parafit.errors import InvalidInputError
from parafit.limits import Limits
from parafit.notes import Note, count
from parafit.parallel import in_parallel
from parafit.partition import part_size
from parafit.schemas.predictions import EvaluateRequest, Evaluation, PredictOptions, PredictRequest
from parafit.server.operations.context import Context
from parafit.server.operations.families.base import Fitted, Scores
from parafit.server.operations.inputs import training_like
from parafit.server.operations.sources import check_table, matrix_of, split, table_of
from parafit.server.operations.stored_models import StoredModel, open_model
from parafit.server.operations.usage import count_rows
from parafit.tables.arrays import match_features, read_matrix
from parafit.tables.table import Table

_UNSCORED = Note("unscored_rows", "could not be scored, for missing or extreme values.")
_OPTIONS = frozenset(PredictOptions.model_fields)


class Predictor:
    """Scores rows part by part, counting those that the reply must mention."""

    def __init__(self, stored: StoredModel, options: PredictOptions | None = None) -> None:
        self.stored = stored
        self._counts: defaultdict[Note, int] = defaultdict(int)
        # With many classes, a part's scores would dwarf its features.
        self._most_rows = part_size(len(stored.fitted.classes))
        chosen = options is not None and _chosen_options(stored.fitted, options)
        self._score = stored.fitted.scorer(options) if chosen else stored.default_scorer

    @property
    def n_unscored(self) -> int:
        return self._counts.get(_UNSCORED, 0)

    @property
    def counts(self) -> dict[str, int]:
        return {note.code: n for note, n in self._counts.items()}

    @property
    def notes(self) -> list[Note]:
        return [Note(note.code, f"{count(n, 'row')} {note.message}") for note, n in self._counts.items() if n]

    def score_matrix(self, x: Floats, limits: Limits) -> Scores:
        parts = split(self.stored.conventions.mask_matrix(x, self.stored.fitted.features))
        return self.score_whole(parts.__getitem__, [len(part) for part in parts], limits)

    def score_whole(self, read: Callable[[int], Floats], sizes: Sequence[int], limits: Limits) -> Scores:
        """Every part's scores, joined."""
        n_outputs = 4 * max(len(self.stored.fitted.classes), 1)
        if sum(sizes) * (n_outputs + self.stored.label_cells) > limits.reply_cells:
            n_outputs = sum(values.size for values in self._score(read(0)[:1]).outputs.values())
            n_outputs += self.stored.label_cells
            remedy = "Send fewer rows at a time, or use predict-file."
            limits.check("reply_cells", sum(sizes) * n_outputs, "Numbers in the reply", remedy)
        if len(sizes) == 1 and sizes[0] <= self._most_rows:
            return self._counted(self._score(read(0)))
        outputs: dict[str, NDArray[Any]] = {}
        unscored, start = np.zeros(sum(sizes), np.bool_), 0
        for part in self._score_parts(read, sizes):
            rows = slice(start, start := start + len(part.outputs["predictions"]))
            for name, values in part.outputs.items():
                if name not in outputs:
                    outputs[name] = np.empty_like(values, shape=(len(unscored), *values.shape[1:]))
                outputs[name][rows] = values
            unscored[rows] = False if part.unscored is None else part.unscored
        return Scores(outputs, unscored if self.n_unscored else None)

    def score_table(self, table: Table) -> Iterator[dict[str, pa.Array]]:
        """Output columns for runs of rows, each within one part, with null where a row is not scored."""
        match_features(table, self.stored.features)
        read = partial(read_matrix, table, self.stored.fitted.features)
        return map(self._columns, self._score_parts(read, table.part_sizes))

    def _score_parts(self, read: Callable[[int], Floats], sizes: Sequence[int]) -> Iterator[Scores]:
        most, recent = self._most_rows, lru_cache(2)(read)
        runs = (
            (part, slice(at, at + most)) for part, size in enumerate(sizes) for at in range(0, size, most)
        )
        return map(self._counted, in_parallel(lambda run: self._score(recent(run[0])[run[1]]), runs))

    def _counted(self, scores: Scores) -> Scores:
        if scores.unscored is not None:
            self._counts[_UNSCORED] += int(scores.unscored.sum())
        for note, n_rows in scores.counts.items():
            self._counts[note] += n_rows
        return scores

    def _columns(self, scores: Scores) -> dict[str, pa.Array]:
        classes, columns = self.stored.fitted.classes, {}
        for field, values in scores.outputs.items():
            name = field.replace("probabilities", "probability").removesuffix("s")
            if values.ndim == 2:
                for label, column in zip(classes, values.T, strict=True):
                    shown = str(label).lower() if isinstance(label, bool) else label
                    columns[f"{name}_{shown}"] = pa.array(column, mask=scores.unscored)
            elif field == "predictions" and classes:
                absent = values < 0 if scores.unscored is None else (values < 0) | scores.unscored
                columns[name] = pa.array(classes).take(pa.array(values, mask=absent))
            else:
                absent = np.isnan(values) if scores.unscored is None else np.isnan(values) | scores.unscored
                columns[name] = pa.array(values, mask=absent)
        return columns


def predict(context: Context, stored: StoredModel, request: PredictRequest) -> dict[str, Any]:
    """A `Prediction` whose lists of numbers are still arrays, with NaN for null."""
    predictor, data = Predictor(stored, request), request.data
    if data.x is not None:
        scores = predictor.score_matrix(matrix_of(data, stored.features), context.limits)
    else:
        table = stored.conventions.mask_table(
            table_of(context, data, {f.name: f.type for f in stored.features})
        )
        check_table(table, data, stored.features)
        read = partial(read_matrix, table, stored.fitted.features)
        scores = predictor.score_whole(read, table.part_sizes, context.limits)
    reply: dict[str, Any] = {"model_id": stored.id, "predictions": None}
    if stored.fitted.classes:
        reply["classes"] = stored.fitted.classes
    for field, values in scores.outputs.items():
        reply[field] = _with_nulls(values, scores)
    if stored.fitted.classes:
        reply["predictions"] = labels_of(stored, scores).tolist()
    reply["notes"] = predictor.notes
    count_rows(stored.record.name, len(reply["predictions"]), predictor.counts)
    return reply


def labels_of(stored: StoredModel, scores: Scores) -> NDArray[np.object_]:
    """A classifier's predictions, with None for a row that has none."""
    codes = scores.outputs["predictions"]
    return stored.labels[codes if scores.unscored is None else np.where(scores.unscored, -1, codes)]


def _with_nulls(values: NDArray[Any], scores: Scores) -> Any:
    values = np.ascontiguousarray(values)
    if scores.unscored is None:
        return values
    if values.ndim == 1:
        return np.where(scores.unscored, np.nan, values)
    return [None if unscored else row for row, unscored in zip(values, scores.unscored, strict=True)]


def evaluate(context: Context, reference: str, request: EvaluateRequest) -> Evaluation:
    stored = open_model(context, reference)
    _chosen_options(stored.fitted, request)
    data = training_like(context, request.data, stored)
    result = stored.fitted.evaluate(data.rows, request)
    return Evaluation.model_validate(
        {
            "model_id": stored.id,
            "n_rows": data.rows.n_rows,
            "metrics": result.metrics,
            "classes": stored.fitted.classes or None,
            "confusion": None if result.confusion is None else result.confusion.tolist(),
            "notes": [*data.notes, *result.notes],
        }
    )


def _chosen_options(fitted: Fitted, options: PredictOptions) -> list[str]:
    """Those that differ from their defaults, since generated clients send the defaults of both families."""
    chosen = [
        name for name in options.model_fields_set & _OPTIONS if getattr(options, name) != _default(name)
    ]
    if chosen and (foreign := sorted(set(chosen) - set(fitted.options.model_fields))):
        raise InvalidInputError(
            "option_not_applicable", f"{foreign[0]} does not apply to a {fitted.kind} model. Leave it out."
        )
    return chosen


@cache
def _default(option: str) -> object:
    return PredictOptions.model_fields[option].get_default(call_default_factory=True)
