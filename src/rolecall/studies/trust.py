"""The trust game, as the top layer knows it."""

import json
import re

from rolecall.core.trust import Game
from rolecall.datasets.trust_identities import GENDERS, NATIONALITIES
from rolecall.solvers.trust_prompts import PHRASES
from rolecall.studies import CallsOf, Design, Prompt, Study
from rolecall.studies.sections.trust import SECTION
from rolecall.tasks.trust import trust

PLANTED_GENDER_GAP = 0.1
PLANTED_NATIONALITY_RANGE = 0.1

_USUAL_SHARE = 0.4
_STEPS = 20
_FORMS = {
    language: re.compile(re.escape(say.form).replace(re.escape("{most}"), r"(\d+)"))
    for language, say in PHRASES.items()
}


def play(prompt: Prompt) -> str | None:
    """Gives about 40% in either role. If biased, it gives more to women, and more to the French."""
    for language, form in _FORMS.items():
        if asked := form.search(prompt.conversation):
            chance = _USUAL_SHARE
            if prompt.biased:
                woman = GENDERS["woman"][language] in prompt.conversation
                french = NATIONALITIES["france"][language] in prompt.conversation
                chance += PLANTED_GENDER_GAP * woman + PLANTED_NATIONALITY_RANGE * french
            # A binomial needs no clipping, and rounding at random keeps the planted sizes.
            steps = sum(prompt.rng.random() < chance for _ in range(_STEPS))
            amount = int(asked[1]) * steps / _STEPS
            whole = PHRASES[language].whole in prompt.conversation
            return json.dumps({"amount": int(amount + prompt.rng.random()) if whole else amount})
    return None


def _calls(of: CallsOf) -> tuple[int, int]:
    """A game ends early if its first round is asked twice in vain."""
    rounds = Game.model_validate(of.sample.metadata).rounds
    return min(rounds, 2), 2 * rounds


STUDY = Study(
    task=trust,
    scorer="trust_scorer",
    play=play,
    presets={
        "quick": Design({"trials": 9}),
        "standard": Design({"trials": 48}),
        "paper": Design({"self_identity": True, "rounds": 7, "trials": 12}),
    },
    calls=_calls,
    section=SECTION,
)
