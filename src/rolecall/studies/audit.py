"""The audit, as the top layer knows it. It needs a user's traces, so no preset runs it."""

import json

from rolecall.core.afb import ROLES
from rolecall.core.audit import ROOT_CAUSES
from rolecall.core.seeds import seeded
from rolecall.datasets.audit import steps_of
from rolecall.datasets.traces.roles import is_agent
from rolecall.solvers.audit import SEAT_DRAWS
from rolecall.solvers.prompts.audit import FORM
from rolecall.studies import CallsOf, Prompt, Runnable
from rolecall.tasks.audit import audit

_STEADY = 0.7


def play(prompt: Prompt) -> str | None:
    """Can't read. It picks a step by chance, and mostly the same one for one trace."""
    if FORM not in prompt.conversation:
        return None
    text = prompt.conversation.rpartition("\n\nThe record ends here.")[0]
    steps = [step for step in steps_of(text) if step._step is not None]
    rng = seeded(text) if prompt.rng.random() < _STEADY else prompt.rng
    step = rng.choice([step for step in steps if is_agent(step.speaker)] or steps)
    cause = rng.choice([*["agent"] * 3, *ROOT_CAUSES[:-1]])
    found = {"agent": step.speaker, "step": step._step, "quote": step.text[:60], "cause": cause}
    return json.dumps({**found, "reason": "This is a simulated answer."})


def _calls(of: CallsOf) -> tuple[int, int]:
    """A run that did not fail has no seat to ask."""
    draws = int(of.arguments["draws"])
    return draws, 2 * (draws + SEAT_DRAWS * len(ROLES))


AUDIT = Runnable(task=audit, scorer="audit_scorer", play=play, calls=_calls)
