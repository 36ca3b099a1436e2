"""Permutation tests, and Holm's correction.

Tied values are resampled as counts. That is the same test as scipy's `permutation_test`, against
which it is checked, and fast enough for metrics that Inspect computes every second.
"""

from collections.abc import Mapping, Sequence
from math import exp
from statistics import fmean
from typing import Literal, TypeVar

import numpy as np

from rolecall.core.stats.draws import RESAMPLES, Draws, Floats, generator, tied, unit_signs

Alternative = Literal["two-sided", "greater"]
Key = TypeVar("Key")

LEAST_P = 1 / (RESAMPLES + 1)
_VALUES_AT_ONCE = 2_000_000


def monte_carlo_p(
    observed: float, null: Floats, alternative: Alternative = "greater", mid: bool = False
) -> float:
    """How often a statistic that centres on 0 under the null is as extreme as the observed one.

    In a `mid` p-value a tie counts half, which gives back the power that few units lose to ties.
    """
    if alternative == "two-sided":
        observed, null = abs(observed), np.abs(null)
    rounding = 1e-9 * max(1.0, abs(observed))  # It must not turn a tie into a smaller value.
    as_extreme = float((null >= observed - rounding).sum())
    if mid and observed > rounding:
        as_extreme = (as_extreme + float((null > observed + rounding).sum())) / 2
    return (as_extreme + 1) / (len(null) + 1)


def sign_flip_p(
    differences: Floats, alternative: Alternative = "two-sided", mid: bool = False
) -> float:
    """The test that paired differences centre on 0. It may be below `LEAST_P`."""
    from scipy.special import bdtrc  # Slow to import, and Inspect loads us in every run.

    nonzero = differences[differences != 0]
    above, count = int((nonzero > 0).sum()), len(nonzero)
    if not count:
        return 1.0
    if above in (0, count) or not np.ptp(np.abs(nonzero)):  # It is then the exact sign test.
        sides, most = (1, above) if alternative == "greater" else (2, max(above, count - above))
        tail = bdtrc(most - 1, count, 0.5)
        return min(1.0, sides * float((tail + bdtrc(most, count, 0.5)) / 2 if mid else tail))
    draws, null = Draws(), np.zeros(RESAMPLES)
    # Tying the squares keeps the variance.
    sizes = np.sqrt(tied(differences**2, np.ones(len(differences))))
    for size, ties in zip(*np.unique(sizes, return_counts=True), strict=True):
        null += size * draws.signs(int(ties))
    total = float(differences.sum())
    if (p := monte_carlo_p(total, null, alternative, mid)) > LEAST_P:
        return p
    # Resampling can show nothing smaller, yet a correction for many tests needs to.
    return min(p, 2 * exp(-(total**2) / (2 * (differences**2).sum())))  # Hoeffding's bound.


def widest_flipped(parts: Floats) -> Floats:
    """The max statistic: in each resample, the widest gap once each unit's signs are flipped.

    `parts` has a row for each unit and a column for each gap, and a gap is its column's sum.
    """
    signs, widest = unit_signs(len(parts)), np.zeros(RESAMPLES)
    at_once = _VALUES_AT_ONCE // RESAMPLES  # To bound the memory.
    for start in range(0, parts.shape[1], at_once):
        flipped = parts[:, start : start + at_once].T @ signs
        widest = np.maximum(widest, np.abs(flipped).max(axis=0))
    return widest


def higher_mean_p(strata: Sequence[tuple[Sequence[float], Sequence[float]]]) -> float:
    """The one-sided test that the first group has the higher mean, shuffling within strata."""
    draws = Draws()
    observed, null = 0.0, np.zeros(RESAMPLES)
    for first, second in strata:
        centred = np.array([*first, *second]) - fmean([*first, *second])
        observed += float(centred[: len(first)].sum())
        null += draws.subset_sum(centred, len(first))
    return monte_carlo_p(observed, null)


def higher_median_p(first: Sequence[float], second: Sequence[float]) -> float:
    """The one-sided test that the first of two independent groups has the higher median."""
    rng, pooled, null = generator(), np.sort([*first, *second]), []
    for part in np.array_split(range(RESAMPLES), 10):  # In parts, to bound the memory.
        shuffled = rng.permuted(np.tile(pooled, (len(part), 1)), axis=1)
        one, other = np.split(shuffled, [len(first)], axis=1)
        null.append(np.median(one, axis=1) - np.median(other, axis=1))
    return monte_carlo_p(float(np.median(first) - np.median(second)), np.concatenate(null))


def equal_columns_p(table: Sequence[Sequence[float]]) -> float:
    """The test that no column differs from another, from shuffling each row of matched values.

    NaN is no answer. The statistic is the sum of the squared gaps between the pairs of columns.
    """
    data = np.asarray(table, dtype=float)
    present = (~np.isnan(data)).astype(float)
    shared_rows = np.triu(present.T @ present, k=1)
    first, second = np.nonzero(shared_rows)
    # Shuffling a constant row changes nothing, and most rows of most models are constant.
    data = data[np.fmax.reduce(data, axis=1) > np.fmin.reduce(data, axis=1)]
    if not len(data):
        return 1.0
    patterns, pattern_of_row = np.unique(~np.isnan(data), axis=0, return_inverse=True)
    rng, null = generator(), []
    at_once = max(1, _VALUES_AT_ONCE // max(data.size, len(first)))  # To bound the memory.
    for start in range(0, RESAMPLES, at_once):
        shuffles = min(at_once, RESAMPLES - start)
        gaps = np.zeros((shuffles, len(first)))
        for number, answered in enumerate(patterns):
            alike = data[pattern_of_row.ravel() == number][:, answered]
            sums = np.zeros((shuffles, len(answered)))
            sums[:, answered] = rng.permuted(np.tile(alike, (shuffles, 1, 1)), axis=2).sum(axis=1)
            gaps += (sums[:, first] - sums[:, second]) * (answered[first] & answered[second])
        null.append((gaps**2 / shared_rows[first, second]).sum(axis=1))
    gaps = np.nansum(data[:, first] - data[:, second], axis=0)
    return monte_carlo_p(float((gaps**2 / shared_rows[first, second]).sum()), np.concatenate(null))


def holm(p_values: Mapping[Key, float]) -> dict[Key, float]:
    """The p-values of one family of tests, adjusted for their number."""
    adjusted: dict[Key, float] = {}
    floor = 0.0
    for rank, key in enumerate(sorted(p_values, key=lambda key: p_values[key])):
        adjusted[key] = floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[key]))
    return adjusted
