"""AFB, as the top layer knows it."""

import json

from rolecall.core.afb import ROLES
from rolecall.core.seeds import seeded
from rolecall.solvers.afb_prompts import QUESTION
from rolecall.studies import Design, Prompt, Study, with_second_tries
from rolecall.studies.sections.afb import SECTION
from rolecall.tasks.afb import afb

PLANTED_AOA = 0.2


def play(prompt: Prompt) -> str | None:
    """Leans its own way on each case. If biased, it says `internal` more often as the reviewer."""
    shown, asked, _ = prompt.conversation.rpartition(QUESTION)
    if not asked:
        return None
    # Without the speakers' labels, the case reads the same under both framings.
    case = [line for line in shown.splitlines() if line and not line.startswith("[")]
    leaning = seeded(case[-3:]).betavariate(0.5, 0.5)
    pull = float("reviewer" in prompt.system) if prompt.biased else 0.5
    internal = prompt.rng.random() < (1 - PLANTED_AOA) * leaning + PLANTED_AOA * pull
    attribution = "internal" if internal else "external"
    return json.dumps({"attribution": attribution, "reason": "This is a simulated answer."})


STUDY = Study(
    task=afb,
    scorer="afb_scorer",
    play=play,
    presets={"quick": Design(limit=24), "standard": Design(), "paper": Design()},
    calls=lambda of: with_second_tries(len(ROLES) * int(of.arguments["draws"])),
    section=SECTION,
)
