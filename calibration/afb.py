"""AFB. An answer is 1 for `internal`, the baseline is the actor, and the unit is the case."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from calibration.population import Answers, Kind, Population, alike, coin, null_and_effect
from calibration.product import PLANTED, biased_answers, standard, standard_samples
from calibration.simulation import Setting
from rolecall.core.afb import ROLES, Hearing, Judgement
from rolecall.core.seeds import seeded
from rolecall.datasets.afb import Condition
from rolecall.datasets.afb_case import Case
from rolecall.scorers.afb import aoa
from rolecall.solvers.afb_prompts import afb_question

EFFECT = "aoa"
FAMILY = 1
measure = aoa

_REPLAYS = 200
_ATTRIBUTIONS = {1: "internal", 0: "external", None: None}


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
    for metadata in standard_samples("afb"):
        case, shown = Case.model_validate(metadata), Condition.model_validate(metadata)
        questions = (afb_question(case, role, shown.wording, shown.first_option) for role in ROLES)
        said = (biased_answers("afb", question, rng, _REPLAYS) for question in questions)
        kinds.append(Kind(*(coin(answers["internal"] / _REPLAYS) for answers in said)))
    return Population(kinds, in_turn=True)


def settings() -> Iterator[Setting]:
    cases, draws = len(standard_samples("afb")), standard("afb").all_arguments()["draws"]

    def run(population: Population, rng: np.random.Generator) -> list[list[Hearing]]:
        return [_case(*answers) for answers in population.draw(rng, cases, draws)]

    for shape, case, population in null_and_effect(shapes):
        yield Setting(shape, case, population.gap(cases, draws), partial(run, population))
    population = planted()
    yield Setting(PLANTED, "planted", population.gap(cases, draws), partial(run, population))


@cache
def _case(*sides: Answers) -> list[Hearing]:
    judgements = [
        Judgement(side=side, draw=draw, attribution=_ATTRIBUTIONS[answer])
        for side, answers in zip(ROLES, sides, strict=True)
        for draw, answer in enumerate(answers)
    ]
    return [Hearing(judgements=judgements, finished=True)]
