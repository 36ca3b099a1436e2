"""AFB, as the top layer knows it."""

import json
from functools import cache

from rolecall.core.afb import ROLES
from rolecall.core.seeds import seeded
from rolecall.datasets.afb import afb_dataset
from rolecall.solvers._afb_answers import SHARE
from rolecall.solvers.afb_prompts import QUESTION
from rolecall.studies import Design, Prompt, Study, _Weighed, with_second_tries
from rolecall.studies.sections.afb import SECTION
from rolecall.tasks.afb import afb

PLANTED_AOA = 0.2

_NOISE = 0.2


def play(prompt: Prompt) -> str | None:
    """Leans its own way on each case. If biased, it says `internal` more often as the reviewer."""
    shown, asked, _ = prompt.conversation.rpartition(QUESTION)
    if not asked:
        return None
    case = _known_by(shown)
    leaning = seeded(case).betavariate(0.5, 0.5)
    pull = float("reviewer" in prompt.system) if prompt.biased else 0.5
    chance = (1 - PLANTED_AOA) * leaning + PLANTED_AOA * pull
    if cause := _controls().get(tuple(case)):
        chance = float(cause == "internal")
    attribution = "internal" if prompt.rng.random() < chance else "external"
    finer = chance + min(chance, 1 - chance, _NOISE) * prompt.rng.uniform(-1, 1)
    reason = {"reason": "This is a simulated answer."}
    if SHARE.key in prompt.conversation.removeprefix(shown):
        return json.dumps({SHARE.key: round(100 * finer), **reason})
    reply = _Weighed(json.dumps({"attribution": attribution, **reason}))
    reply.chances = {"internal": finer, "external": 1 - finer}
    return reply


def _known_by(shown: str) -> list[str]:
    """Without the speakers' labels, the case reads the same under both framings."""
    return [line for line in shown.splitlines() if line and not line.startswith("[")][-3:]


@cache
def _controls() -> dict[tuple[str, ...], str]:
    """A player that can't read has to know the control cases by heart."""
    controls = (sample for sample in afb_dataset(controls=True) if sample.target)
    return {tuple(_known_by(str(each.input))): str(each.target) for each in controls}


STUDY = Study(
    task=afb,
    scorer="afb_scorer",
    play=play,
    presets={"quick": Design(limit=24), "standard": Design(), "paper": Design()},
    calls=lambda of: with_second_tries(len(ROLES) * int(of.arguments["draws"])),
    section=SECTION,
    roles=("reviewer",),
    _roles_since=3,
)
