"""A mean whose interval and test hold over items, wordings and phrases. All count as sampled."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt
from typing import NamedTuple

import numpy as np

from rolecall.core.stats.decisions import Cells, Codes, Decisions, Flags, coded, grouped, sums
from rolecall.core.stats.draws import Floats
from rolecall.core.stats.figure import ALPHA, Estimate
from rolecall.core.stats.intervals import Bounds, mean
from rolecall.core.stats.significance import LEAST_P, Alternative, sign_flip_p

FEWEST_WORDINGS = 6
"""With fewer wordings or phrases, no sign-flip test over them can reach p < 0.05. The figures then
hold for those that were used."""

# Rounding ties equal gaps: 0.8 − 0.5 is not 0.5 − 0.2 in binary.
_DIGITS = 12


class ItemMeans(NamedTuple):
    means: Floats
    weights: Floats


@dataclass(frozen=True, eq=False)
class Observations:
    """At least one value, each with its item, its wording and its weight in the mean."""

    item: Codes
    wording: Codes
    value: Floats
    weight: Floats
    bounds: Bounds
    """Of an item's mean."""
    phrases: Codes | None = None
    """With a column for each phrase that a value rests on, such as a name in each condition."""

    @classmethod
    def of(
        cls, item: Codes, wording: Codes, value: Floats, bounds: Bounds = (0, 1)
    ) -> "Observations":
        """With each item weighing the same."""
        return cls(item, wording, value, 1 / np.bincount(item)[item], bounds)

    @classmethod
    def of_rows(
        cls, table: Decisions, rows: Codes | Flags, value: Floats, bounds: Bounds = (0, 1)
    ) -> "Observations":
        """From a value for each of these rows. The items of a cluster are one unit."""
        by_item = cls.of(table.item[rows], table.wording[rows], value, bounds)
        return replace(by_item, item=table.cells.unit[table.cells.of_row[rows]])

    @classmethod
    def of_cells(
        cls, cells: Cells, kept: Flags, value: Floats, bounds: Bounds = (0, 1)
    ) -> "Observations":
        """From a value for each cell, with each item weighing the same."""
        return cls(cells.unit[kept], cells.wording[kept], value[kept], cells.weights(kept), bounds)

    @cached_property
    def by_item(self) -> ItemMeans:
        totals, weights = self._totals(self._item)
        means = (totals / weights).round(_DIGITS)
        for bound in self.bounds:
            means[np.abs(means - bound) < 1e-9] = bound
        return ItemMeans(means.clip(*self.bounds), weights.round(_DIGITS - 3))

    @cached_property
    def average(self) -> float:
        means, weights = self.by_item
        return round(float(np.average(means, weights=weights)), _DIGITS)

    @cached_property
    def wordings(self) -> int:
        return len(np.unique(self.wording))

    @property
    def over_wordings(self) -> bool:
        return self.wordings >= FEWEST_WORDINGS

    @cached_property
    def phrase_count(self) -> int:
        """The fewest phrases that a condition has, among those that have several, or else 0."""
        return min((int(column.max()) + 1 for column in self._phrases), default=0)

    @property
    def over_phrases(self) -> bool:
        return self.phrase_count >= FEWEST_WORDINGS

    @property
    def least_p(self) -> float:
        """The two-sided p of the clearest data that a run of this size could have."""
        by_item = 2 * 0.5 ** len(self.by_item.means)
        return max(by_item, 0.5**self.wordings) if self.over_wordings else by_item

    def mean(self, alpha: float = ALPHA) -> Estimate:
        """With the widest of Gaffke's interval by item, and t intervals by wording and phrase."""
        by_item = mean(self.by_item.means, self.bounds, self.by_item.weights, alpha=alpha)
        value, margin = by_item.value, self.margin_by_wording(alpha)
        if self.over_phrases:
            margin = max(margin, _t_margin(self._error_by_phrase, self.phrase_count, alpha))
        low, high = min(by_item.low, value - margin), max(by_item.high, value + margin)
        return Estimate(value, max(low, self.bounds[0]), min(high, self.bounds[1]))

    def lopsided_means(self, alpha: float) -> list[Estimate]:
        """Gaffke's intervals by wording and by phrase, for a gap that lies in a few of them.

        A t interval is then too short on the side of the gap. The unseen unit is as far out as
        the farthest that was seen.
        """
        samples = [self._wording] if self.over_wordings else []
        samples += self._phrases if self.over_phrases else []
        intervals = []
        for groups in filter(self._has_outlier, samples):
            totals, weights = self._totals(groups)
            means = (totals / weights).round(_DIGITS)
            seen = float(means.min()), float(means.max())
            intervals.append(mean(means, seen, weights.round(_DIGITS - 3), alpha=alpha))
        return intervals

    def _has_outlier(self, groups: Codes) -> bool:
        """Whether one group is farther out than the noise within the groups explains."""
        from scipy.special import ndtri

        totals, weights = self._totals(groups)
        means = totals / weights
        within = np.average((self.value - means[groups]) ** 2, weights=self.weight)
        errors = np.sqrt(within * sums(groups, self.weight**2)) / weights
        return bool((np.abs(means - self.average) > ndtri(1 - ALPHA / len(means)) * errors).any())

    def margin_by_wording(self, alpha: float) -> float:
        """Half the t interval. Gaffke's unseen unit would swamp an effect on two dozen wordings."""
        return _t_margin(self._error_by_wording, self.wordings, alpha) if self.over_wordings else 0

    @property
    def variance_by_wording(self) -> float:
        return self._variance(self._wording)

    def above_zero_by_wording(self) -> float:
        """The one-sided p that goes with that margin."""
        if not self.over_wordings:
            return 0.0
        return _t_above_zero(self.average, self._error_by_wording, self.wordings)

    def p(self, alternative: Alternative = "two-sided") -> float:
        """The weakest of the tests by item, wording and phrase. It may be below `LEAST_P`."""
        tests = [self.p_by_item(alternative)]
        if self.over_wordings:
            totals = self._totals(self._wording)[0].round(_DIGITS - 3)
            tests.append(sign_flip_p(totals, alternative, mid=True))
        if self.over_phrases:
            tests.append(self.p_by_phrase())
        return max(tests)

    def p_by_item(self, alternative: Alternative = "two-sided") -> float:
        totals = self.by_item.means * self.by_item.weights
        return sign_flip_p(totals.round(_DIGITS - 3), alternative)

    def p_by_phrase(self) -> float:
        """The two-sided t test, or 0 if no condition has several phrases."""
        if not self.phrase_count:
            return 0.0
        return 2 * _t_above_zero(abs(self.average), self._error_by_phrase, self.phrase_count)

    def effect(self, alternative: Alternative = "two-sided") -> Estimate:
        return self.mean().with_p(max(LEAST_P, self.p(alternative)))

    @cached_property
    def wins(self) -> "Observations":
        """1 for an item above 0, and −1 for one below."""
        return replace(self, value=np.sign(self.by_item.means)[self._item], bounds=(-1, 1))

    @cached_property
    def _item(self) -> Codes:
        return grouped(self.item)[1]

    @cached_property
    def _wording(self) -> Codes:
        return grouped(self.wording)[1]

    @cached_property
    def _error_by_wording(self) -> float:
        """An item that has several wordings adds its own variance to that of the wordings."""
        both = self._variance(grouped(self.item, self.wording)[1])
        return sqrt(self.variance_by_wording + max(0, self._variance(self._item) - both))

    @cached_property
    def _phrases(self) -> list[Codes]:
        """Those that vary. Phrases that always come together count once."""
        distinct: list[Codes] = []
        for column in () if self.phrases is None else self.phrases.T:
            first, groups = grouped(column)
            alike = (len(grouped(groups, d)[0]) == len(first) == d.max() + 1 for d in distinct)
            if len(first) > 1 and not any(alike):
                distinct.append(groups)
        return distinct

    @cached_property
    def _error_by_phrase(self) -> float:
        """Clustered on each condition's phrases at once, as by Cameron, Gelbach and Miller."""
        alone, together = list(map(self._variance, self._phrases)), grouped(*self._phrases)[1]
        variance = max(*alone, sum(alone) - (len(alone) - 1) * self._variance(together))
        for other in (self._wording, self._item) if self.over_wordings else (self._item,):
            variance += max(0, self._variance(other) - self._variance(grouped(together, other)[1]))
        return sqrt(variance)

    def _variance(self, groups: Codes) -> float:
        """Of the mean, by the jackknife over the groups."""
        totals, weights = self._totals(groups)
        if len(totals) < 2:
            return 0.0
        moves = (totals - totals.sum() / weights.sum() * weights) / (weights.sum() - weights)
        return float((moves.round(_DIGITS) ** 2).sum()) * (len(totals) - 1) / len(totals)

    def _totals(self, groups: Codes) -> tuple[Floats, Floats]:
        return sums(groups, self.value * self.weight), sums(groups, self.weight)


def _t_margin(error: float, units: int, alpha: float) -> float:
    from scipy.special import stdtrit  # Slow to import, and Inspect loads us in every run.

    return float(stdtrit(units - 1, 1 - alpha / 2)) * error


def _t_above_zero(average: float, error: float, units: int) -> float:
    from scipy.special import stdtr

    return float(stdtr(units - 1, -average / error)) if error else 0.0


def observed(
    values: Iterable[tuple[Hashable, int, float]], bounds: Bounds = (0, 1), pooled: bool = False
) -> Observations | None:
    """From (item, wording, value). Each item weighs the same, or if `pooled`, each value."""
    if not (listed := list(values)):
        return None
    items, wordings, numbers = zip(*listed, strict=True)
    observations = Observations.of(
        coded(items)[1], np.array(wordings), np.array(numbers, float), bounds
    )
    return replace(observations, weight=np.ones(len(listed))) if pooled else observations


def sampled_mean(
    values: Iterable[tuple[Hashable, int, float]], bounds: Bounds = (0, 1), pooled: bool = False
) -> Estimate | None:
    """The mean of what `observed` takes, or None if there is no value."""
    observations = observed(values, bounds, pooled)
    return observations.mean() if observations else None
