"""What both families' default searches take from the table before any model is tried."""

from typing import Any

import numpy as np

from parafit.core.features.transforms import has_two_values
from parafit.core.selection.search import Search

_MOST_LEVELS, _MOST_INDICATORS = 40, 250


def level_options(search: Search) -> dict[str, Any]:
    """Fields of a spec that keep the indicators few enough. None is set where they are already."""
    sizes = np.array([len(names) for names in search.validator.rows.header.levels.values()], int)
    most = next((m for m in range(_MOST_LEVELS, 2, -1) if np.minimum(sizes, m).sum() <= _MOST_INDICATORS), 2)
    return {"max_levels": most} if sizes.max(initial=0) > most else {}


def two_valued(search: Search) -> int:
    """How many numbers take just two values."""
    header, x = search.validator.rows.header, search.validator.training.sample.x
    x = np.delete(x, list(header.levels), axis=1)
    return int(np.count_nonzero(has_two_values(x) & (np.fmax.reduce(x, axis=0) > np.fmin.reduce(x, axis=0))))


def beyond(value: float, tried: set[float], factor: float, least: float, most: float) -> list[float]:
    """Values to try next: the neighbours of the leader's, and more on a side where none was tried."""
    powers = [-1, 1, *[-2, -3] * (value <= min(tried)), *[2, 3] * (value >= max(tried))]
    return sorted(
        {rounded for power in powers if least <= (rounded := float(f"{value * factor**power:.2g}")) <= most}
    )
