"""What both families' default searches take from the table before any model is tried."""

import numpy as np

from parafit.core.features.transforms import has_two_values
from parafit.core.selection.search import Search

_MOST_INDICATORS, _MOST_AT_ALL = 200, 1200


def max_levels(search: Search, generous: bool = False) -> int | None:
    """What keeps the indicators few enough for every stage or, if generous, for one. None if they are."""
    sizes = np.array([len(names) for names in search.validator.rows.header.levels.values()], int)
    allowed = _MOST_AT_ALL if generous else _MOST_INDICATORS
    if sizes.sum() <= allowed:
        return None
    return max(int((np.minimum(sizes, np.arange(1, allowed + 1)[:, None]).sum(axis=1) <= allowed).sum()), 2)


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
