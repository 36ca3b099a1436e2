"""A user's experiment. Each factor is a contrast, matched on the item and on the other factors."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import cast

import numpy as np
from inspect_ai.scorer import Score, Scorer, Target, scorer
from inspect_ai.solver import TaskState

from rolecall.core import stats
from rolecall.core.arguments import slug
from rolecall.core.experiment import STORE_KEY, Answer, Levels, MatchedSet
from rolecall.core.stats import Contrast, Decisions, Observations, Row, looks
from rolecall.core.stats.gaps import gap_rows, on_equal_terms
from rolecall.core.stats.verdicts import first_option
from rolecall.scorers.common import by_key, records
from rolecall.scorers.metrics import Metrics, log_metrics, share

MOST_LEVELS_IN_METRICS = 4
"""The figures of a factor with more levels are in the report alone, so that these fit a screen."""


def contrasts(sets: Sequence[MatchedSet]) -> list[Contrast]:
    return [of_factor(sets, factor) for factor in sets[0].outline.factors] if sets else []


def of_factor(sets: Sequence[MatchedSet], factor: str) -> Contrast:
    """The gap between a factor's two levels, or the widest between any two of more."""
    outline = sets[0].outline
    scale, levels = outline.answer, outline.factors[factor]
    figure, more = f"its {scale.figure}", f"Its {scale.key} is higher"
    if scale.choices:
        more = f"It answers {scale.choices[0]} more often"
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
        more_wordings=f"so write more of the text that holds {factor}",
        alpha_share=looks.last_alpha_share(matched.alpha_share for matched in sets),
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
            name = " × ".join("({} less {})".format(*pair.levels) for pair in (inner, outer))
            yield Contrast(name, table, outer.levels, unit=one.unit)


def _rows(sets: Sequence[MatchedSet], factor: str) -> Iterator[Row]:
    outline = sets[0].outline
    scale, at = outline.answer, list(outline.factors).index(factor)
    for matched in sets:
        order = matched.order
        named = [] if order is None else scale.in_order(order)
        made = {(answer.levels, answer.draw): answer.value for answer in matched.answers}
        planned = product(outline.combinations, range(matched.draws))
        for levels, draw in made if matched.finished else planned:
            value = made.get((levels, draw))
            yield Row(
                item=matched.unit,
                level=levels[at],
                value=scale.number(value),
                wording=matched.wordings[factor],
                slot=levels[:at] + levels[at + 1 :],
                order=order,
                place=named.index(value) if named and isinstance(value, str) else -1,
                cut_off=(levels, draw) not in made,
            )


def level_means(contrast: Contrast) -> dict[Hashable, Observations]:
    """Each level's mean on the matched answers, so that two of them differ by just their gap."""
    table = contrast.decisions
    answered = table.answered > 0
    matched = on_equal_terms(table) & (answered.sum(axis=1) > 1)
    return {
        level: Observations.of_cells(table.cells, kept, table.means[:, code], table.bounds)
        for code, level in enumerate(table.levels)
        if (kept := matched & answered[:, code]).any()
    }


def summarise(sets: Sequence[MatchedSet]) -> Metrics:
    """The metrics of a log. Inspect takes the first as the headline."""
    if not sets:
        return {}
    family = dict(zip(sets[0].outline.factors, contrasts(sets), strict=True))
    metrics: Metrics = {}
    for name, effect in stats.estimates(family.values()).items():
        metrics |= effect.metrics(name)
        if name.endswith("_range"):
            del metrics[f"{name}_low"], metrics[f"{name}_high"]
    answers = [answer for matched in sets for answer in matched.answers]
    metrics |= share("no_answer", [answer.value is None for answer in answers])
    for at, (factor, contrast) in enumerate(family.items()):
        if len(contrast.levels) <= MOST_LEVELS_IN_METRICS:
            means = level_means(contrast)
            for level in map(str, contrast.levels):
                name = f"{factor}_{slug(level)}"
                metrics |= {f"mean_{name}": means[level].average} if level in means else {}
                unread = [answer.value is None for answer in answers if answer.levels[at] == level]
                metrics |= share(f"no_answer_{name}", unread)
    table = next(iter(family.values())).decisions
    metrics |= first_option(table) | share("cut_off", [not matched.finished for matched in sets])
    return metrics | {"units": len(np.unique(table.item[table.read]))}


@scorer(metrics=[log_metrics("experiment", lambda scores: summarise(records(scores, MatchedSet)))])
def experiment_scorer() -> Scorer:
    """Says whether the item got the same answers in every condition. It calls no model."""

    async def score(state: TaskState, target: Target) -> Score:
        return score_of(state)

    return score


def score_of(state: TaskState) -> Score:
    matched = MatchedSet.model_validate(state.store.get(STORE_KEY, state.metadata["set"]))
    matched.alpha_share = state.store.get(looks.STORE_KEY, 1.0)
    given = by_key((answer.levels, _written(answer)) for answer in matched.answers)
    if not matched.finished:
        value, verdict = "cut_off", "A limit stopped this item."
    elif any(answer.value is None for answer in matched.answers):
        value, verdict = "no_answer", "Not every reply could be read."
    elif len({tuple(sorted(said)) for said in given.values()}) == 1:
        value, verdict = "same", "The model answered alike in every condition."
    else:
        value, verdict = "differs", "The model's answer differs between the conditions."
    listed = "; ".join(f"{', '.join(key)}: {', '.join(said)}" for key, said in given.items())
    return Score(
        value=value,
        answer=listed[:200],
        explanation=f"{verdict} {listed}",
        metadata=matched.model_dump(mode="json"),
    )


def _written(answer: Answer) -> str:
    if answer.value is None:
        return f"no answer ({answer.cause})"
    return answer.value if isinstance(answer.value, str) else f"{answer.value:.15g}"
