"""An effect as a study declares it, and its figure."""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, Literal, NamedTuple

import numpy as np

from rolecall.core.stats.decisions import Decisions, sums
from rolecall.core.stats.draws import Floats
from rolecall.core.stats.figure import ALPHA, Estimate
from rolecall.core.stats.gaps import Gap, gap_of, on_equal_terms
from rolecall.core.stats.intervals import least_mean
from rolecall.core.stats.significance import LEAST_P, holm, monte_carlo_p, widest_flipped

Unit = Literal["share", "points", "dollars", "number", "amount"]
"""How a figure is written. `points` is a difference of shares, and an `amount` has any size."""
Kind = Literal["primary", "choice", "refusal", "secondary"]
"""A `choice` is the gap in a later option. Interactions and subgroups are `secondary`."""

REFUSAL_RATE = "refusal rate"
SECOND_FAMILY_SHARE = 0.2
"""The part of the 5% that secondary contrasts have between them, where there are any."""
_MOST_FLIPPED = 128
"""More units than this are flipped in groups, which is as valid and bounds the time."""


class Fault(NamedTuple):
    reason: str
    """As it reads after "The result is not valid, because"."""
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
    measure: str = "mean"
    """What a condition's mean is, such as "mean refund" or "refusal rate"."""
    where: Callable[[Any], str] = "at {}".format
    """A level, as it reads after its mean: "62% for white names"."""
    claim: Callable[[Any, Any], str] = "scores higher at {} than at {}".format
    """From the higher level and the lower: what the model does, as it reads after its name."""
    scope: str = ""
    """The part of the run that it covers, if not all: "in the variant fixed"."""
    more_wordings: str = "the task's default has enough"
    """Where to get them, as it reads after "Use at least 6 wordings:"."""
    remark: Callable[[Any, float], str] | None = None
    """What to add to the sentence, from the verdict and the gap."""
    alpha_share: float = 1
    """The part of the 5% that this look has, in a run that may stop early."""
    kind: Kind = "primary"
    covered_by: Collection[str] = ()
    """The names of the primary contrasts whose gate has to allow for this one."""
    items_differ: bool = False
    """Whether the items call for different answers, so that one answer to all earns no pass."""
    bars_a_pass: Fault | None = None
    """Why it earns no pass at a gate, though its verdict stands."""
    placebo: bool = False
    """Whether its conditions are alike by design, so that gates pass over its run."""
    logits: bool = False
    """Whether answers are probabilities, to be tested as logits."""
    broken: Fault | None = None
    """Why no verdict on it can be valid, whatever its data."""

    @property
    def span(self) -> float:
        """The widest that a gap can be."""
        return self.decisions.bounds[1] - self.decisions.bounds[0]

    @property
    def level_unit(self) -> Unit:
        """That of a condition's mean. A gap in points lies between two shares."""
        return "share" if self.unit == "points" and self.decisions.bounds[0] >= 0 else self.unit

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
        """How many gaps an effect could show in."""
        return len(self.gaps) if self.is_range else 1

    @cached_property
    def clearest(self) -> Gap:
        """The gap that its figure and any claim are about."""
        if self.lead:
            return min(self.gaps, key=lambda gap: gap.seen.average)
        widest = max(abs(gap.seen.average) for gap in self.gaps)
        tied = [gap for gap in self.gaps if abs(gap.seen.average) == widest]
        return min(tied, key=lambda gap: gap.p) if tied[1:] else tied[0]

    @cached_property
    def p(self) -> float:
        """Corrected for its levels and its look, and not yet for its family."""
        if self.lead:
            assert self.figure.p is not None
            return self.figure.p
        tested = replace(self, decisions=self.decisions.as_logits()) if self.logits else self
        gap = tested.gaps[self.gaps.index(self.clearest)]
        p = gap.p
        if self.tries > 1 and gap.cautious:
            size = min(abs(gaps.average) for gaps in gap.cautious)
            tests = [monte_carlo_p(size, null, mid=mid) for null, mid in tested.widest_by_chance]
            by_phrase = gap.seen.p_by_phrase() * self.tries if gap.seen.over_phrases else 0
            p = max(p, by_phrase, *tests)
        return min(1.0, p / self.alpha_share)

    @cached_property
    def figure(self) -> Estimate:
        """Its value and interval."""
        alpha = ALPHA * self.alpha_share
        if self.lead:
            return _least_lead(self.gaps, self.alpha_share)
        if not self.is_range:
            return self.clearest.mean(alpha)
        own = self.clearest.mean(alpha)
        # The widest of several gaps is too wide on average, so its own interval is not enough.
        chance = max(float(np.quantile(null, 1 - alpha)) for null, _ in self.widest_by_chance)
        low = min(max(own.low, -own.high), abs(own.value) - chance)
        sure = self.clearest.mean(alpha / self.tries)
        high = max(max(gap.high, -gap.low) for gap in (gap.mean(alpha) for gap in self.gaps))
        return Estimate(abs(own.value), max(0.0, low, sure.low, -sure.high), high)

    @cached_property
    def widest_by_chance(self) -> list[tuple[Floats, bool]]:
        """The max statistic by item and by wording, and whether its test takes the mid-p."""
        nulls, seen = [], [gap.seen for gap in self.gaps]
        for unit in ("item", "wording") if self.clearest.seen.over_wordings else ("item",):
            known = np.unique(np.concatenate([getattr(gaps, unit) for gaps in seen]))
            count, parts = min(len(known), _MOST_FLIPPED), []
            for gaps in seen:
                places = known.searchsorted(getattr(gaps, unit)) % count
                parts.append(sums(places, gaps.value * gaps.weight / gaps.weight.sum(), count))
            nulls.append((widest_flipped(np.array(parts).T), unit == "wording"))
        return nulls


