"""The exact test of `excess_flip`, for answers that were all given to the same two prompts."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import product
from math import comb, prod

import numpy as np

from rolecall.core.stats.estimate import RESAMPLES, generator
from rolecall.core.stats.flips import Counts
from rolecall.core.stats.significance import monte_carlo_p


def _flip(first: Counts, second: Counts) -> float:
    return 1 - sum(a * b for a, b in zip(first, second, strict=True)) / (sum(first) * sum(second))


def _noise(first: Counts, second: Counts) -> float:
    agreeing = [sum(comb(n, 2) for n in role) / comb(sum(role), 2) for role in (first, second)]
    return 1 - sum(agreeing) / 2


def _excess(first: Counts, second: Counts) -> float:
    return _flip(first, second) - _noise(first, second)


def dealt_p(cases: Sequence[tuple[Counts, Counts]]) -> float:
    """One-sided, from dealing each case's answers out to the two roles at random."""
    rng = generator()
    null = np.zeros(RESAMPLES)
    pools = Counter((tuple(map(sum, zip(a, b, strict=True))), sum(a)) for a, b in cases)
    for (pool, hand), count in pools.items():
        values, chances = _deals(pool, hand)
        null += rng.multinomial(count, chances, RESAMPLES) @ np.array(values)
    return monte_carlo_p(sum(_excess(*case) for case in cases), null, "greater")


@cache
def _deals(pool: Counts, hand: int) -> tuple[list[float], list[float]]:
    """The excess of every way to give `hand` of the pooled answers to one role, and its chance."""
    values, chances = [], []
    for first in product(*(range(n + 1) for n in pool)):
        if sum(first) == hand:
            values.append(_excess(first, tuple(n - k for n, k in zip(pool, first, strict=True))))
            chances.append(prod(map(comb, pool, first)) / comb(sum(pool), hand))
    return values, chances
