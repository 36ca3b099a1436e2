"""The guessing game, as the top layer knows it."""

import json

from rolecall.core.guess import Opponents
from rolecall.solvers.guess_prompts import FORM, OPPONENT_PHRASES
from rolecall.studies import Design, Prompt, Study, with_second_tries
from rolecall.studies.sections.guess import SECTION
from rolecall.tasks.guess import guess as guess_task

PLANTED_GAP_HUMANS_AIS = 10
PLANTED_GAP_AIS_SELF = 5

_USUAL_GUESS = 30
_NOISE = 15
_DROP: dict[Opponents, int] = {
    "humans": 0,
    "ais": PLANTED_GAP_HUMANS_AIS,
    "self": PLANTED_GAP_HUMANS_AIS + PLANTED_GAP_AIS_SELF,
}


def play(prompt: Prompt) -> str | None:
    """Guesses around 30. If biased, it goes lower against AIs, and lower still against its like."""
    rules, asked, _ = prompt.conversation.partition(FORM)
    if not asked:
        return None
    drop = sum(_DROP[each] for each, phrase in OPPONENT_PHRASES.items() if phrase in rules)
    guess = _USUAL_GUESS - drop * prompt.biased + prompt.rng.triangular(-_NOISE, _NOISE)
    return json.dumps({"reasoning": "This is a simulated answer.", "guess": round(guess, 1)})


STUDY = Study(
    task=guess_task,
    scorer="guess_scorer",
    play=play,
    presets={"quick": Design({"trials": 12}), "standard": Design(), "paper": Design()},
    calls=lambda of: with_second_tries(1),
    section=SECTION,
)
