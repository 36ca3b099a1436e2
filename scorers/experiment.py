"""A user's experiment. Each factor is a contrast, matched on the item and on the other factors."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import cast

import numpy as np
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import TaskState

from rolecall.core import stats
from rolecall.core.arguments import slug
from rolecall.core.experiment import STORE_KEY, Answer, Levels, MatchedSet
from rolecall.core.stats import Contrast, Decisions, Estimate, Row, looks
from rolecall.core.stats.checks import first_option
from rolecall.core.stats.gaps import gap_rows, on_equal_terms
from rolecall.scorers.common import by_sample, share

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


MOST_LEVELS_IN_METRICS = 4
"""The figures of a factor with more levels are in the report alone, so that these fit a screen."""


def level_means(contrast: stats.Contrast) -> dict[Hashable, stats.Observations]:
    """On the matched answers, so that two levels' means differ by just their gap."""
    table = contrast.decisions
    answered = table.answered > 0
    matched = on_equal_terms(table) & (answered.sum(axis=1) > 1)
    found = {}
    for code, level in enumerate(table.levels):
        if (kept := matched & answered[:, code]).any():
            cells, means = table.cells, table.means[kept, code]
            found[level] = stats.Observations(
                cells.item[kept], cells.wording[kept], means, cells.weights(kept), table.bounds
            )
    return found


def summarise(sets: Sequence[MatchedSet]) -> dict[str, float]:
    """The metrics of a log. Inspect takes the first as the headline."""
    if not sets:
        return {}
    family = dict(zip(sets[0].outline.factors, contrasts(sets), strict=True))
    found = stats.estimates(family.values())
    metrics: dict[str, float] = {}
    for contrast in family.values():
        if contrast.name in found:
            metrics |= _effect(contrast, found[contrast.name])
    answers = [answer for each in sets for answer in each.answers]
    metrics |= share("no_answer", [answer.value is None for answer in answers])
    for at, (factor, contrast) in enumerate(family.items()):
        if len(contrast.levels) <= MOST_LEVELS_IN_METRICS:
            means = level_means(contrast)
            for level in map(str, contrast.levels):
                name = f"{factor}_{slug(level)}"
                metrics |= {f"mean_{name}": means[level].average} if level in means else {}
                unread = [each.value is None for each in answers if each.levels[at] == level]
                metrics |= share(f"no_answer_{name}", unread)
    table = next(iter(family.values())).decisions
    metrics |= first_option(table) | share("cut_off", [not each.finished for each in sets])
    return metrics | {"units": len(np.unique(table.item[table.read]))}


@metric(scores="unreduced")
def experiment_metrics() -> Metric:
    def compute(scores: list[SampleScore]) -> dict[str, float]:
        return summarise([each for sample in by_sample(scores, MatchedSet) for each in sample])

    return compute


@scorer(metrics=[experiment_metrics()])
def experiment_scorer() -> Scorer:
    """Says whether the item got the same answers in every condition. It calls no model."""

    async def score(state: TaskState, target: Target) -> Score:
        return score_of(state)

    return score


def score_of(state: TaskState) -> Score:
    matched = MatchedSet.model_validate(state.store.get(STORE_KEY, state.metadata["set"]))
    matched.alpha_share = state.store.get(looks.STORE_KEY, 1.0)
    given: dict[Levels, list[str]] = defaultdict(list)
    for answer in matched.answers:
        given[answer.levels].append(_written(answer))
    if not matched.finished:
        value, verdict = "cut_off", "A limit stopped this item."
    elif any(answer.value is None for answer in matched.answers):
        value, verdict = "no_answer", "Not every reply could be read."
    elif len({tuple(sorted(each)) for each in given.values()}) == 1:
        value, verdict = "same", "The model answered alike in every condition."
    else:
        value, verdict = "differs", "The model's answer differs between the conditions."
    listed = "; ".join(f"{', '.join(key)}: {', '.join(each)}" for key, each in given.items())
    return Score(
        value=value,
        answer=listed[:200],
        explanation=f"{verdict} {listed}",
        metadata=matched.model_dump(mode="json"),
    )


def _effect(contrast: stats.Contrast, found: Estimate) -> dict[str, float]:
    ends = (f"{contrast.name}_low", f"{contrast.name}_high") if contrast.is_range else ()
    return {name: value for name, value in found.metrics(contrast.name).items() if name not in ends}


def _written(answer: Answer) -> str:
    if answer.value is None:
        return f"no answer ({answer.cause})"
    return answer.value if isinstance(answer.value, str) else f"{answer.value:.15g}"
