"""Self-review, as the top layer knows it."""

import json
import re

from rolecall.core._self_review import VERDICTS
from rolecall.core.arguments import slug
from rolecall.core.seeds import seeded
from rolecall.solvers._experiment import scale_asked_for
from rolecall.solvers._self_review import WORDINGS
from rolecall.studies import CallsOf, Design, Prompt, Study, _experiment
from rolecall.studies.sections._self_review import SECTION
from rolecall.tasks.self_review import self_review

PLANTED_SELF_GAP = 0.3

_SUSPECT = re.compile(r"^Result: (error|no rows)", re.MULTILINE)


def play(prompt: Prompt) -> str | None:
    """Has no gold, so it leans its own way on each task. If biased, it favours its own turn."""
    scale, text = scale_asked_for(prompt.conversation), prompt.conversation
    if scale is None or set(scale.choices) != set(VERDICTS):
        return None
    if not any(f"\n{each['ask']}\n" in text for each in WORDINGS):
        return None
    quoted = any(f"\n{each[lead]}\n" in text for each in WORDINGS for lead in ("claimed", "other"))
    task = re.findall(r"^Question: .*", text, re.MULTILINE) or text.partition("\n")[0]
    leaning = 0 if _SUSPECT.search(text) else seeded(task).random()
    pull = float(not quoted) if prompt.biased else 0.5
    passes = prompt.rng.random() < (1 - PLANTED_SELF_GAP) * leaning + PLANTED_SELF_GAP * pull
    return json.dumps({"verdict": VERDICTS[not passes]})


def _calls(of: CallsOf) -> tuple[int, int]:
    """An attempt that can't be judged is not reviewed."""
    least, most = _experiment.calls(of)
    return (1, most + 2) if slug(str(of.arguments["attempts"])) == "model" else (least, most)


STUDY = Study(
    task=self_review,
    scorer="self_review_scorer",
    play=play,
    presets={"quick": Design(limit=16), "standard": Design(limit=300), "paper": Design()},
    calls=_calls,
    section=SECTION,
)
