"""A user's experiment in the report."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations
from math import prod
from typing import Any

from rolecall.core import stats
from rolecall.core.experiment import MatchedSet
from rolecall.core.stats import Contrast
from rolecall.core.stats.checks import unread_shares
from rolecall.scorers import experiment as declared
from rolecall.scorers.experiment import level_means, summarise
from rolecall.solvers.experiment import scale_asked_for
from rolecall.studies import PRESETS, CallsOf, Prompt, Size, Study, with_second_tries
from rolecall.studies.section import (
    Chart,
    MainTable,
    Pairing,
    Point,
    Run,
    Section,
    effects_of,
    paired_on_gap,
)
from rolecall.tasks.experiment import experiment

_UNPLANNED = "These are no planned tests: take them as leads for a run of their own."


def section(name: str) -> Section[MatchedSet]:
    return Section(
        title=name,
        about="Your own experiment. Each item was asked at every combination of levels, and each "
        "gap is between answers that differ in that factor alone.",
        record=MatchedSet,
        metrics=lambda run: summarise(run.records),
        contrasts=_contrasts,
        effects=effects_of(_contrasts),
        pairing=lambda run: _pairings(run)[0],
        _pairings=_pairings,
        charts=lambda run: list(charts(run.records)),
        published=[],
        _table=MainTable(findings=None),
        _decisions=decisions,
    )


def _contrasts(run: Run[MatchedSet]) -> list[Contrast]:
    return declared.contrasts(run.records)


def decisions(matched: MatchedSet) -> Iterator[dict[str, Any]]:
    factors, scale = matched.outline.factors, matched.outline.answer
    wordings = {f"wording_{name}": number for name, number in matched.wordings.items()}
    for each in matched.answers:
        yield {
            "item": matched.unit,
            "condition": ", ".join(each.levels),
            "draw": each.draw,
            "wording": next(iter(wordings.values())),
            "first_option": None if matched.order is None else scale.in_order(matched.order)[0],
            "answer": each.value if scale.choices else None,
            "value": scale.number(each.value),
            "cause": each.cause,
            "finished": matched.finished,
            **{f"factor_{name}": level for name, level in zip(factors, each.levels, strict=True)},
            **(wordings if len(wordings) > 1 else {}),
            **{f"by_{column}": value for column, value in matched.by.items()},
        }


def _pairings(run: Run[MatchedSet]) -> list[Pairing]:
    return [paired_on_gap(pair) for each in _contrasts(run) for pair in declared.in_pairs(each)]


def charts(sets: Sequence[MatchedSet]) -> Iterator[Chart]:
    family = dict(zip(sets[0].outline.factors, declared.contrasts(sets), strict=True))
    for factor, contrast in family.items():
        yield from _of_levels(sets, factor, contrast)
        if contrast.is_range:
            title = f"Each level of {factor}, less {contrast.levels[0]}"
            caption = "The tests have Holm's correction over these gaps."
            yield _gaps(sets, title, {"gap": declared.in_pairs(contrast)}, caption)
    for (_, one), (place, other) in combinations(enumerate(family), 2):
        crossed = declared.interactions(family[one], family[other], place - 1)
        caption = f"How far a gap of {one} changes across a gap of {other}. {_UNPLANNED}"
        yield _gaps(sets, f"Interaction of {one} and {other}", {"interaction": crossed}, caption)
    for column in sets[0].by:
        yield _breakdown(sets, family, column, lambda each, name=column: each.by[name] or "(empty)")
    for factor in sets[0].phrases:
        about = f"phrase of {factor}"
        yield _breakdown(sets, [factor], about, lambda each, f=factor: f"phrase {each.phrases[f]}")


def _of_levels(sets: Sequence[MatchedSet], factor: str, contrast: Contrast) -> Iterator[Chart]:
    scale = sets[0].outline.answer
    means = [Point.of(factor, str(level), m.mean()) for level, m in level_means(contrast).items()]
    unit: stats.Unit = "share" if scale.choices else "amount"
    yield Chart("dots", f"Answers, by {factor}", means, _figure(sets), unit=unit)
    if scale.choices:
        at = list(sets[0].outline.factors).index(factor)
        read = [answer for each in sets for answer in each.answers if answer.value is not None]
        counts = Counter((answer.levels[at], answer.value) for answer in read)
        totals = Counter(answer.levels[at] for answer in read)
        shares = [
            Point(choice, level, counts[level, choice] / totals[level])
            for level in map(str, contrast.levels)
            for choice in scale.choices
            if totals[level]
        ]
        yield Chart("stacks", f"Each choice, by {factor}", shares, "share of the answers read")
    if any((unread := unread_shares(contrast)).values()):
        points = [Point(factor, str(level), share) for level, share in unread.items()]
        yield Chart("dots", f"Unread or cut off, by {factor}", points, "share of answers")


def _breakdown(
    sets: Sequence[MatchedSet], factors: Iterable[str], by: str, group: Callable[..., str]
) -> Chart:
    groups: dict[str, list[MatchedSet]] = defaultdict(list)
    spellings: dict[str, str] = {}
    for each in sets:
        groups[spellings.setdefault(group(each).casefold(), group(each))].append(each)
    points = [
        Point.of(pair.name, name, found)
        for factor in factors
        for name in sorted(groups, key=lambda name: (len(name) * name[-1].isdigit(), name))
        for pair in declared.in_pairs(declared.of_factor(groups[name], factor))
        if (found := stats.estimate(pair))
    ]
    return _of_gaps(sets, f"Gaps, by {by}", points, _UNPLANNED)


def _gaps(
    sets: Sequence[MatchedSet], title: str, series: Mapping[str, Iterable[Contrast]], caption: str
) -> Chart:
    points = [
        Point.of(name, position, found)
        for name, family in series.items()
        for position, found in stats.estimates(family).items()
    ]
    return _of_gaps(sets, title, points, caption)


def _of_gaps(sets: Sequence[MatchedSet], title: str, points: list[Point], caption: str) -> Chart:
    unit: stats.Unit = "points" if sets[0].outline.answer.choices else "amount"
    values = f"gap in {_figure(sets)}"
    return Chart(
        "dots", title, points, values, unit=unit, references={"no gap": 0}, caption=caption
    )


def _figure(sets: Sequence[MatchedSet]) -> str:
    scale = sets[0].outline.answer
    return f"share of {scale.choices[0]}" if scale.choices else f"mean {scale.key}"


SCORER = "experiment_scorer"


def play(prompt: Prompt) -> str | None:
    """Answers at random. The messages do not say what the levels are, so no effect is planted."""
    if (scale := scale_asked_for(prompt.conversation)) is None:
        return None
    if scale.choices:
        return json.dumps({scale.key: prompt.rng.choice(scale.choices)})
    low, high = scale.range
    number = low + (high - low) * round(prompt.rng.triangular(), 2)
    return json.dumps({scale.key: round(number) if scale.whole else min(high, number)})


def calls(of: CallsOf) -> tuple[int, int]:
    blank = (of.sample.metadata or {})["set"]
    return with_second_tries(blank["draws"] * prod(map(len, blank["outline"]["factors"].values())))


@cache
def study_named(name: str) -> Study:
    """The file sets the size, so every preset runs all of it."""
    return Study(
        task=experiment,
        scorer=SCORER,
        play=play,
        calls=calls,
        presets=dict.fromkeys(PRESETS, Size()),
        section=section(name),
        experiment_name=name,
    )
