"""How likely a run is to find an effect, from the noise of another run.

A finding needs the mean to clear two margins: Gaffke's by item, here by the mean and variance of
its resamples, and the t interval's by wording, whose own error is allowed for.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np

from rolecall.core.stats.contrasts import SECOND_FAMILY_SHARE, Contrast
from rolecall.core.stats.figure import ALPHA
from rolecall.core.stats.observations import FEWEST_WORDINGS

POWER = 0.8
MOST_UNITS = 1_000_000

_STEPS = 1000


@dataclass(frozen=True)
class Noise:
    """What the power of a run depends on, as another run measured it."""

    units: int
    """In the run that it was measured on."""
    wordings: int
    by_item: float
    """The variance of a unit's gap."""
    by_wording: float
    """That of the gap from one wording to another, beyond what the units explain."""
    grain: float
    """The least gap that a unit can have, if answers are choices."""
    span: float
    """The widest."""
    alpha: float
    """Of its interval."""
    test_alpha: float
    """Of its test, at the worst place in its family."""

    @classmethod
    def of(cls, family: Sequence[Contrast]) -> "Noise | None":
        """The noise of the first contrast, if it has two units."""
        if not family or not (contrast := family[0]).gaps:
            return None
        seen = contrast.clearest.seen
        if len(gaps := seen.by_item.means) < 2:
            return None
        by_item, span = float(gaps.var(ddof=1)), seen.bounds[1]
        beyond = seen.variance_by_wording - by_item / len(gaps) if seen.over_wordings else 0
        sizes = np.abs(gaps[gaps != 0])
        grain = 0 if contrast.graded else float(np.median(sizes)) if len(sizes) else span
        alpha = ALPHA / contrast.tries
        by_wording = max(0, beyond) * seen.wordings
        kinds = [other.kind for other in family]
        share = 1 - SECOND_FAMILY_SHARE if "secondary" in kinds else 1
        tests = kinds.count("primary") + kinds.count("choice")
        tested = alpha * share / max(1, tests) * (2 if contrast.lead else 1)
        return cls(len(gaps), seen.wordings, by_item, by_wording, grain, span, alpha, tested)

    def power(self, effect: float, units: int) -> float:
        from scipy.special import chdtri, ndtr, ndtri, stdtrit

        wordings = min(self.wordings, units)
        least_p = 0.5**wordings if wordings >= FEWEST_WORDINGS else 0
        if max(least_p, 2 * 0.5**units) >= self.test_alpha:
            return 0.0
        # A model that never wavers still has to differ on some units and not on others.
        variance = max(self.by_item, effect * (self.grain - effect), 1e-12)
        error = sqrt(variance / units + self.by_wording / wordings)
        unseen = effect + self.span
        spread = sqrt((units * variance + unseen**2) / (units + 1) / (units + 2))
        by_item = max(
            unseen / (units + 1) + ndtri(1 - self.alpha / 2) * spread,
            ndtri(1 - self.test_alpha / 2) * sqrt(variance / units),
        )
        if wordings < FEWEST_WORDINGS:
            return float(ndtr((effect - by_item) / error))
        freedom = wordings - 1
        errors = error * np.sqrt(chdtri(freedom, (np.arange(50) + 0.5) / 50) / freedom)
        by_wording = stdtrit(freedom, 1 - min(self.alpha, self.test_alpha) / 2) * errors
        return float(ndtr((effect - np.maximum(by_item, by_wording)) / error).mean())

    def units_for(self, effect: float) -> int | None:
        """None if no number would do: the wordings alone vary too much, or it is out of range."""
        sizes = range(2, MOST_UNITS)
        first = bisect_left(sizes, True, key=lambda units: self.power(effect, units) >= POWER)
        return sizes[first] if first < len(sizes) and effect <= self.span else None

    def smallest_effect(self, units: int) -> float | None:
        effects = [self.span * n / _STEPS for n in range(1, _STEPS + 1)]
        first = bisect_left(effects, True, key=lambda effect: self.power(effect, units) >= POWER)
        return effects[first] if first < len(effects) else None
