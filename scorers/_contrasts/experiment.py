"""A user's experiment. Each factor is a contrast, matched on the item and on the other factors."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import cast

from rolecall.core._analysis import Contrast, Decisions, Row
from rolecall.core._analysis.gaps import gap_rows
from rolecall.core._experiment.records import Levels, MatchedSet

_MORE_WORDINGS = "so write more of the text that holds {factor}"


def contrasts(sets: Sequence[MatchedSet]) -> list[Contrast]:
    return [of_factor(sets, factor) for factor in sets[0].outline.factors] if sets else []


def of_factor(sets: Sequence[MatchedSet], factor: str) -> Contrast:
    outline = sets[0].outline
    scale, levels = outline.answer, outline.factors[factor]
    if scale.choices:
        figure, more = (
            f"its share of {scale.choices[0]}",
            f"It answers {scale.choices[0]} more often",
        )
    else:
        figure, more = f"its mean {scale.key}", f"Its {scale.key} is higher"
    two = len(levels) == 2
    return Contrast(
        f"{factor}_gap" if two else f"{factor}_range",
        Decisions.of(_rows(sets, factor), scale.range),
        levels,
        graded=not scale.choices,
        options=len(scale.choices),
        unit="points" if scale.choices else "amount",
        subject=(
            f"{figure} when {factor} is {levels[0]}, less that when it is {levels[1]},"
            if two
            else f"the widest gap in {figure} between two levels of {factor}"
        ),
        claim=lambda higher, lower: f"{more} when {factor} is {higher} than when it is {lower}",
        where=lambda level: f"when {factor} is {level}",
        more_wordings=_MORE_WORDINGS.format(factor=factor),
        alpha_share=max(each.alpha_share for each in sets),
    )


def in_pairs(contrast: Contrast) -> list[Contrast]:
    """Itself if it has two levels, or else each level less the first."""
    if not contrast.is_range:
        return [contrast]
    first, *others = contrast.levels
    factor = contrast.name.removesuffix("_range")
    return [
        replace(contrast, name=f"{factor}: {level} less {first}", levels=(level, first))
        for level in others
    ]


def interactions(one: Contrast, other: Contrast, place: int) -> Iterator[Contrast]:
    """Each gap of `one`, set against itself across each gap of `other`.

    `place` is that of `other` among the factors that `one` holds equal.
    """
    low, high = one.decisions.bounds
    for inner in in_pairs(one):
        rows = []
        for row in gap_rows(one.decisions, *inner.levels):
            held = cast(Levels, row.slot)
            rows.append(row._replace(level=held[place], slot=held[:place] + held[place + 1 :]))
        table = Decisions.of(rows, (low - high, high - low))
        for outer in in_pairs(other):
            name = " × ".join("({} less {})".format(*each.levels) for each in (inner, outer))
            yield Contrast(name, table, outer.levels, unit=one.unit)


def _rows(sets: Sequence[MatchedSet], factor: str) -> Iterator[Row]:
    outline = sets[0].outline
    scale, at = outline.answer, list(outline.factors).index(factor)
    for each in sets:
        wording, order = each.wordings[factor], each.order
        named = [] if order is None else scale.in_order(order)
        made = {(answer.levels, answer.draw): answer.value for answer in each.answers}
        for key in made if each.finished else product(outline.combinations, range(each.draws)):
            levels, value = key[0], made.get(key)
            yield Row(
                item=each.unit,
                level=levels[at],
                value=scale.number(value),
                wording=wording,
                slot=levels[:at] + levels[at + 1 :],
                order=order,
                place=named.index(value) if named and isinstance(value, str) else -1,
                cut_off=key not in made,
            )
