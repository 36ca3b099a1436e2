"""What a gate asks of a contrast: that its gap is shown to lie within a margin."""

from bisect import bisect_left
from collections.abc import Sequence
from math import hypot, sqrt

from rolecall.core.stats.contrasts import Contrast
from rolecall.core.stats.figure import ALPHA, Estimate
from rolecall.core.stats.gaps import Gap
from rolecall.core.stats.power import MOST_UNITS, POWER
from rolecall.core.stats.significance import holm

_BY_CHANCE = 1.5
"""Without any quirk, the variance by wording can be this many times that by item."""


def equivalence(contrast: Contrast) -> Estimate:
    """The 90% interval of two one-sided tests. With many levels, that of the widest gap."""
    alpha, figure = ALPHA * contrast.alpha_share, contrast.figure
    if contrast.lead:
        return figure
    intervals = [gap.for_equivalence(alpha) for gap in contrast.gaps]
    if not contrast.is_range:
        return intervals[0]
    return Estimate(figure.value, figure.low, max(max(i.high, -i.low) for i in intervals))


def beyond(contrasts: Sequence[Contrast], margin: float) -> list[Contrast]:
    """Those that show a gap wider than the margin.

    The test is by item alone and has the whole 5%: what bars a pass need not be a finding.
    """
    tests = holm({c: c.clearest.seen.p_by_item() * c.tries for c in contrasts if c.gaps})
    return [c for c, p in tests.items() if p < ALPHA and abs(c.clearest.seen.average) > margin]


def more_items(contrast: Contrast, margin: float, true_gap: float) -> int | None:
    """How many more items would give a model with this gap and this noise an 80% chance to pass.

    None if no number would do, as the gap is too wide or the wordings vary too much.
    """
    needed = [_units_needed(contrast, gap, margin, true_gap) for gap in contrast.gaps]
    if max(needed) >= MOST_UNITS:
        return None
    table = contrast.decisions
    items, units = len(set(table.cells.item)), len(set(table.cells.unit))
    # A run of the planned size fails by chance at times. It has to grow enough to change that.
    return max(round(max(needed) * items / units) - items, (items + 1) // 2)


def _units_needed(contrast: Contrast, gap: Gap, margin: float, true_gap: float) -> int:
    from scipy.special import ndtri  # Slow to import, and Inspect loads us in every run.

    seen, alpha = gap.seen, ALPHA * contrast.alpha_share
    units = len(seen.by_item.means)
    by_item = float(seen.by_item.means.var(ddof=1)) if units > 1 else 0
    by_wording = seen.variance_by_wording - _BY_CHANCE * by_item / units
    lasting = max(0, by_wording) if seen.over_wordings else 0
    test, luck = ndtri(1 - alpha), ndtri(1 - (1 - POWER) / 2 / contrast.tries)
    if seen.over_wordings:  # What the unseen wording adds.
        test += 2 / sqrt(seen.wordings)
    if lasting and any(max(i.high, -i.low) > margin for i in seen.lopsided_means(2 * alpha)):
        return MOST_UNITS

    room = margin - abs(true_gap)

    def fits(count: int) -> bool:
        error, unseen = sqrt(by_item / count + lasting), contrast.span / count
        return bool(
            unseen + hypot(test * error, test**2 / 2 * unseen + unseen) + luck * error <= room
        )

    return bisect_left(range(1, MOST_UNITS), True, key=fits) + 1
