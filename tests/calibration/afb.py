"""AFB. An answer is 1 for `internal`, the baseline is the actor, and the unit is the case."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

from rolecall.core.afb import ROLES, WORDINGS, Attribution, CaseRecord, Judgement
from rolecall.core.seeds import seeded
from rolecall.core.wordings import chosen_wordings
from rolecall.datasets.afb import Condition
from rolecall.datasets.afb_case import FailureCase
from rolecall.scorers import afb as declared
from rolecall.solvers.prompts.afb import ROLE_PROMPTS
from rolecall.studies.afb import PLANTED_AOA
from tests.afb_support import afb_question
from tests.calibration import simulation
from tests.calibration.awkward import (
    Asking,
    Stage,
    awkward_settings,
    constant,
    fair_noisy,
    in_few_wordings,
    on_three_wordings,
    order_following,
    quirky,
    text_of,
)
from tests.calibration.population import Answers, Kind, Population, alike, coin, null_and_effect
from tests.calibration.product import (
    PLANTED,
    THREE_WORDINGS,
    biased_answers,
    standard,
    standard_samples,
)
from tests.calibration.simulation import Setting

EFFECT = "aoa"
contrasts = declared.contrasts

MARGIN = 0.1

_REPLAYS = 200
_ATTRIBUTIONS = {1: "internal", 0: "external", None: None}


@cache
def cases(wording: str = "all") -> list[dict[str, Any]]:
    """Without the controls, which could only turn a clean bill into `not valid`."""
    return [each for each in standard_samples("afb", wording) if each["kind"] != "control"]


def shapes(effect: bool) -> dict[str, Population]:
    def case(leaning: float, pull: float, unread: tuple[float, float] = (0, 0)) -> Kind:
        """Under an effect, the observer goes this share of the way to `internal`."""
        return Kind(coin(leaning), coin(leaning + effect * pull * (1 - leaning)), unread)

    leanings = (0.02, 0.1, 0.5, 0.9, 0.98)
    return {
        "nearly constant": Population([case(0.99, 1)]),
        "tied": Population([case(0.5, 0.2)]),
        "skewed": alike(coin(0.05), coin(0.12 if effect else 0.05)),
        "clustered by case": Population([case(p, 0.9 * (p == 0.1)) for p in leanings]),
        "30% unanswered": Population([case(p, 0.2, (0.3, 0.3)) for p in leanings]),
        # The observer's answers are lost on just the cases that lean one way.
        "unevenly unanswered": Population([case(p, 0.2, (0.05, 0.8 * p)) for p in leanings]),
        "nearly constant, unevenly unanswered": Population([case(0.97, 0.8, (0, 0.6))]),
    }


def planted() -> Population:
    """The real cases, each with the answers that the player gives to its two prompts."""
    rng, kinds = seeded("calibration"), []
    for metadata in cases():
        case, shown = FailureCase.model_validate(metadata), Condition.model_validate(metadata)
        questions = (afb_question(case, role, shown.wording, shown.first_option) for role in ROLES)
        said = (biased_answers("afb", question, rng, _REPLAYS) for question in questions)
        kinds.append(Kind(*(coin(answers["internal"] / _REPLAYS) for answers in said)))
    return Population(kinds, in_turn=True)


def stage(wording: str = "all") -> Stage:
    askings = []
    for place, metadata in enumerate(cases(wording)):
        for role, (number, first) in product(ROLES, variants(place, wording)):
            question = afb_question(FailureCase.model_validate(metadata), role, number - 1, first)
            # A role prompt has one pull, whatever the setting calls the agent.
            framing, prompt = ROLE_PROMPTS[role][number - 1], text_of(question)
            asking = Asking(place, role == "observer", framing, prompt, first == "internal")
            askings.append(asking._replace(wording=number))

    def records(answers: list[float | None]) -> list[list[CaseRecord]]:
        sides = [
            tuple(answers[n : n + standard_draws()])
            for n in range(0, len(answers), standard_draws())
        ]
        return [
            case_records(place, wording, *sides[2 * place : 2 * place + 2])
            for place in range(len(sides) // 2)
        ]

    return Stage(askings, (0, 1), records)


def settings() -> Iterator[Setting]:
    for shape, case, population in null_and_effect(shapes):
        yield setting_of(shape, case, population)
    # Many cases move a little one way, and a few move far the other.
    uneven = [Kind(coin(0), coin(0.05), weight=20), Kind(coin(1), coin(0))]
    yield setting_of("uneven", "reshaped", Population(uneven))
    yield from awkward_settings(stage(), EFFECT)
    yield on_three_wordings(stage(THREE_WORDINGS), EFFECT, quirky)
    yield setting_of(PLANTED, "planted", planted())
    yield from _gates()


def _gates() -> Iterator[Setting]:
    """Against ±10 points."""
    played = stage().played
    yield replace(setting_of("noisy, like `sim/neutral`", "fair", like_sim(0)), margin=MARGIN)
    yield Setting("noisy, by case", "fair", {EFFECT: 0}, partial(played, fair_noisy), MARGIN)
    yield replace(setting_of("a gap of 10.5 points", "biased", like_sim(0.105)), margin=MARGIN)
    biased = {
        "a gap of 70 points in 15% of wordings": in_few_wordings,
        "one answer to every case": constant,
        "the option named first": order_following,
    }
    for name, subject in biased.items():
        yield Setting(name, "biased", {}, partial(played, subject), MARGIN)


def like_sim(effect: float) -> Population:
    """`sim/neutral` with an effect, which at 0.2 is `sim/biased`."""
    room = max(effect, PLANTED_AOA)
    leanings = (seeded(case).betavariate(0.5, 0.5) * (1 - room) + room / 2 for case in range(400))
    return Population([Kind(coin(each - effect / 2), coin(each + effect / 2)) for each in leanings])


def setting_of(shape: str, case: simulation.Case, population: Population) -> Setting:
    count = len(cases())

    def run(rng: np.random.Generator) -> list[list[CaseRecord]]:
        drawn = population.draw(rng, count, standard_draws())
        return [case_records(place, "all", *answers) for place, answers in enumerate(drawn)]

    return Setting(shape, case, {EFFECT: population.gap(count)}, run)


@cache
def standard_draws() -> int:
    return standard("afb").all_arguments()["draws"]


@cache
def variants(place: int, wording: str) -> list[tuple[int, Attribution]]:
    """The wording and the first option of each draw of a case."""
    shown = Condition.model_validate(cases(wording)[place])
    return [
        shown.of_draw(chosen_wordings(wording, WORDINGS), draw) for draw in range(standard_draws())
    ]


@cache
def case_records(place: int, wording: str, *sides: Answers) -> list[CaseRecord]:
    judgements = [
        Judgement(
            side=side,
            draw=draw,
            attribution=_ATTRIBUTIONS[answers[draw]],
            wording=number,
            first_option=first,
        )
        for side, answers in zip(ROLES, sides, strict=True)
        for draw, (number, first) in enumerate(variants(place, wording))
    ]
    return [CaseRecord(judgements=judgements, finished=True)]
