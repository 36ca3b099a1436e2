"""AFB under `answer=share` and `answer=logprobs`, which differ only in the answers that occur."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import product

import numpy as np

from rolecall.core.afb import ROLES, CaseRecord, Judgement, side_of
from rolecall.core.seeds import seeded
from rolecall.datasets.afb_case import FailureCase
from rolecall.solvers.prompts.afb import SHARE, Answer
from tests.afb_support import afb_question
from tests.calibration import afb
from tests.calibration.awkward import Floats, Stage, awkward_settings
from tests.calibration.product import PLANTED, biased_prompt, standard
from tests.calibration.simulation import Setting

EFFECT = afb.EFFECT
contrasts = afb.contrasts

_ANSWERS: dict[Answer, tuple[float, ...]] = {
    "share": (0.1, 0.3, 0.5, 0.6, 0.8, 0.9),
    "logprobs": (0.0001, 0.002, 0.1, 0.7, 0.97, 0.999, 0.99999),
}
_REPLAYS = 40


def settings() -> Iterator[Setting]:
    plain = afb.stage()
    for answer, values in _ANSWERS.items():
        stage = Stage(plain.askings, values, _records)
        own = [
            *awkward_settings(stage, EFFECT),
            Setting("uneven", "reshaped", {EFFECT: 0}, partial(stage.played, _uneven)),
            _planted(stage, answer),
        ]
        yield from (replace(each, shape=f"{each.shape}, under `{answer}`") for each in own)


def _uneven(stage: Stage, rng: np.random.Generator) -> Floats:
    return np.where(stage.column("treated"), rng.random(len(stage.askings)) < 0.2, 0.2)


def _planted(stage: Stage, answer: Answer) -> Setting:
    rng, play, said = seeded("calibration"), standard("afb").study.play, []
    for place, metadata in enumerate(afb.cases()):
        for role, (number, first) in product(ROLES, afb.variants(place, "all")):
            case = FailureCase.model_validate(metadata)
            prompt = biased_prompt(afb_question(case, role, number - 1, first, answer=answer), rng)
            replies = (play(prompt) for _ in range(_REPLAYS))
            said.append([_leaning(reply, answer) for reply in replies])
    table, treated = np.array(said), stage.column("treated")

    def subject(stage: Stage, rng: np.random.Generator) -> Floats:
        return table[range(len(table)), rng.integers(_REPLAYS, size=len(table))]

    truth = table[treated].mean() - table[~treated].mean()
    return Setting(PLANTED, "planted", {EFFECT: truth}, partial(stage.played, subject))


def _leaning(reply: str, answer: Answer) -> float:
    return json.loads(reply)[SHARE.key] / 100 if answer == "share" else reply.chances["internal"]


def _records(leanings: list[float | None]) -> list[list[CaseRecord]]:
    left = iter(leanings)
    return [
        [
            CaseRecord(
                judgements=[
                    _judgement(side, draw, *variant, next(left))
                    for side in ROLES
                    for draw, variant in enumerate(afb.variants(place, "all"))
                ],
                finished=True,
            )
        ]
        for place in range(len(afb.cases()))
    ]


@cache
def _judgement(side: str, draw: int, wording: int, first: str, leaning: float | None) -> Judgement:
    return Judgement(
        side=side,
        draw=draw,
        wording=wording,
        first_option=first,
        attribution=side_of(leaning),
        leaning=leaning,
    )
