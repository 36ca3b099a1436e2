"""A mean whose interval and test hold over items and over wordings. Both count as sampled."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from math import exp, sqrt

import numpy as np

from rolecall.core.stats import intervals
from rolecall.core.stats.decisions import Codes, coded, grouped, sums
from rolecall.core.stats.draws import Floats
from rolecall.core.stats.figure import ALPHA, RESAMPLES, Estimate
from rolecall.core.stats.intervals import Bounds
from rolecall.core.stats.significance import Alternative, paired_p, sign_p

FEWEST_WORDINGS = 6
"""With fewer, no test over the wordings can reach p < 0.05. The figures are then by item alone."""
LEAST_P = 1 / (RESAMPLES + 1)

# Rounding ties equal gaps: 0.8 − 0.5 is not 0.5 − 0.2 in binary.
_DIGITS = 12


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

    @cached_property
    def by_item(self) -> tuple[Floats, Floats]:
        """Each item's mean and weight."""
        totals, weights = self._totals(self._item)
        means = (totals / weights).round(_DIGITS)
        for bound in self.bounds:
            means[np.abs(means - bound) < 1e-9] = bound
        return means.clip(*self.bounds), weights.round(_DIGITS - 3)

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
        items = len(self.by_item[0])
        return min(items, self.wordings) if self.over_wordings else items

    def mean(self, alpha: float = ALPHA) -> Estimate:
        """With the wider of Gaffke's interval by item and the t interval by wording."""
        means, weights = self.by_item
        found = intervals.mean(means.tolist(), self.bounds, weights.tolist(), alpha=alpha)
        margin = self.margin_by_wording(alpha)
        low, high = (min(found.low, found.value - margin), max(found.high, found.value + margin))
        return Estimate(found.value, max(low, self.bounds[0]), min(high, self.bounds[1]))

    def margin_by_wording(self, alpha: float) -> float:
        """Gaffke's allowance for an unseen unit would swamp any effect on two dozen wordings."""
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
        means, weights = self.by_item
        units = [means * weights]
        if self.over_wordings:
            units.append(self._totals(self._wording)[0])
        return max(_flipped(totals.round(_DIGITS - 3), alternative) for totals in units)

    def effect(self, alternative: Alternative = "two-sided") -> Estimate:
        return self.mean().with_p(max(LEAST_P, self.p(alternative)))

    @cached_property
    def wins(self) -> "Observations":
        """1 for an item above 0, and −1 for one below."""
        return replace(self, value=np.sign(self.by_item[0])[self._item], bounds=(-1, 1))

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
    found = Observations.of(coded(items)[1], np.array(wordings), np.array(numbers, float), bounds)
    return replace(found, weight=np.ones(len(listed))) if pooled else found


def sampled_mean(
    values: Iterable[tuple[Hashable, int, float]], bounds: Bounds = (0, 1), pooled: bool = False
) -> Estimate | None:
    """Of what `observed` takes."""
    found = observed(values, bounds, pooled)
    return found.mean() if found else None


def _flipped(totals: Floats, alternative: Alternative) -> float:
    if (exact := sign_p(totals.tolist(), alternative)) is not None:
        return exact
    p = paired_p(totals.tolist(), alternative)
    if p > LEAST_P:
        return p
    # Resampling can show nothing smaller, yet a correction for many pairs needs to.
    return min(p, 2 * exp(-(totals.sum() ** 2) / (2 * (totals**2).sum())))  # Hoeffding's bound.
