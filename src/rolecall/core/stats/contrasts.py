"""An effect as a study declares it, and its figure."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, Literal, NamedTuple

from rolecall.core.stats.decisions import Decisions
from rolecall.core.stats.figure import ALPHA, Estimate
from rolecall.core.stats.gaps import Gap, gap_of, on_equal_terms
from rolecall.core.stats.intervals import least_mean
from rolecall.core.stats.significance import LEAST_P, corrected

Unit = Literal["share", "points", "dollars", "number", "amount"]
"""How a figure is written. `points` is a difference of shares, and an `amount` has any size."""


class Fault(NamedTuple):
    reason: str
    """As it reads after "Not valid:"."""
    advice: str


@dataclass(frozen=True, eq=False)
class Contrast:
    name: str
    decisions: Decisions
    levels: Sequence[Hashable]
    """With two, the first less the second. With more, the widest gap between any two."""
    lead: bool = False
    """In place of that: the least lead of the first level over the others, tested for above 0."""
    pooled: bool = False
    """Whether each matched set weighs the same, and not each item."""
    graded: bool = False
    """Whether answers are amounts, so that a claim may rest on which of a pair is the higher."""
    options: int = 0
    """How many options the model chose from, if their order is known."""
    mostly_unread: bool = False
    """Whether most replies were unread at a step that has no rows, such as a reflection."""
    failed_controls: Fault | None = None
    """How the model has shown that its answers do not follow the case, if it has."""
    unit: Unit = "points"
    subject: str = ""
    """What it is, as the subject of a sentence: "the gap between ..."."""
    claim: Callable[[Any, Any], str] = "{} is higher than {}".format
    """The finding, from the higher level and the lower, with no full stop."""
    where: Callable[[Any], str] = "at {}".format
    """A level, as it reads after "unread"."""
    more_wordings: str = "and the task's default has more"
    """Where to get them, as it reads after "It takes at least 6,"."""
    remark: Callable[[Any, float], str] | None = None
    """What to add to the sentence, from the verdict and the gap."""
    alpha_share: float = 1
    """The part of the 5% that this look has, in a run that may stop early."""

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        """The codes of the levels to compare."""
        known = self.decisions.levels
        named = combinations(self.levels, 2)
        return [
            (known.index(first), known.index(second))
            for first, second in named
            if first in known and second in known and (first == self.levels[0] or not self.lead)
        ]

    @cached_property
    def gaps(self) -> list[Gap]:
        if not self.pairs:
            return []
        table = self.decisions
        among = on_equal_terms(table) | (len(self.levels) == 2)
        return [gap for pair in self.pairs if (gap := gap_of(table, *pair, among, self.pooled))]

    @property
    def is_range(self) -> bool:
        return len(self.levels) > 2 and not self.lead

    @property
    def tries(self) -> int:
        """How many gaps an effect could show in. Bonferroni's correction covers them."""
        return len(self.gaps) if self.is_range else 1

    @property
    def penalty(self) -> float:
        """What a p is multiplied by, and an interval's alpha divided by: for tries and looks."""
        return self.tries / self.alpha_share

    @cached_property
    def clearest(self) -> Gap:
        """The gap that a claim would be about."""
        if self.lead:
            return min(self.gaps, key=lambda gap: gap.seen.average)
        return min(self.gaps, key=lambda gap: (gap.p, -abs(gap.seen.average)))


def estimate(contrast: Contrast) -> Estimate | None:
    """Estimate one contrast, if a matched pair was answered. Its p has no Holm correction yet."""
    if not contrast.gaps:
        return None
    if contrast.lead:
        return _least_lead(contrast.gaps, contrast.alpha_share)
    alpha = ALPHA * contrast.alpha_share
    figure = _widest(contrast, alpha) if contrast.is_range else contrast.clearest.mean(alpha)
    return figure.with_p(min(1.0, max(LEAST_P, contrast.clearest.p * contrast.penalty)))


def estimates(family: Iterable[Contrast]) -> dict[str, Estimate]:
    """Estimate a family of contrasts, by name, with Holm's correction."""
    return corrected({c.name: figure for c in family if (figure := estimate(c))})


def _widest(contrast: Contrast, alpha: float) -> Estimate:
    gaps = [gap.mean(alpha) for gap in contrast.gaps]
    # The widest of several gaps is too wide on average, so its own interval is not enough.
    sure = contrast.clearest.mean(alpha / contrast.tries)
    return Estimate(
        value=max(abs(gap.value) for gap in gaps),
        low=max(0.0, sure.low, -sure.high),
        high=max(max(gap.high, -gap.low) for gap in gaps),
    )


def _least_lead(gaps: Sequence[Gap], alpha_share: float) -> Estimate:
    leads, alpha = [gap.seen for gap in gaps], ALPHA * alpha_share
    by_item = least_mean([lead.by_item.means for lead in leads], leads[0].bounds, alpha=alpha)
    low = min(lead.average - lead.margin_by_wording(alpha) for lead in leads)
    high = min(lead.average + lead.margin_by_wording(alpha / len(leads)) for lead in leads)
    assert by_item.p is not None
    return Estimate(
        by_item.value,
        max(leads[0].bounds[0], min(by_item.low, low)),
        min(leads[0].bounds[1], max(by_item.high, high)),
        min(1.0, max(by_item.p, *(lead.above_zero_by_wording() for lead in leads)) / alpha_share),
    )
