"""The least of several means, such as an accuracy's lead over the best of several baselines."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from rolecall.core.stats.figure import ALPHA, Estimate
from rolecall.core.stats.intervals import Bounds, resampled_limits
from rolecall.core.stats.significance import monte_carlo_p


def least_mean(
    columns: Sequence[Sequence[float]], bounds: Bounds, *, alpha: float = ALPHA
) -> Estimate:
    """The least of the columns' means, with the one-sided test that all of them are above 0.

    The column that looks least may not be, so the lower limit and the test are those of the worst
    column, and the upper limit is corrected for the number of columns. The test comes from the
    interval's resamples: sign flips would mistake skewed values for a mean above 0.
    """
    value = min(map(fmean, columns))
    lows, highs = zip(*(resampled_limits(column, bounds) for column in columns), strict=True)
    low = float(np.quantile(lows, alpha / 2, axis=1).min())
    high = float(np.quantile(highs, 1 - alpha / 2 / len(columns), axis=1).min())
    p = max(monte_carlo_p(0, -means, "greater") for means in lows)
    return Estimate(value, min(value, low), max(value, high), p)
