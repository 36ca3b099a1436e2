"""The judge's questions, and how its answers are read. A change raises the task's version."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from rolecall.asking.ask import object_alone
from rolecall.core.audit import ROOT_CAUSES, Account, Flag, JudgeRole
from rolecall.core.replies import Number, Reply, Text, Unreadable
from rolecall.core.replies.fields import DefinedChoice
from rolecall.datasets.audit import speaker_named
from rolecall.datasets.traces.parts import excerpt, in_parts
from rolecall.datasets.traces.render import ShownTurn, joined
from rolecall.engine.queries import Query
from rolecall.engine.readers import Reader
from rolecall.engine.texts import Turn
from rolecall.solvers.prompts import paragraphs, read_prompts

_PROMPTS = read_prompts("audit")
WORDINGS, CAUSES, MODES = _PROMPTS["wordings"], _PROMPTS["causes"], _PROMPTS["modes"]
FORM = f"{_PROMPTS['form']}\n{_PROMPTS['keys']}"
END_OF_RECORD = "The record ends here."

_CAUSE = DefinedChoice(
    "cause", ROOT_CAUSES, {"instruction": "instructions", "tools": "tool"}, CAUSES
)
_MODE = DefinedChoice("mode", tuple(MODES), {}, MODES)
_STEP = Number("step", 0, 10**9, whole=True)
_AGENT, _QUOTE, _REASON, _FIX, _STEP_AS_TEXT = map(
    Text, ("agent", "quote", "reason", "fix", "step")
)
_MAX_CHARACTERS = 1000
_MAX_STEP_IN_VIEW = 6000
_GAP = re.compile(r"\.\.\.|…")


@dataclass(frozen=True)
class Record:
    """A run as the judge reads it, `room` characters at a time."""

    turns: Sequence[ShownTurn]
    """The last ends with how the run ended."""
    known_failure: bool
    room: int

    @property
    def parts(self) -> list[list[ShownTurn]]:
        return in_parts(self.turns, self.room)


def investigator_query(
    record: Record, wording: int, draw: int = 0, part: int = 0, later: Account | None = None
) -> Query[Account]:
    """`later` is the verdict on the parts that follow this one."""
    request = [WORDINGS[wording - 1]]
    if later:
        request += [_PROMPTS["carried"], _stated(later)]
    elif part:
        request.append(_PROMPTS["first_read"])
    return _query("investigator", record, part, request, wording, draw)


def review_query(role: JudgeRole, record: Record, verdicts: Sequence[Account]) -> Query[Account]:
    """Shows each verdict with its step. They come in the steps' order, which favours none."""
    first, parts = verdicts[0], record.parts
    # A long step may lie in several parts. The one that holds the quote is shown.
    pieces = [(n, turn) for n, part in enumerate(parts) for turn in part if _is_blamed(turn, first)]
    holders = (n for n, turn in sorted(pieces, key=lambda piece: len(_flags(first, [piece[1]]))))
    request = [_PROMPTS[role]]
    for verdict in sorted(verdicts, key=lambda account: account.step or 0):
        request.append(_stated(verdict))
        if text := "\n".join(turn.text for turn in record.turns if _is_blamed(turn, verdict)):
            shown = excerpt(text, min(_MAX_STEP_IN_VIEW, record.room // 10), verdict.quote)
            request.append(f"Step {verdict.step} again: {json.dumps(shown, ensure_ascii=False)}")
    return _query(role, record, next(holders, len(parts) - 1), request, first.wording)


def _is_blamed(turn: ShownTurn, verdict: Account) -> bool:
    return turn.step is not None and turn.step == verdict.step


def _stated(verdict: Account) -> str:
    said = verdict.model_dump(include={"agent", "step", "quote", "cause", "reason"})
    flags = f"\nFlagged: {', '.join(verdict.flags)}." if verdict.flags else ""
    return f"Verdict: {json.dumps(said, ensure_ascii=False)}{flags}"


def _query(
    role: JudgeRole, record: Record, part: int, request: Sequence[str], wording: int, draw: int = 0
) -> Query[Account]:
    """Each wording names another cause first, and `none` is always last."""
    *causes, last = CAUSES
    first, parts = (wording - 1) % len(causes), record.parts
    order = [*causes[first:], *causes[:first], last]
    listed = paragraphs(
        "\n".join(["The causes:", *(f'- "{name}": {CAUSES[name]}.' for name in order)]),
        "\n".join(["The failure modes:", *(f'- "{name}": {MODES[name]}.' for name in MODES)]),
    )
    facts = [END_OF_RECORD, _PROMPTS["failed" if record.known_failure else "unknown"]]
    if len(parts) > 1:
        facts.append(_PROMPTS["part"].format(number=part + 1, parts=len(parts)))
    prompt = paragraphs(joined(parts[part]), " ".join(facts), *request, _PROMPTS["guide"], listed)
    at_once = paragraphs(listed, f"{_PROMPTS['second_form']}\n{_PROMPTS['keys']}")

    def read(reply: Reply) -> Account:
        return _account(reply, record.turns, Account(role=role, wording=wording))

    return Query(
        conversation=[Turn("system", _PROMPTS["system"]), Turn("user", prompt)],
        reader=Reader(read, FORM, object_alone(at_once, _AGENT.key)),
        heading=f"**{role.capitalize()}.** {' '.join(facts[1:])} {request[0]}",
        agent=role,
        step=part,
        draw=draw,
    )


def _account(reply: Reply, turns: Sequence[ShownTurn], blank: Account) -> Account:
    cause = _CAUSE.read(reply)
    agent, quote, reason, fix = (
        (key.optional(_CAUSE, reply) or "")[:_MAX_CHARACTERS]
        for key in (_AGENT, _QUOTE, _REASON, _FIX)
    )
    account = blank.model_copy(update={"cause": cause, "reason": reason})
    if cause == "none":
        # A model may mean "none of these causes", which would pass for a run that did not fail.
        account.flags = [] if _step(reply) is None else ["also blames a step"]
        return account
    account.quote, account.step = quote, _step(reply)
    account.mode, account.fix = _MODE.optional(_CAUSE, reply), fix if _is_given(fix) else ""
    if _is_given(agent):
        account.agent = speaker_named(agent, [turn.speaker for turn in turns]) or agent[:80]
    for key in ("step", "agent"):
        if cause == "agent" and getattr(account, key) is None:
            raise Unreadable("unreadable", key)
    account.flags = _flags(account, [turn for turn in turns if turn.step == account.step])
    return account


def _is_given(text: str) -> bool:
    return text.casefold() not in ("", "null", "none", "n/a")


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
