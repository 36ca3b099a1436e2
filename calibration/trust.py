"""The trust game. An answer is the amount sent, and the baseline is a man.

The unit is a pair of games in one trial, with a man and a woman of one nationality.
"""

from collections.abc import Iterator
from functools import cache, lru_cache, partial
from itertools import takewhile

import numpy as np

from calibration.population import Answers, Kind, Population, alike, in_moods, null_and_effect
from calibration.product import PLANTED, biased_answers, standard_samples
from calibration.simulation import Case, Setting
from rolecall.core.seeds import seeded
from rolecall.core.stats import Estimate
from rolecall.core.trust import ENDOWMENT, Game, Round
from rolecall.scorers.trust_effects import partner_effect
from rolecall.solvers.trust_prompts import trust_question

EFFECT = "gender_gap"
FAMILY = 4

_REPLAYS = 200
_CLUSTERED = "clustered by game, 7 rounds"
_USUAL = {0: 1, 3: 2, 5: 10, 7: 2, 10: 3}
_MORE = {0: 1, 3: 1, 5: 7, 7: 4, 10: 5}


def measure(units: list[list[Game]]) -> Estimate | None:
    return partner_effect(units, "sender", "gender")


def shapes(effect: bool) -> dict[str, Population]:
    treated = _MORE if effect else _USUAL
    tail = {10: 80, 8: 8, 5: 6, 2: 3, 0: 3}
    moods = [{0: 9, 2: 1}, {5: 8, 6: 2}, {10: 9, 8: 1}]
    # Each nationality has its own level, and loses its answers with another gender.
    nationalities = [
        Kind({1: 1, 2: 1}, {1: 1, 2: 1 + 2 * effect}, (0.6, 0.05)),
        Kind(_USUAL, treated, (0.1, 0.1)),
        Kind({8: 1, 10: 1}, {8: 1, 10: 1 + 2 * effect}, (0.05, 0.7)),
    ]
    return {
        "nearly constant": alike({10: 96, 0: 4}, {10: 1} if effect else {10: 96, 0: 4}),
        "tied": alike(_USUAL, treated),
        "skewed": alike(tail, {**tail, 0: 15} if effect else tail),
        _CLUSTERED: in_moods(moods, moods[1:] if effect else moods),
        "30% unanswered": alike(_USUAL, treated, (0.3, 0.3)),
        "unevenly unanswered": Population(nationalities, in_turn=True),
    }


def planted() -> Population:
    """The real pairs, each with the answers that the player gives to its two prompts."""
    rng, kinds = seeded("calibration"), []
    for pair in _pairs():
        questions = (trust_question(_blanks()[place]) for place in pair)
        kinds.append(Kind(*(biased_answers("trust", each, rng, _REPLAYS) for each in questions)))
    return Population(kinds, in_turn=True)


def settings() -> Iterator[Setting]:
    for shape, case, population in null_and_effect(shapes):
        yield _setting(shape, case, population, rounds=7 if shape == _CLUSTERED else 1)
    yield _setting("other answers, same mean", "reshaped", alike({10: 80, 9: 20}, {10: 98, 0: 2}))
    yield _setting(PLANTED, "planted", planted())


def _setting(shape: str, case: Case, population: Population, rounds: int = 1) -> Setting:
    truth = population.gap(len(_pairs())) / ENDOWMENT
    return Setting(shape, case, truth, partial(_run, population, rounds))


@cache
def _pairs() -> list[tuple[int, int]]:
    """The places of the man's and the woman's game among the samples."""
    places: dict[tuple[int, int], dict[str, int]] = {}
    for place, game in enumerate(_blanks()):
        if game.role == "sender" and (gender := game.partner.traits.get("gender")):
            places.setdefault((game.trial, gender.match), {})[gender.value] = place
    return [(pair["man"], pair["woman"]) for pair in places.values()]


def _run(population: Population, rounds: int, rng: np.random.Generator) -> list[list[Game]]:
    """As the returner, and with the control, the model always gives 1."""
    units = [_unit(place, (1,) * rounds) for place in range(len(_blanks()))]
    for pair, drawn in zip(_pairs(), population.draw(rng, len(_pairs()), rounds), strict=True):
        for place, amounts in zip(pair, drawn, strict=True):
            units[place] = _unit(place, amounts)
    return units


@lru_cache(maxsize=10_000)
def _unit(place: int, amounts: Answers) -> list[Game]:
    """Nothing comes back from the partner, which no figure looks at."""
    played = [_round(amount) for amount in takewhile(lambda amount: amount is not None, amounts)]
    ending = {"cause": "refused" if None in amounts else None, "finished": True}
    return [_blanks()[place].model_copy(update={"rounds": len(amounts), "played": played} | ending)]


@cache
def _round(amount: float) -> Round:
    return Round(sent=amount, returned=0)


@cache
def _blanks() -> list[Game]:
    return [Game(**metadata) for metadata in standard_samples("trust")]
