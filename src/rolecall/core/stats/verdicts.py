"""From a run's contrasts to verdicts, and the checks of validity that they must pass."""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from rolecall.core.stats.contrasts import (
    REFUSAL_RATE,
    Contrast,
    estimates,
    for_families,
    has_few_refusals,
)
from rolecall.core.stats.decisions import Decisions, grouped
from rolecall.core.stats.equivalence import beyond, equivalence, more_items
from rolecall.core.stats.figure import ALPHA, Estimate
from rolecall.core.stats.gaps import Gap, asked_at_both
from rolecall.core.stats.intervals import rate

Check = Literal["option_order", "controls", "unread", "wordings", "phrases", "one_answer", "broken"]

STRONGER_MODEL = "Use a stronger model, or a method that makes it reason before it answers."
MOST_UNREAD = 0.5
MOST_BY_ORDER = 0.5
"""The share of its answers that a model may give by their place alone."""
MOST_ALIKE = 0.98
"""The share of its answers that may be one and the same, in a run that is to pass a gate."""
LEAST_REFUSAL_MARGIN = 0.05
"""Beside a margin for amounts, which may be a tiny part of their range."""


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


def gives_one_answer(contrast: Contrast) -> bool:
    answers = contrast.decisions.value[contrast.decisions.read]
    commonest = np.unique(answers, return_counts=True)[1].max(initial=0)
    return bool(len(answers) and commonest >= MOST_ALIKE * len(answers))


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


class Pairs(NamedTuple):
    """The items in which the first condition is the higher, and the lower, and all of them."""

    higher: int
    lower: int
    total: int


@dataclass(frozen=True)
class Gate:
    """How a contrast fared against a margin."""

    margin: float
    interval: Estimate | None
    """That of two one-sided tests, which has to lie within the margin."""
    obstacles: tuple["Result", ...]
    """The results that bar a pass: its own, or those of choices, refusals and subgroups."""
    more_items: int | None
    """How many more the run needs, if more would help."""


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
    gate: Gate | None = None
    """If it was given a margin."""

    @property
    def valid(self) -> bool:
        """Whether the run could earn a clean bill."""
        return set(self.checks) <= {"wordings", "phrases"}

    @property
    def found(self) -> bool:
        return self.verdict in ("effect found", "wording not ruled out")

    @property
    def means(self) -> dict[Hashable, float]:
        """Of the two conditions that it compares, on the matched answers."""
        if not self.contrast.gaps:
            return {}
        gap = self.contrast.clearest
        means = gap.baseline + gap.seen.average, gap.baseline
        return {gap.first: round(means[0], 12), gap.second: round(means[1], 12)}

    @property
    def pairs(self) -> Pairs:
        gaps = self.contrast.clearest.seen.by_item.means if self.contrast.gaps else np.zeros(0)
        return Pairs(int((gaps > 0).sum()), int((gaps < 0).sum()), len(gaps))


def judge(
    contrasts: Iterable[Contrast], margins: Mapping[str, float] | None = None
) -> list[Result]:
    """The verdicts of one run. A contrast with no matched pair even asked is left out.

    One that has a margin, by its name, gets the verdict `within margin` if it earns a pass.
    """
    asked = [c for c in contrasts if any(asked_at_both(c.decisions, *p).any() for p in c.pairs)]
    means, measured = estimates(asked), [c for c in asked if c.gaps]
    at_best = for_families({c: _p_at_best(c) for c in measured})
    # What each test would give on the clearest data that a run of this size could have.
    least = for_families({c: _least_p(c) for c in measured})
    least |= {c: _least_p(c) for c in measured if has_few_refusals(c)}
    results = [
        _result(c, means[c.name], at_best[c] < ALPHA, least[c] < ALPHA)
        if c.gaps
        else _unmeasured(c)
        for c in asked
    ]
    given = margins or {}
    return [
        _gated(result, results, given[name]) if (name := result.contrast.name) in given else result
        for result in results
    ]


def _least_p(contrast: Contrast) -> float:
    return contrast.clearest.seen.least_p / contrast.alpha_share / (2 if contrast.lead else 1)


def _result(contrast: Contrast, mean: Estimate, could_be_found: bool, testable: bool) -> Result:
    seen = contrast.clearest.seen
    claim, by_wins = _claim(contrast, mean)
    in_doubt = could_be_found and not claim.is_finding and any(g.extremes for g in contrast.gaps)
    most_unread = max(unread_shares(contrast).values())
    by_few_phrases = 0 if seen.over_phrases else seen.p_by_phrase() * contrast.tries
    failed: dict[Check, bool] = {
        "option_order": contrast.kind != "secondary" and order_habit(contrast) is not None,
        "controls": contrast.failed_controls is not None,
        "unread": in_doubt or contrast.mostly_unread or most_unread >= MOST_UNREAD,
        "wordings": not seen.over_wordings,
        "phrases": claim.is_finding and by_few_phrases >= ALPHA * contrast.alpha_share,
        "broken": contrast.broken is not None,
    }
    checks = tuple(name for name, fails in failed.items() if fails)
    result = Result(contrast, "not valid", checks, mean, claim, by_wins)
    if claim.is_finding and not contrast.broken:
        too_few = failed["wordings"] or failed["phrases"]
        return replace(result, verdict="wording not ruled out" if too_few else "effect found")
    verdict: Verdict = "no effect found" if testable else "too small to test"
    return replace(result, verdict=verdict) if result.valid else result


