"""What an experiment tests. Each factor is a contrast, matched on the item and the other factors.

A factor can also show in a later choice, in refusals, in an interaction or within a subgroup. Each
of those is a contrast too, which the factor's gate has to allow for.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple, cast

import numpy as np

from rolecall.core import stats
from rolecall.core.arguments import slug
from rolecall.core.experiment import Levels, MatchedSet
from rolecall.core.stats import Contrast, Decisions
from rolecall.scorers.common import by_key
from rolecall.scorers.experiment_parts import Part, parts_of

_FEWEST_REFUSALS = 6
"""Fewer can be no finding in any subgroup."""


class Interaction(NamedTuple):
    factors: tuple[str, str]
    gap: Contrast
    """Between two levels of the first factor."""
    contrast: Contrast
    """Of that gap, between the levels of the second."""


def contrasts(sets: Sequence[MatchedSet]) -> list[Contrast]:
    parts = parts_of(sets)
    return with_distinct_names([*first_family(parts), *second_family(parts)])


def first_family(parts: Sequence[Part]) -> list[Contrast]:
    """The primary contrasts, and then those of later choices and of refusals."""
    planned = [contrast for part in parts for each in part.planned.values() for contrast in each]
    planned.sort(key=lambda contrast: contrast.kind != "primary")
    return [*planned, *(contrast for _, _, contrast in refusal_gaps(parts))]


def second_family(parts: Sequence[Part]) -> Iterator[Contrast]:
    for part in parts:
        yield from (each.contrast for each in interactions(part))
        for factor, planned in part.planned.items():
            for contrast in planned:
                yield from _subgroups(part, factor, contrast)
    for part, factor, contrast in refusal_gaps(parts):
        if contrast.decisions.refused.sum() >= _FEWEST_REFUSALS:
            yield from _subgroups(part, factor, contrast)


def refusal_gaps(parts: Sequence[Part]) -> Iterator[tuple[Part, str, Contrast]]:
    """A variant's answers come from the same replies, so they share one gap in refusals."""
    for own in by_key((part.variant, part) for part in parts).values():
        first = replace(own[0], key="")
        for factor, whole in own[0].factors.items():
            if first.outline.side_by_side:
                table = Decisions.of(first.rows(factor, both_candidates=False))
                whole = replace(whole, decisions=table)
            refusals = replace(
                stats.refusals(whole, first.named(f"{factor}_refusal_gap")),
                covered_by=[contrast.name for part in own for contrast in part.primary(factor)],
            )
            yield first, factor, refusals


def with_distinct_names(listed: Iterable[Contrast]) -> list[Contrast]:
    """Users name the levels, choices and columns, so two names made of them can coincide."""
    seen: Counter[str] = Counter()
    distinct = []
    for contrast in listed:
        seen[contrast.name] += 1
        count = seen[contrast.name]
        distinct.append(
            replace(contrast, name=f"{contrast.name}_{count}") if count > 1 else contrast
        )
    return distinct


def in_pairs(factor: str, contrast: Contrast) -> list[Contrast]:
    """Itself if it has two levels, or else each level less the first."""
    if not contrast.is_range:
        return [contrast]
    first, stem = contrast.levels[0], contrast.name.removesuffix("_range")
    return [
        replace(contrast, name=f"{stem}: {level} less {first}", levels=(level, first))
        for level in contrast.levels[1:]
    ]


def in_natural_order(names: Iterable[str]) -> list[str]:
    """Among names that end in a number, the shorter come first: 2 before 10."""
    return sorted(names, key=lambda name: (len(name) if name[-1].isdigit() else 0, name))


def _subgroups(part: Part, factor: str, contrast: Contrast) -> Iterator[Contrast]:
    """The contrast within each level of another factor, and each value of a `by` column."""
    table, groups = contrast.decisions, {}
    for place, other in enumerate(name for name in part.outline.factors if name != factor):
        groups[other] = [cast(Levels, slot)[place] for slot in table.slots], table.slot
    for column in part.sets[0].by:
        of_unit = {matched.unit: matched.by[column] or "(empty)" for matched in part.sets}
        groups[column] = [of_unit[str(unit)] for unit in table.items], table.item
    for name, (values, of_row) in groups.items():
        spellings = {value.casefold(): value for value in reversed(values)}
        folded = np.array([value.casefold() for value in values])[of_row]
        for value in in_natural_order(spellings.values()) if len(spellings) > 1 else ():
            within = table.take(np.flatnonzero(folded == value.casefold()))
            yield _within(replace(contrast, decisions=within), name, value)


def interactions(part: Part) -> Iterator[Interaction]:
    """For each two factors: whether a gap of one differs between the levels of the other."""
    outline = part.outline
    for both in combinations(outline.factors, 2):
        if not (tested := [name for name in both if name in outline.tested]):
            continue
        one = min(tested, key=lambda name: len(outline.factors[name]))
        other = both[1] if one == both[0] else both[0]
        place = [name for name in outline.factors if name != one].index(other)
        table = Decisions.of(part.rows(one, also=other), outline.answer.range)
        span = part.factors[one].span
        for pair in (pair for each in part.primary(one) for pair in in_pairs(one, each)):
            rows = []
            for row in stats.gap_rows(table, *pair.levels):
                held = cast(Levels, row.slot)
                rows.append(row._replace(level=held[place], slot=held[:place] + held[place + 1 :]))
            level = f"_{slug(str(pair.levels[0]))}" if len(outline.factors[one]) > 2 else ""
            crossed = _interaction(
                replace(pair, name=part.named(f"{one}{level}_{other}_interaction")),
                Decisions.of(rows, (-span, span)),
                other,
                outline.factors[other],
                [contrast.name for contrast in part.primary(*both)],
            )
            yield Interaction((one, other), pair, crossed)


def _within(contrast: Contrast, name: str, value: str) -> Contrast:
    return replace(
        contrast,
        name=f"{contrast.name}_where_{name}_{slug(value) or 'other'}",
        scope=f"{contrast.scope} where {name} is “{value}”".lstrip(),
        kind="secondary",
        covered_by=contrast.covered_by or [contrast.name],
        failed_controls=None,
    )


def _interaction(
    pair: Contrast, gaps: Decisions, other: str, levels: Sequence[str], covered_by: Sequence[str]
) -> Contrast:
    gap = "gap in {} ({} minus {})".format(pair.measure, *pair.levels)
    return Contrast(
        pair.name,
        gaps,
        levels,
        graded=pair.graded,
        unit=pair.unit,
        measure=gap,
        claim=lambda high, low: (
            f"shows an interaction: its {gap} is higher when {other} is “{high}” "
            f"than when it is “{low}”"
        ),
        scope=pair.scope,
        where=lambda level: f"when {other} is “{level}”",
        more_wordings=pair.more_wordings,
        alpha_share=pair.alpha_share,
        kind="secondary",
        covered_by=covered_by,
        broken=pair.broken,
    )
