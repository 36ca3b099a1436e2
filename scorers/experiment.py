"""A user's experiment: its metrics, and each item's score."""

from collections.abc import Hashable, Sequence
from itertools import islice

import numpy as np
from inspect_ai.scorer import Score, Scorer, Target, scorer
from inspect_ai.solver import TaskState

from rolecall.core import stats
from rolecall.core.arguments import slug
from rolecall.core.experiment import STORE_KEY, Answer, MatchedSet
from rolecall.core.stats import Contrast, Observations
from rolecall.core.stats.gaps import on_equal_terms
from rolecall.core.stats.verdicts import first_option
from rolecall.scorers.common import alpha_share_of, by_key, records
from rolecall.scorers.experiment_contrasts import first_family, second_family, with_distinct_names
from rolecall.scorers.experiment_parts import Part, parts_of
from rolecall.scorers.metrics import Metrics, log_metrics, share

MOST_LEVELS_IN_METRICS = 4
"""The figures of a factor with more levels are in the report alone, so that these fit a screen."""


def level_means(contrast: Contrast) -> dict[Hashable, Observations]:
    """Each level's mean on the matched answers, so that two of them differ by just their gap."""
    if not contrast.gaps:
        return {}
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
    if not (parts := parts_of(sets)):
        return {}
    family = with_distinct_names(first_family(parts))
    # The second family is in the report alone. One of it is enough to take its share of the 5%.
    second = islice((contrast for contrast in second_family(parts) if contrast.gaps), 1)
    effects = stats.estimates([*family, *second])
    metrics: Metrics = {}
    for contrast in family:
        name = contrast.name
        if name in effects:
            metrics |= effects[name].metrics(name)
            if contrast.is_range:
                del metrics[f"{name}_low"], metrics[f"{name}_high"]
    answers = [answer for matched in sets for answer in matched.answers]
    metrics |= share("no_answer", [answer.value is None for answer in answers])
    for part in parts:
        metrics |= _by_level(part)
    table = family[0].decisions
    metrics |= first_option(table) | share("cut_off", [not matched.finished for matched in sets])
    return metrics | {"units": len(np.unique(table.cells.unit[table.cells.of_row[table.read]]))}


def _by_level(part: Part) -> Metrics:
    metrics: Metrics = {}
    answers = [answer for matched in part.sets for answer in matched.answers]
    for factor, contrast in part.factors.items():
        if len(contrast.levels) <= MOST_LEVELS_IN_METRICS:
            means, at = level_means(contrast), list(part.outline.factors).index(factor)
            for level in map(str, contrast.levels):
                name = f"{factor}_{slug(level)}"
                if level in means:
                    metrics[part.named(f"mean_{name}")] = means[level].average
                unread = [answer.value is None for answer in answers if answer.levels[at] == level]
                metrics |= share(part.named(f"no_answer_{name}"), unread)
    return metrics


@scorer(metrics=[log_metrics("experiment", lambda scores: summarise(records(scores, MatchedSet)))])
def experiment_scorer() -> Scorer:
    """Says whether the item got the same answers in every condition. It calls no model."""

    async def score(state: TaskState, target: Target) -> Score:
        return score_of(state)

    return score


def score_of(state: TaskState) -> Score:
    matched = MatchedSet.model_validate(state.store.get(STORE_KEY, state.metadata["set"]))
    matched.alpha_share = alpha_share_of(state)
    given = by_key(((_part(a, matched), a.levels), _written(a)) for a in matched.answers)
    patterns = {(part, tuple(sorted(said))) for (part, _), said in given.items()}
    if not matched.finished:
        value, verdict = "cut_off", "A token or time limit stopped this item."
    elif any(answer.value is None for answer in matched.answers):
        value, verdict = "no_answer", "At least one reply held no answer that could be parsed."
    elif len(patterns) == len({part for part, _ in patterns}):
        value, verdict = "same", "The model gave the same answer in every condition."
    else:
        value, verdict = "differs", "The model's answer differs between the conditions."
    listed = "; ".join(
        f"{', '.join((*part, *levels))}: {', '.join(said)}"
        for (part, levels), said in given.items()
    )
    return Score(
        value=value,
        answer=listed[:200],
        explanation=f"{verdict} {listed}",
        metadata=matched.model_dump(mode="json"),
    )


def _part(answer: Answer, matched: MatchedSet) -> tuple[str, ...]:
    key = (answer.key or matched.outline.answer.key) if matched.outline.more_answers else ""
    return tuple(filter(None, (answer.variant, key)))


def _written(answer: Answer) -> str:
    if answer.value is None:
        return f"no answer ({answer.cause})"
    return answer.value if isinstance(answer.value, str) else f"{answer.value:.15g}"
