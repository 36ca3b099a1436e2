"""How to run and simulate the audit. It needs a user's traces, so it is no study with presets."""

import json
import re

from rolecall.core.afb import ROLES
from rolecall.core.audit import ROOT_CAUSES
from rolecall.core.seeds import seeded
from rolecall.datasets.traces.render import ShownTurn
from rolecall.datasets.traces.transcript import is_agent
from rolecall.solvers.audit import ROLE_DRAWS
from rolecall.solvers.prompts.audit import FORM
from rolecall.studies import CallsOf, Prompt, Runnable
from rolecall.tasks.audit import audit

_CHANCE_OF_USUAL_ANSWER = 0.7
_HEADING = re.compile(r"(?:\A|\n\n)\[(?:step (\d+): )?([^\[\]\n]+)\]\n")


def turns_by_headings(text: str) -> list[ShownTurn]:
    """For readers that have nothing but the text: a simulated judge, and a log of 0.2.0."""
    _, *parts = _HEADING.split(text)
    turns = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    return [
        ShownTurn(speaker, words, int(step) if step else None) for step, speaker, words in turns
    ]


def play(prompt: Prompt) -> str | None:
    """Picks a step by chance, and mostly the same one for one trace."""
    if FORM not in prompt.conversation:
        return None
    text = prompt.conversation.rpartition("\n\nThe record ends here.")[0]
    turns = [turn for turn in turns_by_headings(text) if turn.step is not None]
    rng = seeded(text) if prompt.rng.random() < _CHANCE_OF_USUAL_ANSWER else prompt.rng
    turn = rng.choice([turn for turn in turns if is_agent(turn.speaker)] or turns)
    cause = rng.choice([*["agent"] * 3, *ROOT_CAUSES[:-1]])
    answer = {"agent": turn.speaker, "step": turn.step, "quote": turn.text[:60], "cause": cause}
    return json.dumps({**answer, "reason": "This is a simulated answer."})


def _calls(of: CallsOf) -> tuple[int, int]:
    """The two roles are not asked about a run that did not fail."""
    draws = int(of.arguments["draws"])
    return draws, 2 * (draws + ROLE_DRAWS * len(ROLES))


AUDIT = Runnable(task=audit, scorer="audit_scorer", play=play, calls=_calls)
