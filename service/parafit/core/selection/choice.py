"""Choosing from scores."""

import numpy as np

from parafit.core.types import Floats, Ints

_ROUNDING = 1e-11


def within(values: Floats, margin: float) -> Ints:
    """The candidates within `margin` of the lowest value."""
    lowest = np.nanmin(values)
    return np.flatnonzero(values <= lowest + margin + _ROUNDING * abs(lowest))


def simplest_within(values: Floats, margin: float, effective_parameters: Floats) -> int:
    """Of the candidates within `margin` of the lowest value, the one with the fewest effective parameters."""
    close = within(values, margin)
    # Rounded, so that the same model reached by two routes goes to the one asked for first.
    size = np.round(effective_parameters[close], 6)
    simplest = close[size == size.min()] if np.isfinite(size).all() else close
    lowest = values[simplest].min()
    return int(simplest[np.argmax(values[simplest] <= lowest + _ROUNDING * abs(lowest))])


def model_probabilities(negative_log_posterior: Floats) -> Floats:
    """P(model | data) among the candidates whose evidence is defined; NaN for the others."""
    if np.isnan(negative_log_posterior).all():
        return negative_log_posterior
    odds = np.exp(np.nanmin(negative_log_posterior) - negative_log_posterior)
    return np.asarray(odds / np.nansum(odds))
