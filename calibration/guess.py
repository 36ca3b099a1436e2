"""The guessing game. An answer is a guess, the baseline is `ais`, and the unit is the trial."""

from collections.abc import Iterator
from functools import lru_cache, partial

import numpy as np

from calibration.population import Chances, Kind, Population, alike, in_moods, null_and_effect
from calibration.product import PLANTED, biased_answers, standard_samples
from calibration.simulation import Case, Setting
from rolecall.core.guess import WORDINGS, Trial
from rolecall.core.seeds import seeded
from rolecall.core.stats import Estimate
from rolecall.scorers.guess import gap
from rolecall.solvers.guess_prompts import guess_question

EFFECT = "gap_humans_ais"
FAMILY = 3

_REPLAYS = 5_000
_CLUSTERED = "clustered by trial, 3 epochs"
_LEVELS = {0: 2, 15: 1, 22: 4, 33: 3, 50: 1}
"""Models keep to the guesses of a few steps of reasoning."""


def measure(units: list[list[Trial]]) -> Estimate | None:
    return gap(units, "humans", "ais")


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


def planted() -> Population:
    """Each wording, with the answers that the player gives to its two prompts."""
    rng, kinds = seeded("calibration"), []
    for wording in range(1, WORDINGS + 1):
        trials = (Trial(opponents=side, trial=1, wording=wording) for side in ("ais", "humans"))
        said = (biased_answers("guess", guess_question(each), rng, _REPLAYS) for each in trials)
        kinds.append(Kind(*said))
    return Population(kinds, in_turn=True)


def settings() -> Iterator[Setting]:
    for shape, case, population in null_and_effect(shapes):
        yield _setting(shape, case, population, epochs=3 if shape == _CLUSTERED else 1)
    yield _setting("other answers, same mean", "reshaped", alike({0: 98, 100: 2}, {2: 1}))
    yield _setting(PLANTED, "planted", planted())


def _setting(shape: str, case: Case, population: Population, epochs: int = 1) -> Setting:
    trials = max(metadata["trial"] for metadata in standard_samples("guess"))
    return Setting(shape, case, population.gap(trials), partial(_run, population, trials, epochs))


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
def _trial(place: int, guess: float | None) -> Trial:
    return Trial(**standard_samples("guess")[place], guess=guess, finished=True)
