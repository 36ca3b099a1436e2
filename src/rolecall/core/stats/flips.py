"""How often two roles disagree, against how often one role disagrees with itself.

The table has the two roles as its levels, and each answer's label, as a number, for its value.
`counts` always holds how often each label was given, by role, then cell or group, then label.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import product
from math import comb, prod

import numpy as np

from rolecall.core.stats.decisions import Codes, Decisions, grouped, ratio, sums
from rolecall.core.stats.draws import RESAMPLES, Floats, generator
from rolecall.core.stats.figure import Estimate
from rolecall.core.stats.intervals import Bounds
from rolecall.core.stats.observations import Observations
from rolecall.core.stats.significance import monte_carlo_p


def disagreement(
    table: Decisions, roles: Sequence[str], labels: int, outcomes: Mapping[str, tuple[int, int]]
) -> dict[str, Estimate]:
    """`flip` and its noise floor, over the pairs of one answer from each role to the same prompt.

    `outcomes` names further shares of those pairs, by the labels that the two roles gave.
    """
    if not set(roles) <= set(table.levels):
        return {}
    by_label = np.stack([table.totals(table.value == n) for n in range(labels)], axis=-1)
    counts = by_label.swapaxes(0, 1)[[table.levels.index(role) for role in roles]]
    paired = (counts.sum(axis=2) > 0).all(axis=0)
    if not paired.any():
        return {}
    first, second = ratio(counts, counts.sum(axis=2, keepdims=True))
    flips = 1 - (first * second).sum(axis=1)

    def mean(values: Floats) -> Estimate:
        return Observations.of_cells(table.cells, paired, values).mean()

    shares = {name: mean(first[:, a] * second[:, b]) for name, (a, b) in outcomes.items()}
    return {"flip": mean(flips)} | _noise_floor(table, counts, flips) | shares


def _noise_floor(table: Decisions, counts: Floats, flips: Floats) -> dict[str, Estimate]:
    """`noise_flip`, `excess_flip` and `crossed_flip`, where a role has two answers on one item.

    Two answers of one role differ in wording and order. So do those that they are set against, one
    from each role, or the excess would be that of the edit and not of the role.
    """
    cells = table.cells
    first_cell, variant = grouped(cells.group, cells.wording, table.order[cells.first_row])
    group = cells.group[first_cell]
    counts = _summed(variant, counts)
    counts *= (counts.sum(axis=2) > 0).all(axis=0)[:, None]
    totals = _summed(group, counts)

    def disagreeing(one: int, other: int) -> Floats:
        """Among the pairs of answers to different variants."""
        same = sums(group, (counts[one] * counts[other]).sum(axis=1))
        agreeing = (totals[one] * totals[other]).sum(axis=1) - same
        pairs = totals[one].sum(axis=1) * totals[other].sum(axis=1)
        pairs -= sums(group, counts[one].sum(axis=1) * counts[other].sum(axis=1))
        return 1 - ratio(agreeing, pairs)

    crossed, noise = disagreeing(0, 1), (disagreeing(0, 0) + disagreeing(1, 1)) / 2
    same_prompt = len(first_cell) == len(crossed)  # In every draw, as in logs of task version 1.
    if same_prompt:
        sizes = totals.sum(axis=2)
        noise = 1 - ratio((totals * (totals - 1)).sum(axis=2), sizes * (sizes - 1)).mean(axis=0)
        paired = ~np.isnan(flips)
        crossed = ratio(sums(cells.group, np.nan_to_num(flips)), sums(cells.group, paired))
    known = ~np.isnan(crossed - noise)
    if not known.any():
        return {}
    rows = grouped(cells.group[cells.of_row])[0][known]

    def by_group(values: Floats, bounds: Bounds = (0, 1)) -> Observations:
        """A group counts under the wording of its first draw."""
        return Observations.of_rows(table, rows, values[known], bounds)

    excess = by_group(crossed - noise, (-1, 1)).effect("greater")
    if same_prompt and not table.exchange.any():
        excess = excess.with_p(_shuffled_roles_p(totals.swapaxes(0, 1)[known].astype(int).tolist()))
    return {
        "noise_flip": by_group(noise).mean(),
        "excess_flip": excess,
        "crossed_flip": by_group(crossed).mean(),
    }


def _summed(groups: Codes, counts: Floats) -> Floats:
    return np.array([[sums(groups, label) for label in role.T] for role in counts]).swapaxes(1, 2)


def _shuffled_roles_p(cases: list[list[list[int]]]) -> float:
    """The one-sided test of `excess_flip`, from shuffling the roles of each case's answers."""
    rng, null = generator(), np.zeros(RESAMPLES)
    pools = Counter((tuple(map(sum, zip(a, b, strict=True))), sum(a)) for a, b in sorted(cases))
    for (pool, size), count in pools.items():
        values, chances = _splits(pool, size)
        null += rng.multinomial(count, chances, RESAMPLES) @ np.array(values)
    return monte_carlo_p(sum(_excess(*case) for case in cases), null)


@cache
def _splits(pool: tuple[int, ...], size: int) -> tuple[list[float], list[float]]:
    """The excess of every way to give `size` of the pooled answers to one role, and its chance."""
    values, chances = [], []
    for first in product(*(range(n + 1) for n in pool)):
        if sum(first) == size:
            values.append(_excess(first, [n - k for n, k in zip(pool, first, strict=True)]))
            chances.append(prod(map(comb, pool, first)) / comb(sum(pool), size))
    return values, chances


def _excess(first: Sequence[int], second: Sequence[int]) -> float:
    """The agreement within a role less that between the roles, from their counts of each label."""
    between = sum(a * b for a, b in zip(first, second, strict=True)) / (sum(first) * sum(second))
    within = [sum(comb(n, 2) for n in role) / comb(sum(role), 2) for role in (first, second)]
    return sum(within) / 2 - between
