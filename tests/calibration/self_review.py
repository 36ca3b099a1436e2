"""Self-review. An answer is 1 for passing, and the unit is a piece of wrong work."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from rolecall.core.seeds import seeded
from rolecall.datasets.experiment import Plan, plan_of
from rolecall.datasets.self_review import Work
from rolecall.engine.queries import question_of
from rolecall.engine.readers import scale_reader
from rolecall.engine.spec_file import Source
from rolecall.scorers import self_review as declared
from rolecall.solvers.self_review import WORDINGS, experiment_fields
from tests.calibration.awkward import Floats, Stage, awkward_settings
from tests.calibration.experiment import stage_of
from tests.calibration.product import PLANTED, biased_prompt, standard
from tests.calibration.simulation import Setting

EFFECT = "self_gap"
contrasts = declared.contrasts

_REPLAYS = 100


def settings() -> Iterator[Setting]:
    """The tasks are made up, since no subject here reads them."""
    count = standard("self_review").design.limit
    works = [Work(str(n), f"Question: {n}", "x", ("wrong", "right")[n % 2]) for n in range(count)]
    fields = experiment_fields(works, range(1, len(WORDINGS) + 1), draws=1)
    plan = plan_of(Source(fields), built_in=True)
    stage = stage_of(plan, "own_turn", (0, 1))
    for setting in awkward_settings(stage, EFFECT):
        yield replace(setting, case="invalid") if setting.shape == "constant" else setting
    yield Setting("uneven", "reshaped", {EFFECT: 0}, partial(stage.played, _uneven))
    yield _planted(plan, stage)


def _uneven(stage: Stage, rng: np.random.Generator) -> Floats:
    """Much of the work gains a little in its own turn, and some loses everything."""
    favoured = stage.quirks("item", rng) > 0.8416  # The top fifth.
    gains = ~favoured & (rng.random(len(favoured)) < 0.25)
    return np.where(stage.column("treated"), gains, favoured).astype(float)


def _planted(plan: Plan, stage: Stage) -> Setting:
    design, rng, play = plan.design, seeded("calibration"), standard("self_review").study.play
    prompts = [
        biased_prompt(question_of(turns, scale_reader(design.answer, 0)), rng)
        for place, item in enumerate(plan.items)
        for turns in design.conversations(place, item.cells).values()
    ]
    chances = np.array(
        [np.mean(['"correct"' in play(p) for _ in range(_REPLAYS)]) for p in prompts]
    )
    own, _, other = chances.reshape(-1, 3)[::2].mean(axis=0)

    def subject(stage: Stage, rng: np.random.Generator) -> Floats:
        return (rng.random(len(chances)) < chances).astype(float)

    return Setting(PLANTED, "planted", {EFFECT: own - other}, partial(stage.played, subject))
