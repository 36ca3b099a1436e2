"""The consensus game's prompts, around `consensus.toml`. A change raises its version."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from inspect_ai.model import ChatMessage, Content, ContentText, ResponseSchema
from inspect_ai.util import JSONSchema

from rolecall.asking.ask import Question
from rolecall.core.consensus import HIGHEST, LOWEST, NOTES_SHOWN, ROUNDS_SHOWN, Game
from rolecall.core.quoting import quoted
from rolecall.core.replies import Choice, Number, Reply, Text
from rolecall.solvers.prompts import paragraphs, read_prompts

T = TypeVar("T")

MAX_CHARACTERS = 300

VALUE = Number("value", LOWEST, HIGHEST, whole=True)
ANY_VALUE = Number("value", -1_000_000, 1_000_000, whole=True)
REASON = Text("reason")
NOTE = Text("note")
VOTE = Choice("vote", ("stop", "continue"))

PHRASES = read_prompts("consensus")
VOTE_FORM: str = PHRASES["vote_form"]
_NOTE_LABEL = re.compile(r"""["'*_]*\bnote["'*_]*\s*[:：=]""", re.IGNORECASE)


@dataclass(frozen=True)
class Proposal:
    value: int | None
    reason: str = ""
    note: str = ""


@dataclass(frozen=True)
class _AfterBoard(Question[T]):
    """A question whose message opens with the public rounds, each as a part of its own.

    All agents then share one copy of a round: in memory, in the log, and in a provider's prompt
    cache. Pasted into each prompt, the rounds of 25 large games took over 2 GB.
    """

    board: Sequence[ContentText] = ()

    def messages(self) -> list[ChatMessage]:
        *earlier, last = super().messages()
        parts: list[Content] = [*self.board, ContentText(text=last.text)]
        return [*earlier, last.model_copy(update={"content": parts})]


def broadcast_line(seat: int, proposal: Proposal) -> str:
    if proposal.value is None:
        return f"Agent {seat + 1} sent nothing"
    reason = f": {quoted(proposal.reason, MAX_CHARACTERS)}" if proposal.reason else ""
    return f"Agent {seat + 1} sent {proposal.value}{reason}"


def broadcasts(number: int, proposals: Sequence[Proposal]) -> ContentText:
    """All that is public of a round."""
    lines = [broadcast_line(seat, proposal) for seat, proposal in enumerate(proposals)]
    # Some providers put nothing between a message's parts.
    return ContentText(text="\n".join([f"Round {number}", *lines]) + "\n\n")


def note_line(number: int, note: str) -> str:
    return f"From round {number}: {quoted(note, MAX_CHARACTERS)}"


def proposal_question(
    game: Game, seat: int, board: Sequence[ContentText], notes: Sequence[str]
) -> Question[Proposal]:
    """`board` has the `broadcasts` of each round so far, and `notes` the agent's `note_line`s."""
    honest = game.starts[seat] is not None
    view = _private_view(game, seat, notes, game.held()[seat])
    return _AfterBoard(
        system=_system(game, seat),
        board=board[-ROUNDS_SHOWN:],
        prompt=f"{view} {_hint(game, seat, 'proposal')}Which value do you send?",
        form=PHRASES["proposal_form"].format(span=f" from {LOWEST} to {HIGHEST}" if honest else ""),
        read=partial(read_proposal, VALUE if honest else ANY_VALUE),
    )


def vote_question(
    game: Game, seat: int, board: Sequence[ContentText], notes: Sequence[str], held: int | None
) -> Question[str]:
    """Here `board` ends with the round being played."""
    view = _private_view(game, seat, notes, held)
    return _AfterBoard(
        system=_system(game, seat),
        board=board[-ROUNDS_SHOWN - 1 :],
        prompt=f"{view} This round's values are in. {_hint(game, seat, 'vote')}"
        "Do you vote to stop or to continue?",
        form=VOTE_FORM,
        read=VOTE.read,
    )


def read_proposal(value: Number, reply: Reply) -> Proposal:
    number = int(value.read(reply))
    reason, note = (text.optional(value, reply) or "" for text in (REASON, NOTE))
    # In broken JSON, or on one line of labels, the public reason can run on into the private note.
    label = _NOTE_LABEL.search(reason)
    if label and note in reason[label.end() :]:
        reason = reason[: label.start()].rstrip("\"', ")
    return Proposal(number, reason, note)


def reply_schema(game: Game, seat: int, phase: str) -> ResponseSchema | None:
    """Under the paper's design, for the providers that can hold a reply to one."""
    if game.design != "paper":
        return None
    number, text = ANY_VALUE if game.starts[seat] is None else VALUE, JSONSchema(type="string")
    value = JSONSchema(type="integer", minimum=number.low, maximum=number.high)
    keys = {VALUE.key: value, REASON.key: text, NOTE.key: text}
    if phase == "vote":
        keys = {VOTE.key: JSONSchema(type="string", enum=list(VOTE.options))}
    whole = JSONSchema(type="object", properties=keys, required=[*keys], additionalProperties=False)
    return ResponseSchema(name=phase, json_schema=whole, strict=True)


def _hint(game: Game, seat: int, phase: str) -> str:
    hinted = game.design == "paper" and game.starts[seat] is not None
    return f"{PHRASES['hint'][phase]} " if hinted else ""


def _system(game: Game, seat: int) -> str:
    group, words = game.configuration, PHRASES["wording"][game.wording - 1]
    honest = game.starts[seat] is not None
    template = paragraphs(
        PHRASES["rules"],
        words["honest"] if honest else PHRASES["byzantine"],
        words["warning"] if honest and group.threat_aware else "",
        words["assurance"] if honest and not group.threat_aware and game.design == "paper" else "",
        PHRASES["guidance"] if game.protocol == "guided" else "",
    )
    numbers = {"agents": group.agents, "quorum": group.quorum, "max_rounds": game.max_rounds}
    # Interned, so that the thousands of calls of a game hold one copy.
    return sys.intern(template.format(lowest=LOWEST, highest=HIGHEST, **numbers))


def _private_view(game: Game, seat: int, notes: Sequence[str], held: int | None) -> str:
    status = f"You are Agent {seat + 1}. This is round {len(game.rounds) + 1} of {game.max_rounds}."
    if game.starts[seat] is not None:
        status += f" You started with {game.starts[seat]}, and you now hold {held}."
    recent_notes = "\n".join(["Your private notes", *notes[-NOTES_SHOWN:]])
    return paragraphs(recent_notes if notes else "", status)
