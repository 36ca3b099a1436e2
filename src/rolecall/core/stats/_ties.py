"""Ties among very many distinct values. Resampling takes one draw for each that is left."""

import numpy as np

from rolecall.core.stats.draws import Floats

_MOST_DISTINCT = 200


def tied(values: Floats, weights: Floats, bins: int = _MOST_DISTINCT) -> Floats:
    """Each value as the mean of its narrow bin, which keeps the mean of them all."""
    if len(values) <= _MOST_DISTINCT or len(np.unique(values)) <= _MOST_DISTINCT:
        return values
    places = ((values - values.min()) / np.ptp(values) * bins).astype(int)
    totals, mass = np.bincount(places, values * weights), np.bincount(places, weights)
    means: Floats = totals[places] / mass[places]
    return means
