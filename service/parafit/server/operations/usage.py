"""Counts of the rows that each named model has been asked to predict, for `/metrics`."""

import threading
from collections.abc import Mapping

from prometheus_client import Counter

MOST_NAMES = 1000
# No model can have these names.
_UNNAMED, _OTHER = "(unnamed)", "(other)"

COUNTERS = (
    Counter("parafit_predicted_rows", "Rows sent for prediction.", ["model"]),
    Counter("parafit_unscored_rows", "Those that could not be scored.", ["model"]),
    Counter("parafit_out_of_range_rows", "Those outside the range of the training rows.", ["model"]),
)

_series: dict[str, list[Counter]] = {}
_adding = threading.Lock()


def count_rows(name: str | None, n_rows: int, counts: Mapping[str, int]) -> None:
    """`counts` holds numbers of rows by the code of their note."""
    name = name or _UNNAMED
    numbers = n_rows, counts.get("unscored_rows"), counts.get("outside_training_range")
    for series, number in zip(_series.get(name) or _add_series(name), numbers, strict=True):
        if number:
            series.inc(number)


def _add_series(name: str) -> list[Counter]:
    """A series lasts as long as the server, so names that come and go must not add them without end."""
    with _adding:
        label = name if len(_series) < MOST_NAMES else _OTHER
        return _series.setdefault(label, [counter.labels(label) for counter in COUNTERS])
