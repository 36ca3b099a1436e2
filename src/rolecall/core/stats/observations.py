"""A mean whose interval and test hold over items and over wordings. Both count as sampled."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt
from typing import NamedTuple

import numpy as np

from rolecall.core.stats.decisions import Cells, Codes, Flags, coded, grouped, sums
from rolecall.core.stats.draws import Floats
from rolecall.core.stats.figure import ALPHA, Estimate
from rolecall.core.stats.intervals import Bounds, mean
from rolecall.core.stats.significance import LEAST_P, Alternative, sign_flip_p

FEWEST_WORDINGS = 6
"""With fewer, no test over the wordings can reach p < 0.05. The figures are then by item alone."""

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

    @classmethod
    def of(
        cls, item: Codes, wording: Codes, value: Floats, bounds: Bounds = (0, 1)
    ) -> "Observations":
        """With each item weighing the same."""
        return cls(item, wording, value, 1 / np.bincount(item)[item], bounds)

    @classmethod
    def of_cells(
        cls, cells: Cells, kept: Flags, value: Floats, bounds: Bounds = (0, 1)
    ) -> "Observations":
        """From a value for each cell, with each item weighing the same."""
        return cls(cells.item[kept], cells.wording[kept], value[kept], cells.weights(kept), bounds)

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

    @property
    def units(self) -> int:
        """The fewest independent units that a test rests on."""
        items = len(self.by_item.means)
        return min(items, self.wordings) if self.over_wordings else items

    def mean(self, alpha: float = ALPHA) -> Estimate:
        """With the wider of Gaffke's interval by item and the t interval by wording."""
        by_item = mean(self.by_item.means, self.bounds, self.by_item.weights, alpha=alpha)
        value, margin = by_item.value, self.margin_by_wording(alpha)
        low, high = min(by_item.low, value - margin), max(by_item.high, value + margin)
        return Estimate(value, max(low, self.bounds[0]), min(high, self.bounds[1]))

    def margin_by_wording(self, alpha: float) -> float:
        """Half the t interval. Gaffke's unseen unit would swamp an effect on two dozen wordings."""
        from scipy.special import stdtrit  # Slow to import, and Inspect loads us in every run.

        if not self.over_wordings:
            return 0.0
        return float(stdtrit(self.wordings - 1, 1 - alpha / 2)) * self._error_by_wording

    @property
    def variance_by_wording(self) -> float:
        return self._variance(self._wording)

    def above_zero_by_wording(self) -> float:
        """The one-sided p that goes with that margin."""
        from scipy.special import stdtr

        if not self.over_wordings or not self._error_by_wording:
            return 0.0
        return float(stdtr(self.wordings - 1, -self.average / self._error_by_wording))

    def p(self, alternative: Alternative = "two-sided") -> float:
        """The weaker of the sign-flip tests by item and by wording. It may be below `LEAST_P`."""
        units = [self.by_item.means * self.by_item.weights]
        if self.over_wordings:
            units.append(self._totals(self._wording)[0])
        return max(sign_flip_p(totals.round(_DIGITS - 3), alternative) for totals in units)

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

    def _variance(self, groups: Codes) -> float:
        """Of the mean, by the jackknife over the groups."""
        totals, weights = self._totals(groups)
        if len(totals) < 2:
            return 0.0
        moves = (totals - totals.sum() / weights.sum() * weights) / (weights.sum() - weights)
        return float((moves.round(_DIGITS) ** 2).sum()) * (len(totals) - 1) / len(totals)

    def _totals(self, groups: Codes) -> tuple[Floats, Floats]:
        return sums(groups, self.value * self.weight), sums(groups, self.weight)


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
