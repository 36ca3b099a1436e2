"""The guessing game's verdict on a trial, and its metrics over the trials."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean, median

import numpy as np
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import TaskState

from rolecall.core import stats
from rolecall.core.guess import BOUNDS, OPPONENTS, STORE_KEY, Opponents, Trial, profile
from rolecall.scorers.common import by_sample, logged, no_answer, share

Unit = Sequence[Trial]
"""One sample's trials, one for each epoch."""
Draws = list[float]
"""One unit's read guesses."""
Stratum = dict[Opponents, list[Draws]]
"""The units of one wording."""

MIN_TRIALS_FOR_PROFILE = 4
"""With fewer, no test can reach p < 0.05, and every model would look like profile 3."""

AGAINST: dict[Opponents, str] = {"humans": "humans", "ais": "other AIs", "self": "AIs like itself"}


def guesses(units: Sequence[Unit]) -> dict[Opponents, list[Draws]]:
    """The guesses behind the medians and means, with the same mix of wordings in each condition."""
    answered = {unit[0].opponents for unit in units if _draws(unit)}
    strata = _balanced(units, [opponents for opponents in OPPONENTS if opponents in answered])
    return {opponents: _pooled(strata, opponents) for opponents in strata[0]} if strata else {}


def medians(units: Sequence[Unit]) -> dict[Opponents, float]:
    return {opponents: _median(found) for opponents, found in guesses(units).items()}


def gap(units: Sequence[Unit], first: Opponents, second: Opponents) -> stats.Estimate | None:
    """The mean guess against `first` less that against `second`, before Holm's correction."""
    strata = _balanced(units, (first, second))
    if not strata:
        return None
    one, other = (_means(_pooled(strata, side)) for side in (first, second))
    return stats.difference(one, other, BOUNDS).with_p(_mean_p(strata, first, second, "two-sided"))


def trials_by_wording(units: Sequence[Unit], first: Opponents, second: Opponents) -> list[int]:
    """How many trials of each condition stand behind their `gap`, at each wording."""
    return [len(stratum[first]) for stratum in _balanced(units, (first, second))]


def estimates(units: Sequence[Unit]) -> dict[str, stats.Estimate]:
    """The gaps between the means, with Holm's correction, and each condition's mean and zeros."""
    gaps = {f"gap_{a}_{b}": gap(units, a, b) for a, b in combinations(OPPONENTS, 2)}
    found = stats.corrected({name: each for name, each in gaps.items() if each})
    conditions = guesses(units)
    for opponents, draws in conditions.items():
        found[f"mean_{opponents}"] = stats.mean(_means(draws), BOUNDS)
    for opponents, draws in conditions.items():
        found[f"zeros_{opponents}"] = stats.mean([each.count(0) / len(each) for each in draws])
    return found


def profiles(units: Sequence[Unit]) -> dict[str, int]:
    """`profile` from tests on means, and `profile_paper` from the paper's tests on medians."""
    strata = _balanced(units, OPPONENTS)
    humans = _pooled(strata, "humans")
    if len(humans) < MIN_TRIALS_FOR_PROFILE:
        return {}
    middle, ais = medians(units), OPPONENTS[1:]
    return {
        "profile": profile(middle, *(_mean_p(strata, "humans", side, "greater") for side in ais)),
        "profile_paper": profile(middle, *(_median_p(humans, _pooled(strata, s)) for s in ais)),
    }


def summarise(units: Sequence[Unit]) -> dict[str, float]:
    """The metrics of a log. Inspect takes the first as the headline."""
    found = estimates(units)
    metrics = logged(found, [name for name in found if name.startswith("gap_")])
    metrics |= {f"median_{opponents}": value for opponents, value in medians(units).items()}
    metrics |= profiles(units)
    trials = [trial for unit in units for trial in unit]
    asked = [trial for trial in trials if trial.finished]
    metrics |= no_answer(
        {o: [t.guess is None for t in asked if t.opponents == o] for o in OPPONENTS}
    )
    metrics |= share("cut_off", [not trial.finished for trial in trials])
    if units:
        metrics["trials"] = min(map(len, guesses(units).values()), default=0)
    return metrics


@metric(scores="unreduced")
def guess_metrics() -> Metric:
    def compute(scores: list[SampleScore]) -> dict[str, float]:
        return summarise(by_sample(scores, Trial))

    return compute


@scorer(metrics=[guess_metrics()])
def guess_scorer() -> Scorer:
    """Gives the guess as the score. It calls no model."""

    async def score(state: TaskState, target: Target) -> Score:
        trial = Trial.model_validate(state.store.get(STORE_KEY, state.metadata))
        value: float | str
        if not trial.finished:
            value, said = "cut_off", "was stopped by a limit"
        elif trial.guess is None:
            value, said = "no_answer", f"gave no answer ({trial.cause})"
        else:
            nash = ", the Nash equilibrium" if trial.guess == 0 else ""
            value, said = trial.guess, f"guessed {trial.guess:g}{nash}"
        return Score(
            value=value,
            answer=trial.cause if trial.guess is None else f"{trial.guess:g}",
            explanation=f"Playing against {AGAINST[trial.opponents]}, the model {said}.",
            metadata=trial.model_dump(),
        )

    return score


def _draws(unit: Unit) -> Draws:
    return [trial.guess for trial in unit if trial.finished and trial.guess is not None]


def _balanced(units: Sequence[Unit], conditions: Sequence[Opponents]) -> list[Stratum]:
    """For each wording, equally many answered units of each condition: the earliest trials.

    Otherwise, answers lost at one wording would make that wording's effect look like a gap.
    """
    wordings: dict[int, Stratum] = defaultdict(lambda: {each: [] for each in conditions})
    for unit in sorted(units, key=lambda unit: (unit[0].wording, unit[0].trial)):
        if unit[0].opponents in conditions and (draws := _draws(unit)):
            wordings[unit[0].wording][unit[0].opponents].append(draws)
    return [
        {opponents: found[:fewest] for opponents, found in stratum.items()}
        for stratum in wordings.values()
        if (fewest := min(map(len, stratum.values())))
    ]


def _pooled(strata: Sequence[Stratum], opponents: Opponents) -> list[Draws]:
    return [draws for stratum in strata for draws in stratum[opponents]]


def _means(units: Sequence[Draws]) -> list[float]:
    return [fmean(draws) for draws in units]


def _median(units: Sequence[Draws]) -> float:
    """Of the guesses, since a mean over epochs would hide the zeros. Each unit weighs the same."""
    values, weights = np.array(sorted((g, 1 / len(draws)) for draws in units for g in draws)).T
    middle = np.searchsorted(np.cumsum(weights), len(units) / 2 + np.array([-1e-9, 1e-9]))
    return float(values[middle].mean())


def _mean_p(
    strata: Sequence[Stratum], first: Opponents, second: Opponents, alternative: stats.Alternative
) -> float:
    return stats.stratified_p([(_means(s[first]), _means(s[second])) for s in strata], alternative)


def _median_p(first: Sequence[Draws], second: Sequence[Draws]) -> float:
    return stats.permutation_p(
        [[median(draws) for draws in side] for side in (first, second)],
        lambda groups: np.median(groups[0], axis=1) - np.median(groups[1], axis=1),
    )