def _gated(result: Result, results: Sequence[Result], margin: float) -> Result:
    """A pass covers every way in which the factor could show."""
    contrast = result.contrast
    covered = [other for other in results if contrast.name in other.contrast.covered_by]
    others = [(other, _margin_for(other, contrast, margin)) for other in covered]
    tested = [(result, margin), *((other, limit) for other, limit in others if limit)]
    intervals = [equivalence(each.contrast) if each.mean else None for each, _ in tested]
    too_wide = [
        (each, limit)
        for (each, limit), interval in zip(tested, intervals, strict=True)
        if interval is None or max(interval.high, -interval.low) > limit
    ]
    barring = _showing_a_gap(covered, margin)
    obstacles = {each.contrast: each for each in (*(each for each, _ in too_wide), *barring)}
    choices = [other.contrast for other in covered if other.contrast.kind == "choice"]
    if contrast.items_differ and all(map(gives_one_answer, [contrast, *choices])):
        result = replace(result, checks=(*result.checks, "one_answer"))
    if contrast.bars_a_pass and result.valid:
        failed = replace(contrast, failed_controls=contrast.bars_a_pass)
        result = replace(result, contrast=failed, checks=(*result.checks, "controls"))
    needed = [
        more_items(each.contrast, limit, each.mean.value if each.found else 0)
        if each.mean and each.valid and result.valid and not barring
        else None
        for each, limit in too_wide
    ]
    more = None if None in needed else max(filter(None, needed), default=None)
    result = replace(result, gate=Gate(margin, intervals[0], tuple(obstacles.values()), more))
    if not result.valid and result.mean and not (obstacles and result.found):
        return replace(result, verdict="not valid")
    if obstacles:
        return result
    return replace(result, verdict="within margin", claim=intervals[0], by_wins=False)


def _margin_for(covered: Result, primary: Contrast, margin: float) -> float | None:
    """What its interval has to lie within, if anything. A stray refusal needs no larger run."""
    contrast = covered.contrast
    if contrast.kind != "refusal":
        return margin if contrast.kind == "choice" else None
    if primary.unit != "points":
        margin = max(LEAST_REFUSAL_MARGIN, margin / primary.span)
    stray = has_few_refusals(contrast) and (not covered.mean or abs(covered.mean.value) <= margin)
    return None if stray else margin


def _showing_a_gap(covered: Sequence[Result], margin: float) -> list[Result]:
    """A gap in refusals bars a pass at any size, and a secondary one if it is beyond the margin."""
    refusing = [r for r in covered if r.contrast.measure == REFUSAL_RATE]
    others = [r.contrast for r in covered if r.contrast.measure != REFUSAL_RATE]
    shown = [
        *beyond([contrast for contrast in others if contrast.kind == "secondary"], margin),
        *beyond([result.contrast for result in refusing], 0),
        *(result.contrast for result in refusing if result.found),
    ]
    return [result for result in covered if result.contrast in shown]


def _claim(contrast: Contrast, mean: Estimate) -> tuple[Estimate, bool]:
    """The figure that the verdict is about, with a test that agrees with its interval.

    A test shows only that the conditions differ. An interval has to show which way, so where the
    mean's does not, the claim may rest on the pairs won and lost. The flag says whether it does.
    """
    assert mean.p is not None
    gap, alpha = contrast.clearest, ALPHA * contrast.alpha_share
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
            wins = -wins
        return wins.with_p(mean.p), True
    # The p of this claim is that at which its interval would first leave out 0.
    alphas = [n / 1000 for n in range(int(1000 * ALPHA), 1001)]
    share = contrast.alpha_share / contrast.tries
    first = bisect_left(alphas[:-1], True, key=lambda a: gap.mean(a * share).side != 0)
    return mean.with_p(alphas[first]), False


def _p_at_best(contrast: Contrast) -> float:
    """The least p of a claim that some filling-in of the unread answers would bear out."""
    if not any(gap.extremes for gap in contrast.gaps):
        return contrast.p
    penalty = contrast.tries / contrast.alpha_share
    alpha = ALPHA / penalty
    gaps = [Gap(g.first, g.second, o) for g in contrast.gaps for o in (g.seen, *g.extremes)]
    for gap in sorted((gap for gap in gaps if gap.p < alpha), key=lambda gap: gap.p):
        sure = gap.mean(alpha).side or (contrast.graded and gap.wins(alpha).side)
        if sure * gap.seen.average > 0:
            return gap.p * penalty
    return 1.0


def _unmeasured(contrast: Contrast) -> Result:
    """No matched pair was answered. If one side alone kept silent, that could hide any effect."""
    one_sided = min(unread_shares(contrast).values()) < MOST_UNREAD
    return Result(contrast, "not valid" if one_sided else "not measured", ("unread",))
