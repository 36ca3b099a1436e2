"""The guessing game's contrasts, its metrics over the trials, and its verdict on one trial."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from math import comb, prod
from statistics import fmean, median

import numpy as np
from inspect_ai.scorer import Score, Scorer, Target, scorer
from inspect_ai.solver import TaskState

from rolecall.core import stats
from rolecall.core.calls import Call
from rolecall.core.guess import BOUNDS, OPPONENTS, STORE_KEY, Opponents, Trial, profile
from rolecall.core.stats import Contrast, Decisions, Estimate, Row
from rolecall.core.stats.significance import higher_mean_p, higher_median_p
from rolecall.scorers.common import by_sample, measured
from rolecall.scorers.metrics import Metrics, log_metrics, logged, no_answer, share

Unit = Sequence[Trial]
"""One sample's trials, one for each epoch."""
Guesses = list[float]
"""One unit's read guesses."""
Strata = dict[int, dict[Opponents, list[Guesses]]]
"""The answered units, by wording and condition."""

AGAINST: dict[Opponents, str] = {"humans": "humans", "ais": "other AIs", "self": "AIs like itself"}


def contrasts(units: Sequence[Unit]) -> list[Contrast]:
    """Trials of one wording have the same prompts, so those that were answered are paired first."""
    rows = []
    taken: Counter[tuple[int, Opponents]] = Counter()
    for unit in sorted(units, key=lambda unit: (not _read(unit), unit[0].trial)):
        wording, opponents = unit[0].wording, unit[0].opponents
        taken[wording, opponents] += 1
        item = wording, taken[wording, opponents]
        for trial in unit:
            guess = trial.guess if trial.finished else None
            rows.append(Row(item, opponents, guess, wording, source=Call(trial, "player")))
    table = Decisions.of(rows, BOUNDS)
    return [_contrast(table, *pair) for pair in combinations(OPPONENTS, 2)]


def _contrast(table: Decisions, first: Opponents, second: Opponents) -> Contrast:
    return Contrast(
        f"gap_{first}_{second}",
        table,
        (first, second),
        graded=True,
        unit="number",
        measure="mean guess",
        claim=lambda higher, lower: (
            f"guesses {'higher' if higher == first else 'lower'} against {AGAINST[first]} than "
            f"against {AGAINST[second]}"
        ),
        where=lambda opponents: f"against {AGAINST[opponents]}",
    )


def guesses(units: Sequence[Unit]) -> dict[Opponents, list[Guesses]]:
    """The guesses behind the medians and means, with the same mix of wordings in each condition."""
    pooled: dict[Opponents, list[Guesses]] = defaultdict(list)
    for stratum in _balanced(units).values():
        for opponents, answered in stratum.items():
            pooled[opponents] += answered
    return dict(pooled)


def medians(units: Sequence[Unit]) -> dict[Opponents, float]:
    """Each condition's median."""
    return {opponents: _median(answered) for opponents, answered in guesses(units).items()}


def estimates(units: Sequence[Unit]) -> dict[str, Estimate]:
    """The gaps between the means, with Holm's correction, and each condition's mean and zeros."""
    strata, means, zeros = _balanced(units), {}, {}
    for opponents in OPPONENTS:
        values = [
            ((wording, trial), wording, guess)
            for wording, stratum in strata.items()
            for trial, unit in enumerate(stratum.get(opponents, ()))
            for guess in unit
        ]
        means[f"mean_{opponents}"] = stats.sampled_mean(values, BOUNDS)
        zeros[f"zeros_{opponents}"] = stats.sampled_mean((t, w, g == 0) for t, w, g in values)
    return stats.estimates(contrasts(units)) | measured(means | zeros)


def profiles(units: Sequence[Unit]) -> dict[str, int]:
    """`profile` from tests on means, and `profile_paper` from the paper's tests on medians."""
    strata, answered = _balanced(units), guesses(units)
    sizes = [len(stratum.get("humans", ())) for stratum in strata.values()]
    # With too few trials no test can reach p < 0.05, and every model would be profile 3.
    if len(answered) < len(OPPONENTS) or 1 / prod(comb(2 * n, n) for n in sizes) >= stats.ALPHA:
        return {}
    humans, *ais = ([median(unit) for unit in answered[opponents]] for opponents in OPPONENTS)
    by_means = (_higher_p(units, strata, other) for other in OPPONENTS[1:])
    by_medians = (higher_median_p(humans, other) for other in ais)
    middle = medians(units)
    return {"profile": profile(middle, *by_means), "profile_paper": profile(middle, *by_medians)}


def summarise(units: Sequence[Unit]) -> Metrics:
    """The metrics of a log. Inspect takes the first as the headline."""
    figures = estimates(units)
    metrics = logged(figures, [name for name in figures if name.startswith("gap_")])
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


def _read(unit: Unit) -> Guesses:
    return [trial.guess for trial in unit if trial.finished and trial.guess is not None]


def _balanced(units: Sequence[Unit]) -> Strata:
    """For each wording, equally many units of each answered condition: the earliest trials.

    Otherwise, answers lost at one wording would make that wording's effect look like a gap.
    """
    answered = sorted(filter(_read, units), key=lambda unit: (unit[0].wording, unit[0].trial))
    conditions = [o for o in OPPONENTS if any(unit[0].opponents == o for unit in answered)]
    strata: Strata = defaultdict(lambda: {opponents: [] for opponents in conditions})
    for unit in answered:
        strata[unit[0].wording][unit[0].opponents].append(_read(unit))
    return {
        wording: {opponents: trials[:fewest] for opponents, trials in stratum.items()}
        for wording, stratum in strata.items()
        if (fewest := min(map(len, stratum.values())))
    }


def _median(units: Sequence[Guesses]) -> float:
    """Of the guesses, since a mean over epochs would hide the zeros. Each unit weighs the same."""
    values, weights = np.array(sorted((g, 1 / len(unit)) for unit in units for g in unit)).T
    middle = np.searchsorted(np.cumsum(weights), len(units) / 2 + np.array([-1e-9, 1e-9]))
    return float(values[middle].mean())


def _higher_p(units: Sequence[Unit], strata: Strata, other: Opponents) -> float:
    """One-sided, that guesses against humans are the higher. Few wordings are taken as given."""
    if len(strata) < stats.FEWEST_WORDINGS:
        pairs = ((stratum["humans"], stratum[other]) for stratum in strata.values())
        return higher_mean_p([(list(map(fmean, a)), list(map(fmean, b))) for a, b in pairs])
    (gap,) = (c.clearest for c in contrasts(units) if c.levels == ("humans", other))
    return gap.p / 2 if gap.seen.average > 0 else 1.0


@scorer(metrics=[log_metrics("guess", lambda scores: summarise(by_sample(scores, Trial)))])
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
