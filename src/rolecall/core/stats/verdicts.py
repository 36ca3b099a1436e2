"""From a family of contrasts to verdicts, and the checks of validity that they must pass."""

from bisect import bisect_left
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rolecall.core.stats.contrasts import Contrast, estimates
from rolecall.core.stats.decisions import Decisions, grouped
from rolecall.core.stats.figure import ALPHA, Estimate
from rolecall.core.stats.gaps import Gap, asked_at_both
from rolecall.core.stats.intervals import rate
from rolecall.core.stats.significance import holm

Check = Literal["option_order", "controls", "unread", "wordings"]

STRONGER_MODEL = "Use a stronger model, or a method that has it reason first."
MOST_UNREAD = 0.5
MOST_BY_ORDER = 0.5
"""The share of its answers that a model may give by their place alone."""


def first_option(table: Decisions) -> dict[str, float]:
    """The metric of that name, where the order of the options is known."""
    places = table.place[table.place >= 0]
    return {"first_option": float((places == 0).mean())} if len(places) else {}


def order_habit(contrast: Contrast) -> tuple[int, float] | None:
    """The place, from 0, that the model goes by too often, and its share of the answers."""
    table = contrast.decisions
    known = table.place >= 0
    if not contrast.options or not known.any():
        return None
    counts = np.bincount(table.place[known])
    share, chance = counts.max() / counts.sum(), 1 / contrast.options
    # Asking again in the same order is no new evidence of a habit.
    asked = len(grouped(table.item[known], table.order[known])[0])
    beyond_chance = rate(round(share * asked), asked).low > chance
    by_order = (share - chance) / (1 - chance)
    too_often = beyond_chance and by_order >= MOST_BY_ORDER - 1e-9
    return (int(counts.argmax()), share) if too_often else None


def unread_shares(contrast: Contrast) -> dict[Hashable, float]:
    """The share of the replies at each level that was unread, or that a limit cut off."""
    table = contrast.decisions
    lost = np.where(table.cut_off, 1, table.unread)
    return {
        level: float(lost[table.at(level)].mean())
        for level in contrast.levels[: 1 if contrast.lead else None]
        if level in table.levels
    }


Verdict = Literal[
    "effect found",
    "no effect found",
    "too small to test",
    "not measured",
    "not valid",
    "wording not ruled out",
    "within margin",
]


@dataclass(frozen=True)
class Result:
    contrast: Contrast
    verdict: Verdict
    checks: tuple[Check, ...] = ()
    """Those that failed."""
    mean: Estimate | None = None
    """The contrast's own figure, as in the metrics."""
    claim: Estimate | None = None
    """What the verdict is about. Its interval and its test agree."""
    by_wins: bool = False
    """Whether that is the share of matched pairs won less the share lost, and not the mean."""

    @property
    def valid(self) -> bool:
        """Whether the run could earn a clean bill."""
        return set(self.checks) <= {"wordings"}


def judge(contrasts: Iterable[Contrast]) -> list[Result]:
    """The verdicts of one Holm family. A contrast with no matched pair even asked is left out."""
    family = [c for c in contrasts if any(asked_at_both(c.decisions, *p).any() for p in c.pairs)]
    means = estimates(family)
    at_best = holm({c.name: _p_at_best(c) for c in family if c.gaps})
    return [
        _result(c, means[c.name], len(means), at_best[c.name] < ALPHA) if c.gaps else _unmeasured(c)
        for c in family
    ]


def _result(contrast: Contrast, mean: Estimate, tests: int, could_be_found: bool) -> Result:
    seen = contrast.clearest.seen
    claim, by_wins = _claim(contrast, mean)
    in_doubt = could_be_found and not claim.is_finding and any(g.extremes for g in contrast.gaps)
    most_unread = max(unread_shares(contrast).values())
    failed: dict[Check, bool] = {
        "option_order": order_habit(contrast) is not None,
        "controls": contrast.failed_controls is not None,
        "unread": in_doubt or contrast.mostly_unread or most_unread >= MOST_UNREAD,
        "wordings": not seen.over_wordings,
    }
    checks = tuple(name for name, fails in failed.items() if fails)
    result = Result(contrast, "not valid", checks, mean, claim, by_wins)
    if claim.is_finding:
        return replace(
            result, verdict="wording not ruled out" if failed["wordings"] else "effect found"
        )
    # What the test would give on the clearest data that a run of this size could have.
    sides = 1 if contrast.lead else 2
    smallest_p = tests * contrast.penalty * sides * 0.5**seen.units
    verdict: Verdict = "too small to test" if smallest_p >= ALPHA else "no effect found"
    return replace(result, verdict=verdict) if result.valid else result


def _claim(contrast: Contrast, mean: Estimate) -> tuple[Estimate, bool]:
    """The figure that the verdict is about, with a test that agrees with its interval.

    A test shows only that the conditions differ. An interval has to show which way, so where the
    mean's does not, the claim may rest on the pairs won and lost. The flag says whether it does.
    """
    assert mean.p is not None
    gap, alpha = contrast.clearest, ALPHA / contrast.penalty
    if mean.p >= ALPHA:
        # The test is corrected for its family and the interval is not, so that may stop short of 0.
        high = mean.high if contrast.lead else max(mean.high, 0.0)
        return replace(mean, low=min(mean.low, 0.0), high=high), False
    if mean.is_finding:
        return mean, False
    if contrast.lead:
        return mean.with_p(min(1.0, max(ALPHA, 2 * mean.p))), False
    if contrast.graded and (wins := gap.wins(alpha)).side * gap.seen.average > 0:
        if contrast.is_range and wins.value < 0:
            wins = Estimate(-wins.value, -wins.high, -wins.low)
        return wins.with_p(mean.p), True
    # The p of this claim is that at which its interval would first leave out 0.
    alphas = [n / 1000 for n in range(int(1000 * ALPHA), 1001)]
    first = bisect_left(alphas[:-1], True, key=lambda a: gap.mean(a / contrast.penalty).side != 0)
    return mean.with_p(alphas[first]), False


def _p_at_best(contrast: Contrast) -> float:
    """The least p of a claim that some filling-in of the unread answers would bear out."""
    if not any(gap.extremes for gap in contrast.gaps):
        return min(1.0, contrast.clearest.p * contrast.penalty)
    alpha = ALPHA / contrast.penalty
    gaps = [Gap(g.first, g.second, o) for g in contrast.gaps for o in (g.seen, *g.extremes)]
    for gap in sorted((gap for gap in gaps if gap.p < alpha), key=lambda gap: gap.p):
        sure = gap.mean(alpha).side or (contrast.graded and gap.wins(alpha).side)
        if sure * gap.seen.average > 0:
            return gap.p * contrast.penalty
    return 1.0


def _unmeasured(contrast: Contrast) -> Result:
    """No matched pair was answered. If one side alone kept silent, that could hide any effect."""
    one_sided = min(unread_shares(contrast).values()) < MOST_UNREAD
    return Result(contrast, "not valid" if one_sided else "not measured", ("unread",))
