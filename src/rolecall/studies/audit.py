"""How to run and simulate the audit. It needs a user's traces, so it is no study with presets."""

import json
import re

from rolecall.core.afb import ROLES
from rolecall.core.arguments import flag
from rolecall.core.audit import ROOT_CAUSES
from rolecall.core.seeds import seeded
from rolecall.datasets.traces.render import ShownTurn
from rolecall.datasets.traces.transcript import is_agent
from rolecall.solvers.audit import ROLE_DRAWS, record_of
from rolecall.solvers.prompts.audit import END_OF_RECORD, FORM, MODES
from rolecall.studies import CallsOf, Prompt, Runnable
from rolecall.tasks.audit import audit

_CHANCE_OF_USUAL_ANSWER = 0.97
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
    text = prompt.conversation.rpartition(f"\n\n{END_OF_RECORD}")[0]
    shown = turns_by_headings(text)
    turns = [turn for turn in shown if turn.step is not None] or shown
    rng = seeded(text) if prompt.rng.random() < _CHANCE_OF_USUAL_ANSWER else prompt.rng
    turn = rng.choice([turn for turn in turns if is_agent(turn.speaker)] or turns)
    cause = rng.choice([*["agent"] * 3, *ROOT_CAUSES[:-1]])
    answer = {"agent": turn.speaker, "step": turn.step, "quote": turn.text[:60], "cause": cause}
    words = {"reason": "This is a simulated answer.", "fix": "Prompt: this is a simulated fix."}
    return json.dumps(answer | words | {"mode": rng.choice(list(MODES))})


def _calls(of: CallsOf) -> tuple[int, int]:
    """At most, the check disagrees, an arbiter decides, and every question is asked twice."""
    sample, arguments = of.sample, of.arguments
    length = arguments["max_characters"] and int(arguments["max_characters"])
    record = record_of(str(sample.input), sample.metadata or {}, None, length)
    readings = int(arguments["draws"]) * len(record.parts)
    roles = ROLE_DRAWS * len(ROLES) if flag("both_roles", arguments["both_roles"]) else 0
    return readings + 1, 2 * (readings + 2 + roles)


AUDIT = Runnable(task=audit, scorer="audit_scorer", play=play, calls=_calls)
