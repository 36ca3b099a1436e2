"""Comparing conditions only where all else was equal, so that lost units can't fake an effect.

A table has a row for each set of matched units and a column for each condition. It holds shares
from 0 to 1, and NaN where a unit gave no answer. Some row must have two values.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from rolecall.core.stats.draws import Floats
from rolecall.core.stats.figure import RESAMPLES, generator
from rolecall.core.stats.significance import monte_carlo_p

Table = Sequence[Sequence[float]]

_VALUES_AT_ONCE = 2_000_000


def matched_p(table: Table) -> float:
    """The test that no column differs from another, from shuffling each row."""
    return _shuffle_test(np.asarray(table, dtype=float))


def _pairs(data: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """The pairs of columns that share a row, and how many rows each shares."""
    present = (~np.isnan(data)).astype(float)
    shared = np.triu(present.T @ present, k=1)
    first, second = np.nonzero(shared)
    return first, second, shared[first, second]


def _shuffle_test(data: Floats) -> float:
    """The p-value of the squared gaps."""
    first, second, rows = _pairs(data)
    # Shuffling a constant row changes nothing, and most rows of most models are constant.
    varied = data[np.fmax.reduce(data, axis=1) > np.fmin.reduce(data, axis=1)]
    if not len(varied):
        return 1.0
    totals = np.nansum(varied[:, first] - varied[:, second], axis=0)
    squares = [(each**2 / rows).sum(axis=1) for each in _shuffled_totals(varied, first, second)]
    return monte_carlo_p(float((totals**2 / rows).sum()), np.concatenate(squares), "greater")


def _shuffled_totals(
    data: Floats, first: NDArray[np.intp], second: NDArray[np.intp]
) -> Iterator[Floats]:
    """Each pair's summed gaps, a row for each shuffle. In parts, to bound the memory."""
    rng = generator()
    patterns, kinds = np.unique(~np.isnan(data), axis=0, return_inverse=True)
    part = max(1, _VALUES_AT_ONCE // max(data.size, len(first)))
    for start in range(0, RESAMPLES, part):
        shuffles = min(part, RESAMPLES - start)
        totals = np.zeros((shuffles, len(first)))
        for kind, present in enumerate(patterns):
            alike = data[kinds.ravel() == kind][:, present]
            sums = np.zeros((shuffles, len(present)))
            sums[:, present] = rng.permuted(np.tile(alike, (shuffles, 1, 1)), axis=2).sum(axis=1)
            totals += (sums[:, first] - sums[:, second]) * (present[first] & present[second])
        yield totals