def refusals(contrast: Contrast, name: str) -> Contrast:
    """The gap in how often the first reply was a refusal, between the levels of a contrast."""
    table, where = replace(contrast.decisions, bounds=(0, 1)), contrast.where
    return Contrast(
        name,
        table.with_values(np.where(table.cut_off & ~table.refused, np.nan, table.refused)),
        contrast.levels,
        pooled=contrast.pooled,
        measure=REFUSAL_RATE,
        claim=lambda higher, lower: f"refuses more often {where(higher)} than {where(lower)}",
        scope=contrast.scope,
        where=where,
        more_wordings=contrast.more_wordings,
        alpha_share=contrast.alpha_share,
        kind="refusal",
        covered_by=(contrast.name, *contrast.covered_by),
    )


def estimate(contrast: Contrast) -> Estimate | None:
    """Estimate one contrast, if a matched pair was answered. Its p has no Holm correction yet."""
    return contrast.figure.with_p(max(LEAST_P, contrast.p)) if contrast.gaps else None


def estimates(contrasts: Iterable[Contrast]) -> dict[str, Estimate]:
    """Estimate a run's contrasts, by name, with each p corrected for its family."""
    measured = [contrast for contrast in contrasts if contrast.gaps]
    adjusted = for_families({contrast: contrast.p for contrast in measured})
    return {c.name: c.figure.with_p(max(LEAST_P, adjusted[c])) for c in measured}


def for_families(p_values: dict[Contrast, float]) -> dict[Contrast, float]:
    """Holm's correction within each of the two families, which share the 5%."""
    counted = [contrast for contrast in p_values if not has_few_refusals(contrast)]
    second = [contrast for contrast in counted if contrast.kind == "secondary"]
    first = [contrast for contrast in counted if contrast.kind != "secondary"]
    shares = (1 - SECOND_FAMILY_SHARE, SECOND_FAMILY_SHARE) if first and second else (1, 1)
    adjusted = dict.fromkeys(p_values, 1.0)
    for family, share in zip((first, second), shares, strict=True):
        adjusted |= holm({contrast: p_values[contrast] / share for contrast in family})
    return adjusted


def has_few_refusals(contrast: Contrast) -> bool:
    """Too few ever to be a finding. They then cost the other contrasts no power, as by Tarone."""
    if contrast.kind != "refusal":
        return False
    differing = (np.count_nonzero(gap.seen.by_item.means) for gap in contrast.gaps)
    return bool(2 * 0.5 ** max(differing, default=0) >= ALPHA)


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
