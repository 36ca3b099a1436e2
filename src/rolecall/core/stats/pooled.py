"""A mean over observations that come in clusters, such as the games of one run."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from rolecall.core.stats.figure import Estimate
from rolecall.core.stats.intervals import Bounds, mean


def clusters(observations: Iterable[tuple[int, float]]) -> dict[int, list[float]]:
    """The values of (unit, value) pairs, by unit."""
    found = defaultdict(list)
    for unit, value in observations:
        found[unit].append(float(value))
    return dict(found)


def pooled_mean(observations: Iterable[tuple[int, float]], bounds: Bounds = (0, 1)) -> Estimate:
    """The mean of (unit, value) pairs, where only the units are independent.

    `bounds` are those of a unit's mean, which may be tighter than those of one value.
    """
    units = clusters(observations).values()
    means = [_onto_bounds(fmean(values), bounds) for values in units]
    return mean(means, bounds, weights=[len(values) for values in units])


def _onto_bounds(value: float, bounds: Bounds) -> float:
    """Undoes the rounding that can carry a mean just past its bound."""
    return next((bound for bound in bounds if abs(value - bound) < 1e-9), value)
