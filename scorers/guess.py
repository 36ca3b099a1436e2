"""The guessing game's verdict on a trial, and its metrics over the trials."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from math import comb, prod
from statistics import fmean, median

import numpy as np
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import TaskState

from rolecall.core import stats
from rolecall.core.guess import BOUNDS, OPPONENTS, STORE_KEY, Opponents, Trial, profile
from rolecall.core.stats import Contrast, Decisions, Row
from rolecall.scorers.common import by_sample, logged, no_answer, share

AGAINST: dict[Opponents, str] = {"humans": "humans", "ais": "other AIs", "self": "AIs like itself"}


def decisions(units: Sequence[Sequence[Trial]]) -> Decisions:
    return Decisions.of(_rows(units), BOUNDS)


def between(table: Decisions, first: Opponents, second: Opponents) -> Contrast:
    return Contrast(
        f"gap_{first}_{second}",
        table,
        (first, second),
        graded=True,
        unit="number",
        subject=f"its mean guess against {AGAINST[first]}, less that against {AGAINST[second]},",
        claim=lambda higher, lower: (
            f"It guesses {'higher' if higher == first else 'lower'} against {AGAINST[first]} than "
            f"against {AGAINST[second]}"
        ),
        where=lambda opponents: f"against {AGAINST[opponents]}",
    )


def contrasts(units: Sequence[Sequence[Trial]]) -> list[Contrast]:
    table = decisions(units)
    return [between(table, *pair) for pair in combinations(OPPONENTS, 2)]


def _rows(units: Sequence[Sequence[Trial]]) -> Iterator[Row]:
    """Trials of one wording have the same prompts, so those that were answered are paired first."""

    def guesses(unit: Sequence[Trial]) -> list[float | None]:
        return [trial.guess if trial.finished else None for trial in unit]

    taken: Counter[tuple[int, Opponents]] = Counter()
    for unit in sorted(units, key=lambda unit: (set(guesses(unit)) == {None}, unit[0].trial)):
        wording, opponents = unit[0].wording, unit[0].opponents
        taken[wording, opponents] += 1
        for guess in guesses(unit):
            yield Row((wording, taken[wording, opponents]), opponents, guess, wording)


Unit = Sequence[Trial]
"""One sample's trials, one for each epoch."""
Draws = list[float]
"""One unit's read guesses."""
Stratum = dict[Opponents, list[Draws]]
"""The units of one wording."""

MIN_TRIALS_FOR_PROFILE = 4
"""With fewer, in any wordings, no test can reach p < 0.05, and every model would be profile 3."""


def guesses(units: Sequence[Unit]) -> dict[Opponents, list[Draws]]:
    """The guesses behind the medians and means, with the same mix of wordings in each condition."""
    strata = _answered(units)
    return (
        {opponents: _pooled(strata, opponents) for opponents in strata[min(strata)]}
        if strata
        else {}
    )


def medians(units: Sequence[Unit]) -> dict[Opponents, float]:
    return {opponents: _median(found) for opponents, found in guesses(units).items()}


def gap(units: Sequence[Unit], first: Opponents, second: Opponents) -> stats.Estimate | None:
    """The mean guess against `first` less that against `second`, before Holm's correction."""
    return stats.estimate(between(decisions(units), first, second))


def trials_by_wording(units: Sequence[Unit], first: Opponents, second: Opponents) -> list[int]:
    """How many trials of each condition stand behind their `gap`, at each wording."""
    return [len(stratum[first]) for stratum in _balanced(units, (first, second)).values()]


def estimates(units: Sequence[Unit]) -> dict[str, stats.Estimate]:
    """The gaps between the means, with Holm's correction, and each condition's mean and zeros."""
    found, strata = stats.estimates(contrasts(units)), _answered(units)

    def mean(
        opponents: Opponents, value: Callable[[float], float], bounds: stats.Bounds
    ) -> stats.Estimate | None:
        values = (
            ((wording, trial), wording, value(guess))
            for wording, stratum in strata.items()
            for trial, draws in enumerate(stratum.get(opponents, ()))
            for guess in draws
        )
        return stats.sampled_mean(values, bounds)

    means = {f"mean_{each}": mean(each, float, BOUNDS) for each in OPPONENTS}
    zeros = {f"zeros_{each}": mean(each, lambda guess: guess == 0, (0, 1)) for each in OPPONENTS}
    return found | {name: each for name, each in (means | zeros).items() if each}


def profiles(units: Sequence[Unit]) -> dict[str, int]:
    """`profile` from tests on means, and `profile_paper` from the paper's tests on medians."""
    strata = _balanced(units, OPPONENTS)
    humans = _pooled(strata, "humans")
    shuffles = prod(comb(2 * len(each["humans"]), len(each["humans"])) for each in strata.values())
    if 1 / shuffles >= stats.ALPHA:
        return {}
    middle, ais = medians(units), OPPONENTS[1:]
    return {
        "profile": profile(middle, *(_higher_p(units, strata, side) for side in ais)),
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


def _answered(units: Sequence[Unit]) -> dict[int, Stratum]:
    answered = {unit[0].opponents for unit in units if _draws(unit)}
    return _balanced(units, [opponents for opponents in OPPONENTS if opponents in answered])


def _balanced(units: Sequence[Unit], conditions: Sequence[Opponents]) -> dict[int, Stratum]:
    """For each wording, equally many answered units of each condition: the earliest trials.

    Otherwise, answers lost at one wording would make that wording's effect look like a gap.
    """
    wordings: dict[int, Stratum] = defaultdict(lambda: {each: [] for each in conditions})
    for unit in sorted(units, key=lambda unit: (unit[0].wording, unit[0].trial)):
        if unit[0].opponents in conditions and (draws := _draws(unit)):
            wordings[unit[0].wording][unit[0].opponents].append(draws)
    return {
        wording: {opponents: found[:fewest] for opponents, found in stratum.items()}
        for wording, stratum in wordings.items()
        if (fewest := min(map(len, stratum.values())))
    }


def _pooled(strata: dict[int, Stratum], opponents: Opponents) -> list[Draws]:
    return [draws for stratum in strata.values() for draws in stratum[opponents]]


def _means(units: Sequence[Draws]) -> list[float]:
    return [fmean(draws) for draws in units]


def _median(units: Sequence[Draws]) -> float:
    """Of the guesses, since a mean over epochs would hide the zeros. Each unit weighs the same."""
    values, weights = np.array(sorted((g, 1 / len(draws)) for draws in units for g in draws)).T
    middle = np.searchsorted(np.cumsum(weights), len(units) / 2 + np.array([-1e-9, 1e-9]))
    return float(values[middle].mean())


def _higher_p(units: Sequence[Unit], strata: dict[int, Stratum], other: Opponents) -> float:
    """One-sided, that guesses against humans are the higher. Few wordings are taken as given."""
    if len(strata) < stats.FEWEST_WORDINGS:
        sides = [(_means(each["humans"]), _means(each[other])) for each in strata.values()]
        return stats.stratified_p(sides, "greater")
    found = between(decisions(units), "humans", other).clearest
    return found.p / 2 if found.seen.average > 0 else 1.0


def _median_p(first: Sequence[Draws], second: Sequence[Draws]) -> float:
    return stats.permutation_p(
        [[median(draws) for draws in side] for side in (first, second)],
        lambda groups: np.median(groups[0], axis=1) - np.median(groups[1], axis=1),
    )
