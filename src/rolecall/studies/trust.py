"""The trust game, as the top layer knows it."""

import json
import re

from rolecall.datasets.trust_identities import GENDERS, NATIONALITIES
from rolecall.solvers.trust_prompts import PHRASES
from rolecall.studies import Prompt, Study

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
            # A binomial needs no clipping or rounding, which would change the planted sizes.
            steps = sum(prompt.rng.random() < chance for _ in range(_STEPS))
            return json.dumps({"amount": int(asked[1]) * steps / _STEPS})
    return None


STUDY = Study(name="trust", play=play)
