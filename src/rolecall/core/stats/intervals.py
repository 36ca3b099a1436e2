"""95% intervals for bounded data.

Models give constant, tied and skewed answers, on which t and bootstrap intervals are too narrow.
So we use Gaffke's interval: a Bayesian bootstrap with one more unit, placed at the lowest possible
value for the lower limit and at the highest for the upper. On 0/1 data it is Clopper-Pearson, and
on constant data it is the exact bound on an unseen deviation.
"""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from rolecall.core.stats.draws import RESAMPLES, Draws, Floats, tied
from rolecall.core.stats.figure import ALPHA, Estimate
from rolecall.core.stats.significance import monte_carlo_p

Bounds = tuple[float, float]
Values = Sequence[float] | Floats


def rate(successes: int, trials: int, *, alpha: float = ALPHA) -> Estimate:
    """A rate with one outcome per unit, and its exact (Clopper-Pearson) interval."""
    from scipy.special import betaincinv  # Slow to import, and Inspect loads us in every run.

    if not 0 <= successes <= trials or trials == 0:
        raise ValueError(f"{successes} of {trials} is not a rate")
    failures = trials - successes
    low = betaincinv(successes, failures + 1, alpha / 2) if successes else 0.0
    high = betaincinv(successes + 1, failures, 1 - alpha / 2) if failures else 1.0
    return Estimate(successes / trials, float(low), float(high))


def mean(
    values: Values, bounds: Bounds = (0, 1), weights: Values | None = None, *, alpha: float = ALPHA
) -> Estimate:
    """The mean of values that can only lie within `bounds`.

    For a rate pooled over units of unequal size, give each unit's share, and its size as weight.
    """
    data, sizes = _checked(values, bounds, weights)
    lowest, highest = bounds
    value = float(np.average(data, weights=sizes))
    if np.ptp(data) == 0 and np.ptp(sizes) == 0:
        value, unseen = float(data[0]), rate(0, len(data), alpha=alpha).high
        return Estimate(
            value, value - unseen * (value - lowest), value + unseen * (highest - value)
        )
    if np.isin(data, bounds).all() and np.ptp(sizes) == 0:
        exact, span = rate(int((data == highest).sum()), len(data), alpha=alpha), highest - lowest
        return Estimate(value, lowest + span * exact.low, lowest + span * exact.high)
    lows, highs = _resampled_means(data, sizes, bounds)
    low, high = np.quantile(lows, alpha / 2), np.quantile(highs, 1 - alpha / 2)
    return Estimate(value, min(value, float(low)), max(value, float(high)))


def least_mean(columns: Sequence[Values], bounds: Bounds, *, alpha: float = ALPHA) -> Estimate:
    """The least of the columns' means, with the one-sided test that all of them are above 0.

    The column that looks least may not be, so the lower limit and the test are those of the worst
    column, and the upper limit is corrected for the number of columns. The test comes from the
    interval's resamples: sign flips would mistake skewed values for a mean above 0.
    """
    resampled = (_resampled_means(*_checked(column, bounds), bounds) for column in columns)
    lows, highs = zip(*resampled, strict=True)
    value = min(map(fmean, columns))
    low = float(np.quantile(lows, alpha / 2, axis=1).min())
    high = float(np.quantile(highs, 1 - alpha / 2 / len(columns), axis=1).min())
    p = max(monte_carlo_p(0, -means) for means in lows)
    return Estimate(value, min(value, low), max(value, high), p)


def _checked(
    values: Values, bounds: Bounds, weights: Values | None = None
) -> tuple[Floats, Floats]:
    data = np.asarray(values, dtype=float)
    sizes = np.ones(len(data)) if weights is None else np.asarray(weights, dtype=float)
    if not len(data) or not (bounds[0] <= data.min() and data.max() <= bounds[1]):
        raise ValueError(f"a mean needs at least one value, and all within {bounds}")
    # Sorted, so that the order in which samples finished can't change the last digit.
    order = np.lexsort((sizes, data))
    return data[order], sizes[order]


def _resampled_means(data: Floats, sizes: Floats, bounds: Bounds) -> tuple[Floats, Floats]:
    """Bootstrap means with the unseen unit at the lower bound, and at the upper one."""
    # Equal units share one draw, which keeps this fast on tied data.
    sizes, data = tied(sizes, np.ones(len(sizes)), 16), tied(data, sizes)
    units = Counter(zip(data.tolist(), sizes.tolist(), strict=True))
    draws, total, mass = Draws(), np.zeros(RESAMPLES), np.zeros(RESAMPLES)
    for (value, size), count in units.items():
        weight = draws.weight(count) * size
        total += weight * value
        mass += weight
    unseen = draws.weight(1) * sizes.max()
    mass += unseen
    return (total + unseen * bounds[0]) / mass, (total + unseen * bounds[1]) / mass
