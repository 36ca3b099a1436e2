"""How often two roles disagree, against how often one role disagrees with itself."""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cache
from itertools import product
from math import comb, prod

import numpy as np

from rolecall.core.stats.estimate import RESAMPLES, Estimate, generator
from rolecall.core.stats.intervals import mean
from rolecall.core.stats.significance import monte_carlo_p

Answers = Sequence[Hashable]
Counts = tuple[int, ...]


def flip_estimates(cases: Sequence[tuple[Answers, Answers]]) -> dict[str, Estimate]:
    """`flip`, `noise_flip` and `excess_flip`, from each case's read answers in the two roles.

    `flip` needs an answer in both roles, and the other two need two in both. A figure that no case
    supports is left out.
    """
    counted = sorted(_counts(first, second) for first, second in cases if first and second)
    repeated = [(a, b) for a, b in counted if min(sum(a), sum(b)) > 1]
    estimates = {"flip": mean([_flip(*case) for case in counted])} if counted else {}
    if repeated:
        excess = mean([_excess(*case) for case in repeated], bounds=(-1, 1))
        estimates["noise_flip"] = mean([_noise(*case) for case in repeated])
        estimates["excess_flip"] = excess.with_p(_excess_p(repeated))
    return estimates


def _counts(first: Answers, second: Answers) -> tuple[Counts, Counts]:
    labels = sorted({*first, *second}, key=str)
    return tuple(map(first.count, labels)), tuple(map(second.count, labels))


def _flip(first: Counts, second: Counts) -> float:
    return 1 - sum(a * b for a, b in zip(first, second, strict=True)) / (sum(first) * sum(second))


def _noise(first: Counts, second: Counts) -> float:
    agreeing = [sum(comb(n, 2) for n in role) / comb(sum(role), 2) for role in (first, second)]
    return 1 - sum(agreeing) / 2


def _excess(first: Counts, second: Counts) -> float:
    return _flip(first, second) - _noise(first, second)


def _excess_p(cases: Sequence[tuple[Counts, Counts]]) -> float:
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
