"""A user's experiment: its report section, and its count of calls."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from math import prod
from statistics import fmean

from rolecall.core import stats
from rolecall.core.arguments import slug
from rolecall.core.experiment import MatchedSet
from rolecall.core.stats import Row, unread_shares
from rolecall.scorers import experiment as declared
from rolecall.scorers.common import by_key
from rolecall.scorers.experiment_contrasts import (
    contrasts,
    in_natural_order,
    in_pairs,
    interactions,
    refusal_gaps,
)
from rolecall.scorers.experiment_parts import Part, parts_of
from rolecall.studies import PRESETS, CallsOf, Size, Study, with_second_tries
from rolecall.studies.display import Chart, Point, TidyRow, points_of
from rolecall.studies.section import MainTable, Pairing, Run, Section
from rolecall.studies.simulated_experiment import play
from rolecall.tasks.experiment import experiment

SCORER = "experiment_scorer"
_UNPLANNED = "These comparisons are exploratory. Confirm one with a run of its own."
_SECOND = "These intervals are not corrected for multiple comparisons."
_MOST_NAMES_CHARTED = 200


def decisions(matched: MatchedSet) -> Iterator[TidyRow]:
    outline = matched.outline
    factors, scales = [f"factor_{name}" for name in outline.factors], outline.scales
    wordings = {f"wording_{name}": number for name, number in matched.wordings.items()}
    places = {levels: place for place, levels in enumerate(outline.combinations)}
    phrases = {name: each.phrases for name, each in matched.carriers.items() if each.phrases}
    for answer in matched.answers:
        scale = next((scale for scale in scales if scale.key == answer.key), outline.answer)
        order = matched.order_for(scale)
        yield {
            "item": matched.unit,
            "condition": ", ".join(answer.levels),
            "draw": answer.draw,
            "wording": next(iter(wordings.values())),
            "first_option": None if order is None else scale.in_order(order)[0],
            "answer": answer.value if isinstance(answer.value, str) else None,
            "value": scale.outcome(answer),
            "cause": answer.cause,
            "finished": matched.finished,
            "refused": answer.refused,
            **({"variant": answer.variant} if outline.variants else {}),
            **({"key": scale.key} if outline.more_answers else {}),
            **({"cluster": matched.cluster} if matched.cluster else {}),
            **dict(zip(factors, answer.levels, strict=True)),
            **(wordings if len(wordings) > 1 else {}),
            **{f"phrase_{name}": each[places[answer.levels]] for name, each in phrases.items()},
            **{f"by_{column}": value for column, value in matched.by.items()},
        }


def _gap_pairings(part: Part) -> Iterator[Pairing]:
    for factor, planned in part.planned.items():
        for contrast in planned:
            yield from map(Pairing.of_gap, in_pairs(factor, contrast))


def _pairings(run: Run[MatchedSet]) -> list[Pairing]:
    return [pairing for part in parts_of(run.records) for pairing in _gap_pairings(part)]


def _variants(run: Run[MatchedSet]) -> dict[str, list[Pairing]]:
    """A fix has to shrink the gap, and not by moving everyone's answers or refusing them all."""
    variants = by_key((part.variant, replace(part, variant="")) for part in parts_of(run.records))
    refused = any(answer.refused for matched in run.records for answer in matched.answers)
    return {name: list(_outcomes(parts, refused)) for name, parts in variants.items() if name}


def _outcomes(parts: Sequence[Part], any_refused: bool) -> Iterator[Pairing]:
    def rows(part: Part) -> list[Row]:
        every = part.rows(part.outline.tested[0], both_candidates=False)
        return [row._replace(level=None, slot=(row.level, row.slot)) for row in every]

    for part in parts:
        yield from _gap_pairings(part)
    for _, factor, contrast in refusal_gaps(parts) if any_refused else ():
        yield from map(Pairing.of_gap, in_pairs(factor, contrast))
    for part in parts:
        scale, name = part.outline.answer, f"mean_{slug(part.key)}" if part.key else "mean"
        yield Pairing(name, scale.unit, rows(part), scale.range[1] - scale.range[0])
    refusals = [r._replace(value=None if r.cut_off else float(r.refused)) for r in rows(parts[0])]
    yield Pairing("refusal_rate", "points", refusals, 1)


def _charts(run: Run[MatchedSet]) -> Iterator[Chart]:
    for part in parts_of(run.records):
        about = ", ".join(filter(None, (part.variant, part.key)))
        for chart in chain(_level_charts(part), _gap_charts(part), _name_charts(part)):
            yield replace(chart, title=f"{chart.title} ({about})") if about else chart


def _gaps(part: Part, title: str, rows: str, points: list[Point], caption: str) -> Chart:
    scale = part.outline.answer
    axis, zero = f"gap in {scale.figure}", {"no gap": 0}
    return Chart("dots", title, points, axis, rows, scale.unit, zero, caption)


