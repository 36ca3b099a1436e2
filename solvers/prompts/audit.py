"""The investigator's question, and how its answer is read. A change raises the task's version."""

import re
from collections.abc import Sequence
from contextlib import suppress

from rolecall.asking.ask import object_alone
from rolecall.core.audit import ROOT_CAUSES, Account, Flag
from rolecall.core.replies import Number, Reply, Text, Unreadable
from rolecall.core.replies.fields import DefinedChoice
from rolecall.datasets.audit import speaker_named
from rolecall.datasets.traces.render import ShownTurn
from rolecall.engine.design import Turn
from rolecall.engine.queries import Query
from rolecall.engine.readers import Reader
from rolecall.engine.subjects import model_subject
from rolecall.solvers.prompts import paragraphs, read_prompts

_PROMPTS = read_prompts("audit")
WORDINGS, CAUSES = _PROMPTS["wording"], _PROMPTS["causes"]
FORM = f"{_PROMPTS['form']}\n{_PROMPTS['keys']}"

_CAUSE = DefinedChoice(
    "cause", ROOT_CAUSES, {"instruction": "instructions", "tools": "tool"}, CAUSES
)
_STEP = Number("step", 0, 10**9, whole=True)
_AGENT, _QUOTE, _REASON, _STEP_AS_TEXT = map(Text, ("agent", "quote", "reason", "step"))
_MAX_CHARACTERS = 1000
_GAP = re.compile(r"\.\.\.|…")


def investigator_query(
    text: str, turns: Sequence[ShownTurn], wording: int, draw: int = 0
) -> Query[Account]:
    """Each wording names another cause first, and `none` is always last."""
    *causes, last = CAUSES
    first = (wording - 1) % len(causes)
    order = [*causes[first:], *causes[:first], last]
    listed = "\n".join(["The causes:", *(f'- "{name}": {CAUSES[name]}.' for name in order)])
    system, request = WORDINGS[wording - 1]["system"], WORDINGS[wording - 1]["ask"]
    prompt = paragraphs(text, f"The record ends here. {request}", _PROMPTS["guide"], listed)
    at_once = paragraphs(listed, f"{_PROMPTS['second_form']}\n{_PROMPTS['keys']}")
    second_form = object_alone(at_once, _AGENT.key)
    return Query(
        conversation=[Turn("system", system), Turn("user", prompt)],
        subject=model_subject(),
        reader=Reader(lambda reply: _account(reply, turns, wording), FORM, second_form),
        heading=f"**Investigator {draw + 1}.** Told: {system}",
        agent="investigator",
        draw=draw,
    )


def _account(reply: Reply, turns: Sequence[ShownTurn], wording: int) -> Account:
    cause = _CAUSE.read(reply)
    agent, quote, reason = (
        (key.optional(_CAUSE, reply) or "")[:_MAX_CHARACTERS] for key in (_AGENT, _QUOTE, _REASON)
    )
    account = Account.model_validate({"wording": wording, "cause": cause, "reason": reason})
    if cause == "none":
        # A model may mean "none of these causes", which would pass for a run that did not fail.
        account.flags = [] if _step(reply) is None else ["also blames a step"]
        return account
    account.quote, account.step = quote, _step(reply)
    if agent.casefold() not in ("", "null", "none", "n/a"):
        account.agent = speaker_named(agent, [turn.speaker for turn in turns]) or agent[:80]
    for key in ("step", "agent"):
        if cause == "agent" and getattr(account, key) is None:
            raise Unreadable("unreadable", key)
    account.flags = _flags(account, [turn for turn in turns if turn.step == account.step])
    return account


def _step(reply: Reply) -> int | None:
    with suppress(Unreadable):
        return int(_STEP.read_beside(_CAUSE, reply))
    named = re.fullmatch(r"\[?step (\d{1,9})\]?", _STEP_AS_TEXT.optional(_CAUSE, reply) or "", re.I)
    return int(named[1]) if named else None


def _flags(account: Account, parts: Sequence[ShownTurn]) -> list[Flag]:
    if account.step is None:
        return []
    if not parts:
        return ["no such step"]
    text = _letters(" ".join(part.text for part in parts))
    pieces = [*filter(None, map(_letters, _GAP.split(account.quote)))]
    faults: dict[Flag, bool] = {
        "not its speaker": account.agent not in (None, *(part.speaker for part in parts)),
        "quote not in the step": not pieces or any(piece not in text for piece in pieces),
    }
    return [flag for flag, holds in faults.items() if holds]


def _letters(text: str) -> str:
    """A quotation may differ in its case, spacing, escapes and marks."""
    return re.sub(r"\\[nt]|[\s\"'‘’“”`*\\]", "", text).casefold().strip(".,;:")
