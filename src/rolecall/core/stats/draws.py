"""The random numbers behind intervals and tests, with a value for each resample.

They depend only on how many units are tied, never on the values. So they are drawn once and kept,
which is most of the work when metrics are computed again and again. The caches hold at most 60 MB.
"""

from collections import Counter
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Array = TypeVar("Array", bound=NDArray[Any])

RESAMPLES = 9_999
_MOST_DRAWN_ONE_BY_ONE = 40
_MOST_DISTINCT = 200


def generator(*stream: int) -> np.random.Generator:
    """A fresh generator with a fixed seed, so that the same data always gives the same figure."""
    return np.random.default_rng(np.random.SeedSequence(0, spawn_key=stream))


class Draws:
    """For one figure. Each call is independent of those before it, and the same in every figure."""

    def __init__(self) -> None:
        self._calls: Counter[int] = Counter()

    def weight(self, units: int) -> Floats:
        """The summed Bayesian bootstrap weights of this many units."""
        return _weight(units, self._turn(units))

    def signs(self, units: int) -> NDArray[np.int32]:
        """The sum of a random sign for each of this many units."""
        return _signs(units, self._turn(units))

    def subset_sum(self, values: Floats, size: int) -> Floats:
        """The sum of `size` of the values, taken without replacement."""
        turn = self._turn(len(values))
        if len(values) <= _MOST_DRAWN_ONE_BY_ONE:
            sums: Floats = np.einsum("i,ij", np.sort(values), _taken(len(values), size, turn))
            return sums
        distinct, counts = np.unique(values, return_counts=True)
        rng = generator(len(values), turn)
        return rng.multivariate_hypergeometric(counts, size, RESAMPLES) @ distinct

    def _turn(self, units: int) -> int:
        self._calls[units] += 1
        return self._calls[units]


@lru_cache(maxsize=256)
def _weight(units: int, turn: int) -> Floats:
    return _frozen(generator(units, turn).standard_gamma(units, RESAMPLES))


@lru_cache(maxsize=256)
def _signs(units: int, turn: int) -> NDArray[np.int32]:
    heads = generator(units, turn).binomial(units, 0.5, RESAMPLES)
    return _frozen((2 * heads - units).astype(np.int32))


@lru_cache(maxsize=48)
def _taken(units: int, size: int, turn: int) -> NDArray[np.bool_]:
    """Whether each unit is in the subset, with a column for each resample."""
    in_order = np.repeat(np.arange(units)[:, None] < size, RESAMPLES, axis=1)
    return _frozen(generator(units, turn).permuted(in_order, axis=0))


@lru_cache(maxsize=8)
def unit_signs(units: int) -> NDArray[np.int8]:
    """A random sign for each unit, with a column for each resample."""
    return _frozen(generator(units).choice(np.array([-1, 1], np.int8), (units, RESAMPLES)))


def _frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array


def tied(values: Floats, weights: Floats, bins: int = _MOST_DISTINCT) -> Floats:
    """Each value as the mean of its narrow bin, which keeps the mean of them all."""
    if len(values) <= _MOST_DISTINCT or len(np.unique(values)) <= _MOST_DISTINCT:
        return values
    places = ((values - values.min()) / np.ptp(values) * bins).astype(int)
    totals, mass = np.bincount(places, values * weights), np.bincount(places, weights)
    means: Floats = totals[places] / mass[places]
    return means
