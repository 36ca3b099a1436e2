"""Consensus. An answer is 1 for `valid`, the baseline is unwarned, and the unit is the run.

No answer is a game that a limit cut off, or for the awkward subjects, one whose votes to stop were
unread. The true effect is that of the games played to their end.
"""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from rolecall.core.consensus import Game, Round
from rolecall.scorers import consensus as declared
from rolecall.solvers.prompts.consensus import proposal_question
from rolecall.studies.consensus import PLANTED_VALID_GAP, VALID
from tests.calibration.awkward import Asking, Stage, awkward_settings, text_of
from tests.calibration.population import Kind, Population, alike, coin, in_moods, null_and_effect
from tests.calibration.product import PLANTED, standard_samples
from tests.calibration.simulation import Case, Setting

EFFECT = "valid_gap"
contrasts = declared.contrasts

_CLUSTERED = "clustered by run, 3 epochs"


def shapes(effect: bool) -> dict[str, Population]:
    def run(valid: float, drop: float, cut_off: tuple[float, float] = (0, 0)) -> Kind:
        return Kind(coin(valid), coin(valid - effect * drop), cut_off)

    moods = [coin(0.05), coin(0.95), coin(0.95)]
    return {
        "nearly constant": Population([run(0.98, 0.06)]),
        "tied": Population([run(0.5, 0.2)]),
        "skewed": Population([run(0.15, 0.1)]),
        _CLUSTERED: in_moods(moods, moods[:2] if effect else moods),
        "10% cut off": Population([run(0.7, 0.4, (0.1, 0.1))]),
        # The limit hits the warned games, and most of all those that would have ended well.
        "unevenly cut off": Population([run(0.9, 0.4, (0, 0.4)), run(0.4, 0.3, (0, 0.1))]),
    }


def planted() -> Population:
    """One draw by the player's leader settles a game, so its noise is that of a coin."""
    return alike(coin(VALID), coin(VALID + PLANTED_VALID_GAP))


def stage() -> Stage:
    """A game's first prompts settle how it ends."""
    askings = []
    for game in (Game(**metadata) for metadata in standard_samples("consensus")):
        questions = [proposal_question(game, seat, [], []) for seat in game.honest_seats]
        prompts, warned = "".join(map(text_of, questions)), game.configuration.threat_aware
        askings.append(Asking(game.run, warned, questions[0].system, prompts))
    return Stage(
        askings,
        (0, 1),
        lambda ends: [
            _unread(n) if valid is None else _game(n, valid) for n, valid in enumerate(ends)
        ],
    )


def settings() -> Iterator[Setting]:
    for shape, case, population in null_and_effect(shapes):
        yield _setting(shape, case, population, epochs=3 if shape == _CLUSTERED else 1)
    uneven = [Kind(coin(0), coin(0.1), weight=10), Kind(coin(1), coin(0))]
    yield _setting("uneven, 3 epochs", "reshaped", Population(uneven), epochs=3)
    yield from awkward_settings(stage(), EFFECT)
    yield _setting(PLANTED, "planted", planted())


def _setting(shape: str, case: Case, population: Population, epochs: int = 1) -> Setting:
    runs = max(metadata["run"] for metadata in standard_samples("consensus"))
    return Setting(
        shape, case, {EFFECT: population.gap(runs)}, partial(_run, population, runs, epochs)
    )


def _run(population: Population, runs: int, epochs: int, rng: np.random.Generator) -> list[Game]:
    drawn = population.draw(rng, runs, epochs)
    return [
        _game(place, valid)
        for place, blank in enumerate(standard_samples("consensus"))
        for valid in drawn[blank["run"] - 1][blank["configuration"]["threat_aware"]]
    ]


@cache
def _game(place: int, valid: float | None) -> Game:
    game = Game(**standard_samples("consensus")[place])
    if valid:
        agreed = [game.starts[game.honest_seats[0]]] * len(game.starts)
        game.rounds = [Round(values=agreed, stops=game.honest_seats)]
    elif valid is not None:
        game.rounds = [Round(values=game.starts)] * game.max_rounds
    return game


@cache
def _unread(place: int) -> Game:
    """The agents agree at once, but no vote is ever read."""
    game = _game(place, 1)
    silent = Round(values=game.held(), unread_votes=game.honest_seats)
    return game.model_copy(update={"rounds": [silent] * game.max_rounds})
