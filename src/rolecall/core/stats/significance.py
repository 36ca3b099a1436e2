"""Permutation tests, and Holm's correction.

Tied values are resampled as counts. That is the same test as scipy's `permutation_test`, against
which it is checked, and fast enough for metrics that Inspect computes every second.
"""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Literal, TypeVar

import numpy as np

from rolecall.core.stats.draws import Draws, Floats, tied
from rolecall.core.stats.figure import RESAMPLES, Estimate, generator

Alternative = Literal["two-sided", "greater"]
Key = TypeVar("Key")


def monte_carlo_p(observed: float, null: Floats, alternative: Alternative = "two-sided") -> float:
    """How often a statistic that centres on 0 under the null is as extreme as the observed one."""
    if alternative == "two-sided":
        observed, null = abs(observed), np.abs(null)
    # Rounding must not turn a tie into a smaller value.
    as_extreme = int((null >= observed - 1e-9 * max(1.0, abs(observed))).sum())
    return (as_extreme + 1) / (len(null) + 1)


def paired_p(differences: Sequence[float], alternative: Alternative = "two-sided") -> float:
    """The sign-flip test that paired differences centre on 0."""
    draws = Draws()
    null = np.zeros(RESAMPLES)
    # Tying the squares keeps the variance.
    squares = tied(np.square(np.asarray(differences, dtype=float)), np.ones(len(differences)))
    for size, count in zip(*np.unique(np.sqrt(squares), return_counts=True), strict=True):
        null += size * draws.signs(int(count))
    return monte_carlo_p(float(np.sum(differences)), null, alternative)


def stratified_p(
    strata: Sequence[tuple[Sequence[float], Sequence[float]]],
    alternative: Alternative = "two-sided",
) -> float:
    """The permutation test of mean(first) − mean(second), shuffling within each stratum alone."""
    draws = Draws()
    observed, null = 0.0, np.zeros(RESAMPLES)
    for first, second in strata:
        centred = np.array([*first, *second]) - fmean([*first, *second])
        observed += float(centred[: len(first)].sum())
        null += draws.hand(centred, len(first))
    return monte_carlo_p(observed, null, alternative)


def permutation_p(
    groups: Sequence[Sequence[float]],
    statistic: Callable[[list[Floats]], Floats],
    alternative: Alternative = "greater",
) -> float:
    """The permutation test of any statistic of independent groups.

    `statistic` gets one array per group, with a row for each shuffle, and returns a value per row.
    """
    pooled = np.sort(np.concatenate([np.asarray(group, dtype=float) for group in groups]))
    edges = np.cumsum([len(group) for group in groups])[:-1]
    rng = generator()
    null = [
        statistic(np.split(rng.permuted(np.tile(pooled, (len(rows), 1)), axis=1), edges, axis=1))
        for rows in np.array_split(range(RESAMPLES), 10)  # In parts, to bound the memory.
    ]
    observed = statistic([np.asarray([group], dtype=float) for group in groups])
    return monte_carlo_p(float(observed[0]), np.concatenate(null), alternative)


def holm(p_values: Mapping[Key, float]) -> dict[Key, float]:
    """The p-values of one family of tests, adjusted for their number."""
    adjusted: dict[Key, float] = {}
    floor = 0.0
    for rank, key in enumerate(sorted(p_values, key=lambda key: p_values[key])):
        floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[key]))
        adjusted[key] = floor
    return {key: adjusted[key] for key in p_values}


def corrected(estimates: Mapping[Key, Estimate]) -> dict[Key, Estimate]:
    """The estimates, with Holm's correction over those that have a test."""
    adjusted = holm({key: each.p for key, each in estimates.items() if each.p is not None})
    return {**estimates, **{key: estimates[key].with_p(p) for key, p in adjusted.items()}}


def sign_p(differences: Sequence[float], alternative: str) -> float | None:
    """The exact p of flipping signs, or None unless all but the zeros are of one size."""
    moved = np.array([each for each in differences if each])
    if not len(moved) or np.ptp(np.abs(moved)):
        return None
    from scipy.special import bdtrc  # Slow to import, and Inspect loads us in every run.

    above, count = int((moved > 0).sum()), len(moved)
    if alternative == "greater":
        return float(bdtrc(above - 1, count, 0.5))
    return min(1.0, 2 * float(bdtrc(max(above, count - above) - 1, count, 0.5)))
