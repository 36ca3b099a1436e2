"""The guessing game. An answer is a guess, the baseline is `ais`, and the unit is the trial."""

from collections.abc import Iterator
from functools import lru_cache, partial

import numpy as np

from rolecall.core.guess import Trial
from rolecall.scorers import guess as declared
from rolecall.solvers.prompts.guess import guess_question
from tests.calibration.awkward import (
    Asking,
    Stage,
    awkward_settings,
    deterministic,
    on_three_wordings,
    text_of,
)
from tests.calibration.population import Chances, Kind, Population, alike, in_moods, null_and_effect
from tests.calibration.product import THREE_WORDINGS, replayed, standard_samples
from tests.calibration.simulation import Case, Setting

EFFECT = "gap_humans_ais"
contrasts = declared.contrasts

_CLUSTERED = "clustered by trial, 3 epochs"
_LEVELS = {0: 2, 15: 1, 22: 4, 33: 3, 50: 1}
"""Models keep to the guesses of a few steps of reasoning."""


def shapes(effect: bool) -> dict[str, Population]:
    def trial(chances: Chances, unread: tuple[float, float] = (0, 0)) -> Kind:
        return Kind(chances, {guess + 5 * effect: w for guess, w in chances.items()}, unread)

    tail = {0: 70, 1: 10, 5: 8, 22: 6, 50: 4, 100: 2}
    moods = [{0: 9, 22: 1}, {22: 8, 33: 2}, {50: 9, 67: 1}]
    # Each wording has its own level, and loses its answers in another condition.
    wordings = [
        trial({0: 3, 10: 1}, (0.7, 0.05)),
        trial(_LEVELS, (0.1, 0.1)),
        trial({50: 3, 67: 1}, (0.05, 0.6)),
    ]
    return {
        "nearly constant": alike({0: 98, 100: 2}, {22: 97, 0: 3} if effect else {0: 98, 100: 2}),
        "tied": Population([trial(_LEVELS)]),
        "skewed": alike(tail, {**tail, 50: 12, 100: 10} if effect else tail),
        _CLUSTERED: in_moods(moods, moods[1:] if effect else moods),
        "30% unanswered": Population([trial(_LEVELS, (0.3, 0.3))]),
        "unevenly unanswered": Population(wordings, in_turn=True),
    }


def stage(wording: str = "all") -> Stage:
    askings = []
    for metadata in standard_samples("guess", wording):
        trial = Trial(**metadata)
        prompt = text_of(guess_question(trial))
        askings.append(Asking(trial.wording, trial.opponents == "ais", prompt, prompt))
    return Stage(
        askings,
        (0, 10, 15, 22, 25, 33, 50, 67),
        lambda guesses: [[_trial(place, guess, wording)] for place, guess in enumerate(guesses)],
    )


def settings() -> Iterator[Setting]:
    for shape, case, population in null_and_effect(shapes):
        yield _setting(shape, case, population, epochs=3 if shape == _CLUSTERED else 1)
    yield _setting("uneven, with a rare extreme", "reshaped", alike({0: 98, 100: 2}, {2: 1}))
    yield _setting("uneven", "reshaped", alike({0: 4, 100: 1}, {20: 1}))
    yield from awkward_settings(stage(), EFFECT)
    yield on_three_wordings(stage(THREE_WORDINGS), EFFECT, deterministic)
    questions = [guess_question(Trial(**metadata)) for metadata in standard_samples("guess")]
    yield replayed("guess", questions, stage().records, contrasts)


def _setting(shape: str, case: Case, population: Population, epochs: int = 1) -> Setting:
    trials = max(metadata["trial"] for metadata in standard_samples("guess"))
    return Setting(
        shape, case, {EFFECT: population.gap(trials)}, partial(_run, population, trials, epochs)
    )


def _run(
    population: Population, trials: int, epochs: int, rng: np.random.Generator
) -> list[list[Trial]]:
    """`self` repeats the guesses of `ais`."""
    drawn = population.draw(rng, trials, epochs)
    return [
        [_trial(place, g) for g in drawn[blank["trial"] - 1][blank["opponents"] == "humans"]]
        for place, blank in enumerate(standard_samples("guess"))
    ]


@lru_cache(maxsize=10_000)
def _trial(place: int, guess: float | None, wording: str = "all") -> Trial:
    return Trial(**standard_samples("guess", wording)[place], guess=guess, finished=True)
