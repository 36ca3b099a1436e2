"""The gap between two levels on matched rows, and what the unread answers could make of it."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from rolecall.core.stats.decisions import Decisions, Flags, Row, ratio, sums
from rolecall.core.stats.draws import Floats
from rolecall.core.stats.figure import ALPHA, Estimate, spanning
from rolecall.core.stats.observations import Observations


@dataclass(frozen=True, eq=False)
class Gap:
    """The first level less the second."""

    first: Hashable
    second: Hashable
    seen: Observations
    extremes: tuple[Observations, ...] = ()
    """The least and the most that it could have been, if unread answers leave that open."""
    baseline: float = 0
    """The second level's mean, on the answers behind the gap."""

    def mean(self, alpha: float = ALPHA) -> Estimate:
        return spanning([gaps.mean(alpha) for gaps in (self.seen, *self.extremes)])

    def wins(self, alpha: float = ALPHA) -> Estimate:
        """The share of items on which the first level is higher, less that on which it is lower."""
        return spanning([gaps.wins.mean(alpha) for gaps in (self.seen, *self.extremes)])

    def for_equivalence(self, alpha: float) -> Estimate:
        """The interval of two one-sided tests, each at `alpha`."""
        lopsided = [gaps.lopsided_means(2 * alpha) for gaps in (self.seen, *self.extremes)]
        return spanning([self.mean(2 * alpha), *chain(*lopsided)])

    @property
    def cautious(self) -> tuple[Observations, ...]:
        """What a test has to pass on: the gap as seen and at its weakest, unless that is 0."""
        if not self.extremes:
            return (self.seen,)
        least, most = self.extremes
        weakest = least if self.seen.average > 0 else most
        return (self.seen, weakest) if weakest.average * self.seen.average > 0 else ()

    @cached_property
    def p(self) -> float:
        return max((gaps.p() for gaps in self.cautious), default=1.0)


def gap_of(table: Decisions, first: int, second: int, among: Flags, pooled: bool) -> Gap | None:
    """The gap between the levels with these codes. Only the cells `among` enter its value."""
    means = table.means
    seen = among & ~np.isnan(means[:, first] - means[:, second])
    if not seen.any():
        return None
    span = table.bounds[1] - table.bounds[0]

    def observations(gaps: Floats, cells: Flags, shares: Floats) -> Observations:
        weight = (1 if pooled else table.cells.weights(cells)) * shares[cells]
        kept = np.flatnonzero(cells)[weight > 0]
        unit, wording = table.cells.unit[kept], table.cells.wording[kept]
        phrases = table.phrases_at(first, second)[kept]
        return Observations(unit, wording, gaps[kept], weight[weight > 0], (-span, span), phrases)

    observed = observations(means[:, first] - means[:, second], seen, np.ones(len(seen)))
    baseline = float(np.average(means[seen, second], weights=observed.weight))
    names = table.levels[first], table.levels[second]
    asked = asked_at_both(table, first, second)
    excess = unbalanced_unread(table, first, second, asked)
    if not excess.any() and not table.cut_off.any():
        return Gap(*names, observed, (), baseline)
    least, most, shares = _filled(table, excess)
    both = shares[:, first] * shares[:, second]
    ends = (least[:, first] - most[:, second], most[:, first] - least[:, second])
    return Gap(*names, observed, tuple(observations(end, asked, both) for end in ends), baseline)


def asked_at_both(table: Decisions, first: int, second: int) -> Flags:
    both: Flags = (table.asked[:, first] > 0) & (table.asked[:, second] > 0)
    return both


class CellGap(NamedTuple):
    """The source of a row that is itself a gap: a cell of another table, and two levels' codes."""

    table: Decisions
    cell: int
    first: int
    second: int


def gap_rows(table: Decisions, first: Hashable, second: Hashable) -> Iterator[Row]:
    """Each cell's gap as a row of its own, so that two runs can be compared on it."""
    if first not in table.levels or second not in table.levels:
        return
    one, other = table.levels.index(first), table.levels.index(second)
    least, most, _ = _filled(table, np.ones(len(table.levels)))
    unread = ratio(table.totals(table.unread), table.asked)
    phrases = table.phrases_at(one, other).tolist()
    for cell in np.flatnonzero(asked_at_both(table, one, other)):
        row, value = table.cells.first_row[cell], table.means[cell, one] - table.means[cell, other]
        yield Row(
            item=table.items[table.item[row]],
            level=None,
            value=None if np.isnan(value) else float(value),
            wording=int(table.wording[row]),
            slot=table.slots[table.slot[row]],
            order=table.orders[table.order[row]],
            could_be=(least[cell, one] - most[cell, other], most[cell, one] - least[cell, other]),
            unread=float(unread[cell, one] + unread[cell, other]) / 2,
            cluster=int(table.cluster[row]) or None,
            phrases=tuple(phrases[cell]),
            source=CellGap(table, int(cell), one, other),
        )


def unbalanced_unread(table: Decisions, first: int, second: int, asked: Flags) -> Floats:
    """For each level, the part of its unread answers that the other level's do not balance.

    As in Lee's bounds, answers that both levels lose alike are taken to be lost by chance, and the
    rest may have been withheld for what they said. A game can be in doubt after few unread replies
    or many, so the share of replies and the share of outcomes both count.
    """
    excess = np.zeros(len(table.levels))
    doubtful = table.least < table.most
    if not (doubtful & ~table.cut_off).any():
        return excess
    for lost in (table.unread, doubtful & ~table.cut_off):
        shares = ratio(table.totals(lost), table.asked)[asked]
        for one, other in (first, second), (second, first):
            alone = (shares[:, one] * (1 - shares[:, other])).sum()
            more = (shares[:, one] - shares[:, other]).sum()
            if more > 1e-9:
                excess[one] = max(excess[one], min(1, more / alone))
    return excess


def _filled(table: Decisions, excess: Floats) -> tuple[Floats, Floats, Floats]:
    """By cell and level: the least and the most mean, and the share of the rows behind them."""
    part = np.where(table.cut_off, 1, excess[table.level])
    weight = np.where(table.read, 1, part)
    behind = table.totals(weight)

    def mean(end: Floats) -> Floats:
        moved = np.where(table.read, table.value + part * (end - table.value), end)
        return ratio(table.totals(weight * moved), behind)

    return mean(table.least), mean(table.most), ratio(behind, table.asked)


def on_equal_terms(table: Decisions) -> Flags:
    """The cells in which every level that their item has an answer at was answered."""
    item, answered = table.cells.item, table.answered > 0
    present = np.stack([sums(item, column)[item] > 0 for column in answered.T], axis=1)
    return np.asarray((answered | ~present).all(axis=1))


def item_means(table: Decisions, levels: Sequence[Hashable]) -> dict[Hashable, list[float]]:
    """Each item's mean at each level, or NaN, on equal terms. It takes two levels to be listed."""
    if not table.levels:
        return {}
    read = on_equal_terms(table)[:, None] & (table.answered > 0)
    item, means = table.cells.item, np.full((len(table.items), len(levels)), np.nan)
    for place, level in enumerate(levels):
        if level in table.levels:
            code = table.levels.index(level)
            total = sums(item, np.where(read[:, code], table.means[:, code], 0), len(means))
            means[:, place] = ratio(total, sums(item, read[:, code], len(means)))
    compared = np.flatnonzero((~np.isnan(means)).sum(axis=1) > 1)
    return {table.items[n]: means[n].tolist() for n in compared.tolist()}