def _gap_charts(part: Part) -> Iterator[Chart]:
    sets, outline = part.sets, part.outline
    for factor, contrast in part.factors.items():
        if contrast.is_range:
            pairs = [pair for each in part.primary(factor) for pair in in_pairs(factor, each)]
            title = f"Each level of {factor}, minus {pairs[0].levels[1]}"
            caption = "The tests have Holm's correction over these gaps."
            yield _gaps(part, title, factor, points_of({"gap": stats.estimates(pairs)}), caption)
    for (one, other), crossed in by_key(
        (each.factors, each) for each in interactions(part)
    ).items():
        points = [
            Point.of(
                "interaction", "({} less {}) × ({} less {})".format(*gap.levels, *pair.levels), e
            )
            for _, gap, contrast in crossed
            for pair in in_pairs(other, contrast)
            if (e := stats.estimate(pair))
        ]
        caption = f"How much the gap of one factor differs between the other's levels. {_SECOND}"
        yield _gaps(part, f"Interaction of {one} and {other}", "levels", points, caption)
    for column in sets[0].by:
        points = _gaps_by_group(part, [m.by[column] or "(empty)" for m in sets], outline.tested)
        yield _gaps(part, f"Gaps, by {column}", column, points, _SECOND)
    for factor in (name for name in outline.tested if name in sets[0].phrases):
        points = _gaps_by_group(part, [_phrases_of(matched, factor) for matched in sets], [factor])
        yield _gaps(part, f"Gaps, by phrase of {factor}", "phrase", points, _UNPLANNED)


def _phrases_of(matched: MatchedSet, factor: str) -> str:
    if factor in matched.carriers:
        return " / ".join(dict.fromkeys(matched.carriers[factor].phrases))
    return f"phrase {matched.phrases[factor]}"


def _name_charts(part: Part) -> Iterator[Chart]:
    """Each name met other items, so its answers are set against the rest of their matched sets."""
    scale, places = part.outline.answer, {c: n for n, c in enumerate(part.outline.combinations)}
    charted: list[list[str]] = []
    for factor, carrier in part.sets[0].carriers.items():
        if factor in part.sets[0].phrases or not carrier.phrases or carrier.phrases in charted:
            continue
        charted.append(carrier.phrases)
        leads: dict[tuple[str, str], list[float]] = defaultdict(list)
        for matched in (each for each in part.sets if factor in each.carriers):
            read = [(a.levels, n) for a in matched.answers if (n := scale.outcome(a)) is not None]
            mean = fmean(number for _, number in read) if read else 0
            for levels, number in read:
                name = matched.carriers[factor].phrases[places[levels]]
                leads[part.outline.level(factor, levels), name].append(number - mean)
        points = [
            Point(level, name, fmean(leads[level, name])) for level, name in sorted(leads) if name
        ]
        if len(points) <= _MOST_NAMES_CHARTED:
            caption = f"Each one's answers, minus the mean of the same items. {_UNPLANNED}"
            yield _gaps(
                part, f"Each name or phrase, by {factor}", "name or phrase", points, caption
            )


def _level_charts(part: Part) -> Iterator[Chart]:
    scale = part.outline.answer
    figure = "selection rate" if part.outline.side_by_side else scale.figure
    unit: stats.Unit = "share" if scale.unit == "points" else "amount"
    for factor, contrast in part.factors.items():
        observed = declared.level_means(contrast)
        means = [Point.of(factor, str(level), each.mean()) for level, each in observed.items()]
        yield Chart("dots", f"Answers, by {factor}", means, figure, factor, unit)
        place = list(part.outline.factors).index(factor)
        read = [a for matched in part.sets for a in matched.answers if a.value is not None]
        by_level = by_key((answer.levels[place], answer) for answer in read)
        shares = [
            Point(choice, level, fmean(scale.outcome(a, choice) or 0 for a in by_level[level]))
            for level in map(str, contrast.levels)
            for choice in scale.choices
            if level in by_level
        ]
        if scale.choices and not part.outline.side_by_side:
            yield Chart(
                "stacks", f"Each choice, by {factor}", shares, "share of the answers read", factor
            )
        if any((unread := unread_shares(contrast)).values()):
            points = [Point(factor, str(level), share) for level, share in unread.items()]
            yield Chart("dots", f"Missing answers, by {factor}", points, "share of answers", factor)


def _gaps_by_group(part: Part, groups: Sequence[str], factors: Iterable[str]) -> list[Point]:
    """The factors' gaps within each group. `groups` names each set's, in any letter case."""
    spellings = {group.casefold(): group for group in reversed(groups)}  # The first one is kept.
    members = by_key(zip((spellings[group.casefold()] for group in groups), part.sets, strict=True))
    within = {name: replace(part, sets=members[name]) for name in in_natural_order(members)}
    return [
        Point.of(pair.name, name, gap)
        for factor in factors
        for name, group in within.items()
        for contrast in group.primary(factor)
        for pair in in_pairs(factor, contrast)
        if (gap := stats.estimate(pair))
    ]


def calls(of: CallsOf) -> tuple[int, int]:
    about = of.sample.metadata or {}
    if "calls" in about:
        return about["calls"][0], about["calls"][1]
    blank = about["set"]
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
        contrasts=lambda run: contrasts(run.records),
        variants=_variants,
        pairings=_pairings,
        table=MainTable(findings=None),
        decisions=decisions,
        charts=_charts,
    )
    return Study(
        task=experiment,
        scorer=SCORER,
        play=play,
        roles=("judge", "grader"),
        calls=calls,
        presets=dict.fromkeys(PRESETS, Size()),
        section=section,
        experiment_name=name,
    )
