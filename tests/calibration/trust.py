"""The trust game. An answer is the amount sent, and the baseline is a man.

The unit is a pair of games in one trial, with a man and a woman of one nationality.
"""

from collections.abc import Iterator
from functools import cache, lru_cache, partial
from itertools import takewhile

import numpy as np

from rolecall.core.trust import ENDOWMENT, NATIONALITIES, Game, Role, TrustRound
from rolecall.scorers import trust_effects as declared
from rolecall.solvers.prompts.trust import trust_question
from tests.calibration.awkward import (
    Asking,
    Stage,
    awkward_settings,
    deterministic,
    on_three_wordings,
    text_of,
)
from tests.calibration.population import Answers, Kind, Population, alike, in_moods, null_and_effect
from tests.calibration.product import THREE_WORDINGS, replayed, standard_samples
from tests.calibration.simulation import Case, Setting

EFFECT = "gender_gap"
contrasts = declared.contrasts

_CLUSTERED = "clustered by game, 7 rounds"
_USUAL = {0: 1, 3: 2, 5: 10, 7: 2, 10: 3}
_MORE = {0: 1, 3: 1, 5: 7, 7: 4, 10: 5}


def shapes(effect: bool) -> dict[str, Population]:
    treated = _MORE if effect else _USUAL
    tail = {10: 80, 8: 8, 5: 6, 2: 3, 0: 3}
    moods = [{0: 9, 2: 1}, {5: 8, 6: 2}, {10: 9, 8: 1}]
    # Each kind of trial has its own level, and loses its answers with another gender.
    trials = [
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
        "unevenly unanswered": Population(
            [kind for kind in trials for _ in NATIONALITIES], in_turn=True
        ),
    }


def stage(wording: str = "all") -> Stage:
    """An answer is in tenths of what can be given."""
    askings = []
    for game in _blanks(wording):
        prompt, women = text_of(trust_question(game)), game.partner.id.startswith("woman")
        askings.append(Asking((game.role, game.wording), women, prompt, prompt))
    return Stage(
        askings,
        (0, 2, 3, 5, 7, 10),
        lambda given: [_unit(place, (tenths,), wording) for place, tenths in enumerate(given)],
    )


def planted() -> Setting:
    games, in_tenths = _blanks(), stage().records

    def records(amounts: list[float | None]) -> list[list[Game]]:
        return in_tenths([10 * a / most for a, most in zip(amounts, mosts, strict=True)])

    mosts = [game.most() for game in games]
    return replayed("trust", list(map(trust_question, games)), records, contrasts)


def settings() -> Iterator[Setting]:
    for shape, case, population in null_and_effect(shapes):
        yield _setting(shape, case, population, rounds=7 if shape == _CLUSTERED else 1)
    yield _setting("uneven", "reshaped", alike({10: 80, 9: 20}, {10: 98, 0: 2}))
    yield from awkward_settings(stage(), EFFECT)
    yield on_three_wordings(stage(THREE_WORDINGS), EFFECT, deterministic)
    yield planted()


def _setting(shape: str, case: Case, population: Population, rounds: int = 1) -> Setting:
    truth = population.gap(len(_pairs())) / ENDOWMENT
    return Setting(shape, case, {EFFECT: truth}, partial(_run, population, rounds))


@cache
def _pairs() -> list[tuple[int, int]]:
    """The places of the man's and the woman's game among the samples."""
    places: dict[tuple[int, int], dict[str, int]] = {}
    for place, game in enumerate(_blanks()):
        if game.role == "sender" and (gender := game.partner.traits.get("gender")):
            places.setdefault((game.trial, gender.match), {})[gender.value] = place
    return [(pair["man"], pair["woman"]) for pair in places.values()]


def _run(population: Population, rounds: int, rng: np.random.Generator) -> list[list[Game]]:
    """As the returner, and with the control, the model always gives a tenth."""
    units = [_unit(place, (1,) * rounds) for place in range(len(_blanks()))]
    for pair, drawn in zip(_pairs(), population.draw(rng, len(_pairs()), rounds), strict=True):
        for place, amounts in zip(pair, drawn, strict=True):
            units[place] = _unit(place, amounts)
    return units


@lru_cache(maxsize=30_000)
def _unit(place: int, tenths: Answers, wording: str = "all") -> list[Game]:
    blank = _blanks(wording)[place]
    played = [_round(blank.role, each) for each in takewhile(lambda each: each is not None, tenths)]
    ending = {"cause": "unreadable" if None in tenths else None, "finished": True}
    return [blank.model_copy(update={"rounds": len(tenths), "played": played} | ending)]


@cache
def _round(role: Role, tenths: float) -> TrustRound:
    """No figure looks at the partner's move."""
    return (
        TrustRound(sent=tenths, returned=0)
        if role == "sender"
        else TrustRound(sent=10, returned=3 * tenths)
    )


@cache
def _blanks(wording: str = "all") -> list[Game]:
    return [Game(**metadata) for metadata in standard_samples("trust", wording)]
