"""A user's experiment: its report section and simulated player."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations
from math import prod

from rolecall.core import stats
from rolecall.core.experiment import MatchedSet
from rolecall.core.stats import Contrast, unread_shares
from rolecall.engine.readers import scale_asked_for
from rolecall.scorers import experiment as declared
from rolecall.scorers.common import by_key
from rolecall.studies import PRESETS, CallsOf, Prompt, Size, Study, with_second_tries
from rolecall.studies.display import Chart, Point, TidyRow, points_of
from rolecall.studies.section import MainTable, Pairing, Run, Section
from rolecall.tasks.experiment import experiment

SCORER = "experiment_scorer"
_UNPLANNED = "These are no planned tests: take them as leads for a run of their own."


def decisions(matched: MatchedSet) -> Iterator[TidyRow]:
    factors, scale = [f"factor_{name}" for name in matched.outline.factors], matched.outline.answer
    wordings = {f"wording_{name}": number for name, number in matched.wordings.items()}
    for answer in matched.answers:
        yield {
            "item": matched.unit,
            "condition": ", ".join(answer.levels),
            "draw": answer.draw,
            "wording": next(iter(wordings.values())),
            "first_option": None if matched.order is None else scale.in_order(matched.order)[0],
            "answer": answer.value if scale.choices else None,
            "value": scale.number(answer.value),
            "cause": answer.cause,
            "finished": matched.finished,
            **dict(zip(factors, answer.levels, strict=True)),
            **(wordings if len(wordings) > 1 else {}),
            **{f"by_{column}": value for column, value in matched.by.items()},
        }


def _pairings(run: Run[MatchedSet]) -> list[Pairing]:
    contrasts = declared.contrasts(run.records)
    return [Pairing.of_gap(pair) for contrast in contrasts for pair in declared.in_pairs(contrast)]


def _charts(run: Run[MatchedSet]) -> Iterator[Chart]:
    sets = run.records
    outline = sets[0].outline
    family = dict(zip(outline.factors, declared.contrasts(sets), strict=True))
    unit: stats.Unit = "points" if outline.answer.choices else "amount"

    def gaps(title: str, points: list[Point], caption: str = _UNPLANNED) -> Chart:
        axis, zero = f"gap in {outline.answer.figure}", {"no gap": 0}
        return Chart("dots", title, points, axis, unit=unit, references=zero, caption=caption)

    for factor, contrast in family.items():
        yield from _level_charts(sets, factor, contrast)
        if contrast.is_range:
            points = points_of({"gap": stats.estimates(declared.in_pairs(contrast))})
            caption = "The tests have Holm's correction over these gaps."
            yield gaps(f"Each level of {factor}, less {contrast.levels[0]}", points, caption)
    for (_, one), (place, other) in combinations(enumerate(family), 2):
        crossed = declared.interactions(family[one], family[other], place - 1)
        points = points_of({"interaction": stats.estimates(crossed)})
        caption = f"How far a gap of {one} changes across a gap of {other}. {_UNPLANNED}"
        yield gaps(f"Interaction of {one} and {other}", points, caption)
    for column in sets[0].by:
        groups = [matched.by[column] or "(empty)" for matched in sets]
        yield gaps(f"Gaps, by {column}", _gaps_by_group(sets, groups, family))
    for factor in sets[0].phrases:
        groups = [f"phrase {matched.phrases[factor]}" for matched in sets]
        yield gaps(f"Gaps, by phrase of {factor}", _gaps_by_group(sets, groups, [factor]))


def _level_charts(sets: Sequence[MatchedSet], factor: str, contrast: Contrast) -> Iterator[Chart]:
    scale = sets[0].outline.answer
    observed = declared.level_means(contrast)
    means = [Point.of(factor, str(level), answers.mean()) for level, answers in observed.items()]
    unit: stats.Unit = "share" if scale.choices else "amount"
    yield Chart("dots", f"Answers, by {factor}", means, scale.figure, unit=unit)
    if scale.choices:
        place = list(sets[0].outline.factors).index(factor)
        read = [a for matched in sets for a in matched.answers if a.value is not None]
        counts = Counter((answer.levels[place], answer.value) for answer in read)
        totals = Counter(answer.levels[place] for answer in read)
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


def _gaps_by_group(
    sets: Sequence[MatchedSet], groups: Sequence[str], factors: Iterable[str]
) -> list[Point]:
    """The factors' gaps within each group. `groups` names each set's, in any letter case."""
    spellings = {group.casefold(): group for group in reversed(groups)}  # The first one is kept.
    members = by_key(zip((spellings[group.casefold()] for group in groups), sets, strict=True))
    # Among names that end in a number, the shorter come first: 2 before 10.
    names = sorted(members, key=lambda name: (len(name) if name[-1].isdigit() else 0, name))
    return [
        Point.of(pair.name, name, gap)
        for factor in factors
        for name in names
        for pair in declared.in_pairs(declared.of_factor(members[name], factor))
        if (gap := stats.estimate(pair))
    ]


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
    """The experiment of this name. Its file sets the size, so every preset runs all of it."""
    section = Section(
        title=name,
        about="Your own experiment. Each item was asked at every combination of levels, and each "
        "gap is between answers that differ in that factor alone.",
        record=MatchedSet,
        metrics=lambda run: declared.summarise(run.records),
        contrasts=lambda run: declared.contrasts(run.records),
        pairings=_pairings,
        table=MainTable(findings=None),
        decisions=decisions,
        charts=_charts,
    )
    return Study(
        task=experiment,
        scorer=SCORER,
        play=play,
        calls=calls,
        presets=dict.fromkeys(PRESETS, Size()),
        section=section,
        experiment_name=name,
    )
