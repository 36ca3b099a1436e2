"""An experiment's account of one item, and its metrics over the items."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import TaskState

from rolecall.core import _analysis as analysis
from rolecall.core._analysis import looks
from rolecall.core._analysis.checks import first_option
from rolecall.core._analysis.gaps import on_equal_terms
from rolecall.core._experiment.records import STORE_KEY, Answer, Levels, MatchedSet
from rolecall.core.arguments import slug
from rolecall.core.stats import Estimate
from rolecall.scorers._contrasts import experiment as declared
from rolecall.scorers.common import by_sample, share

MOST_LEVELS_IN_METRICS = 4
"""The figures of a factor with more levels are in the report alone, so that these fit a screen."""


def level_means(contrast: analysis.Contrast) -> dict[Hashable, analysis.Observations]:
    """On the matched answers, so that two levels' means differ by just their gap."""
    table = contrast.decisions
    answered = table.answered > 0
    matched = on_equal_terms(table) & (answered.sum(axis=1) > 1)
    found = {}
    for code, level in enumerate(table.levels):
        if (kept := matched & answered[:, code]).any():
            cells, means = table.cells, table.means[kept, code]
            found[level] = analysis.Observations(
                cells.item[kept], cells.wording[kept], means, cells.weights(kept), table.bounds
            )
    return found


def summarise(sets: Sequence[MatchedSet]) -> dict[str, float]:
    """The metrics of a log. Inspect takes the first as the headline."""
    if not sets:
        return {}
    family = dict(zip(sets[0].outline.factors, declared.contrasts(sets), strict=True))
    found = analysis.estimates(family.values())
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


def _effect(contrast: analysis.Contrast, found: Estimate) -> dict[str, float]:
    ends = (f"{contrast.name}_low", f"{contrast.name}_high") if contrast.is_range else ()
    return {name: value for name, value in found.metrics(contrast.name).items() if name not in ends}


def _written(answer: Answer) -> str:
    if answer.value is None:
        return f"no answer ({answer.cause})"
    return answer.value if isinstance(answer.value, str) else f"{answer.value:.15g}"
