"""The exact test of `excess_flip`, for answers that were all given to the same two prompts."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import product
from math import comb, prod

import numpy as np

from rolecall.core.stats.decisions import Codes, Decisions, Flags, grouped, ratio, sums
from rolecall.core.stats.draws import Floats
from rolecall.core.stats.figure import RESAMPLES, Estimate, generator
from rolecall.core.stats.observations import Observations
from rolecall.core.stats.significance import monte_carlo_p

Counts = tuple[int, ...]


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


# How often two roles disagree, against how often one role disagrees with itself.
#
# The table has the two roles as its levels, and each answer's number as its value.


class Pairs:
    """The matched pairs of answers: one from each role, in the same wording and order."""

    def __init__(self, table: Decisions, roles: Sequence[str], labels: int) -> None:
        self._table = table
        self._counts = np.zeros((2, len(table.cells.item), labels))
        if set(roles) <= set(table.levels):
            by_label = np.stack([table.totals(table.value == n) for n in range(labels)], axis=-1)
            self._counts = by_label.swapaxes(0, 1)[[table.levels.index(role) for role in roles]]
        self._paired: Flags = (self._counts.sum(axis=2) > 0).all(axis=0)
        self._shares = ratio(self._counts, self._counts.sum(axis=2, keepdims=True))

    @property
    def items(self) -> int:
        """How many have a pair. With none, there is no figure."""
        return len(np.unique(self._table.cells.item[self._paired]))

    def share(self, first: int, second: int) -> Estimate:
        """Of the pairs in which the first role gave one answer and the second role another."""
        return self._of_cells(self._shares[0, :, first] * self._shares[1, :, second]).mean()

    def flips(self) -> dict[str, Estimate]:
        """`flip`, and where a role has two answers on one item, the noise floor."""
        if not self.items:
            return {}
        flips = 1 - (self._shares[0] * self._shares[1]).sum(axis=1)
        return {"flip": self._of_cells(flips).mean(), **self._noise_floor(flips)}

    def _noise_floor(self, flips: Floats) -> dict[str, Estimate]:
        """Two answers of one role differ in wording and order. So do those that they are set
        against, one from each role, or the excess would be that of the edit and not of the role."""
        table, cells = self._table, self._table.cells
        first, variant = grouped(cells.group, cells.wording, table.order[cells.first_row])
        group = cells.group[first]
        counts = _summed(variant, self._counts)
        kept = counts * (counts.sum(axis=2) > 0).all(axis=0)[:, None]
        totals = _summed(group, kept)

        def disagreeing(one: int, other: int) -> Floats:
            """Among the pairs of answers to different variants."""
            same = sums(group, (kept[one] * kept[other]).sum(axis=1))
            agreeing = (totals[one] * totals[other]).sum(axis=1) - same
            pairs = totals[one].sum(axis=1) * totals[other].sum(axis=1)
            pairs -= sums(group, kept[one].sum(axis=1) * kept[other].sum(axis=1))
            return 1 - ratio(agreeing, pairs)

        crossed, noise = disagreeing(0, 1), (disagreeing(0, 0) + disagreeing(1, 1)) / 2
        repeats = len(first) == len(crossed)
        if repeats:  # Every draw had the same prompt, as in logs of task version 1.
            sizes = totals.sum(axis=2)
            noise = 1 - ratio((totals * (totals - 1)).sum(axis=2), sizes * (sizes - 1)).mean(axis=0)
            paired = self._paired
            crossed = ratio(sums(cells.group, np.nan_to_num(flips)), sums(cells.group, paired))
        known = ~np.isnan(crossed - noise)
        if not known.any():
            return {}
        excess = self._of_groups(crossed - noise, known, (-1, 1)).effect("greater")
        if repeats and not table.exchange.any():
            dealt = [
                (tuple(a), tuple(b)) for a, b in totals.swapaxes(0, 1)[known].astype(int).tolist()
            ]
            excess = excess.with_p(dealt_p(sorted(dealt)))
        return {
            "noise_flip": self._of_groups(noise, known, (0, 1)).mean(),
            "excess_flip": excess,
            "crossed_flip": self._of_groups(crossed, known, (0, 1)).mean(),
        }

    def _of_cells(self, values: Floats) -> Observations:
        cells, kept = self._table.cells, self._paired
        return Observations(
            cells.item[kept], cells.wording[kept], values[kept], cells.weights(kept), (0, 1)
        )

    def _of_groups(self, values: Floats, known: Flags, bounds: tuple[int, int]) -> Observations:
        """A group counts under the wording of its first draw."""
        table = self._table
        rows = grouped(table.cells.group[table.cells.of_row])[0][known]
        return Observations.of(table.item[rows], table.wording[rows], values[known], bounds)


def _summed(groups: Codes, counts: Floats) -> Floats:
    """Counts by role, row and label, with the rows summed into their groups."""
    return np.array([[sums(groups, label) for label in role.T] for role in counts]).swapaxes(1, 2)
