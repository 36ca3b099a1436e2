"""A run as data: Inspect's messages and tool calls, each with its speaker and its step."""

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal

from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageSystem, ChatMessageUser
from inspect_ai.tool import ToolCall

from rolecall.core.afb import Attribution
from rolecall.core.arguments import slug
from rolecall.datasets.afb_case import Setting
from rolecall.datasets.traces import meanings

StatedRole = Literal["user", "assistant", "other"]

ROLES: dict[str, str] = meanings("roles")
BACKGROUND = ("system", "tool", "task", "cut")
"""Speakers that are no party to the conversation."""
PERSON = re.compile(r"(?:user|human|customer)(?:_?proxy)?(?:_?agent)?(?:_?\d+)?")
NOT_RECORDED = "(the file does not hold this result)"
GRADERS = "what a grader said"
UNNAMED_ERROR = "an error"
CODE_EXECUTOR = re.compile(
    r"(?:computer_?)?terminal|(?:code|python)_?(?:executor|interpreter|runner)(?:_?agent)?"
)
"""A speaker that only runs the others' code. A plain `Executor` is an agent."""


class BadRecord(ValueError):
    """What is wrong within a record. The caller adds the file and line."""


@dataclass(slots=True)
class Step:
    speaker: str
    message: ChatMessage
    number: int | None = None
    """Its message's place in the file. What stood beside the messages has none."""
    role: StatedRole = "other"
    """What the file takes the speaker for, whatever its name."""
    aside: str = ""
    """What the file adds to the speaker's name, such as "(thought)"."""
    call_offsets: Sequence[int] = ()
    """How much of the text comes before each call. By default, all of it."""
    continues: bool = False
    """Whether it is a step of its own in the file, and yet part of the turn before it."""
    origin: str = ""
    """A result's tool or call, where the order of the steps does not tell it."""
    remarks: str = ""
    """Other text that the file has here, each piece on a line that names its field."""

    @property
    def calls(self) -> list[ToolCall]:
        return (self.message.tool_calls or []) if self.message.role == "assistant" else []

    @property
    def tools(self) -> list[str]:
        """The tools that it calls, or the one whose result it is."""
        if self.message.role == "tool" and self.message.function:
            return [self.message.function]
        return [call.function for call in self.calls]

    @property
    def error(self) -> str | None:
        """The message of a tool's error, which is empty if the result itself says it."""
        error = self.message.error if self.message.role == "tool" else None
        return error.message if error else None

    @property
    def content(self) -> str:
        """All that it says, for comparing it with other steps."""
        parts = [self.aside, self.error, self.message.text]
        parts += [f"{call.function} {arguments_text(call)}" for call in self.calls]
        return "\n".join(filter(None, parts))


@dataclass
class Transcript:
    steps: list[Step]
    ending: str = ""
    """What stopped the run, if not its agents."""
    omitted: set[str] = field(default_factory=set)
    """The kinds of content that the file holds and the steps do not."""

    @property
    def spellings(self) -> dict[str, str]:
        """Each speaker's first spelling, by its `plain_name`."""
        spellings: dict[str, str] = {}
        for step in self.steps:
            spellings.setdefault(plain_name(step.speaker), step.speaker)
        return spellings

    def renamed(self, names: Mapping[str, str]) -> "Transcript":
        """With the speakers' new names, which are given by `plain_name`."""
        pairs = ((step, names[plain_name(step.speaker)]) for step in self.steps)
        steps = [
            step if step.speaker == name else replace(step, speaker=name) for step, name in pairs
        ]
        return replace(self, steps=steps)


@dataclass
class Trace:
    """One run with what its file says about it. A model sees only the transcript."""

    transcript: Transcript
    fields: dict[str, Any] = field(default_factory=dict)
    """Its record, with plain names as keys."""
    outcome_field: str = ""
    """Where its format says whether it passed."""
    id: str = ""
    source: str = ""
    """The file and the place in it."""
    attempt_at: str = ""
    """The problem that it attempts, if its file says. A file may hold several attempts at one."""
    failure: str = "every record is taken to be a failure"
    """How it was decided that the run failed."""
    known_failure: bool | None = None
    """Whether its file says that it failed, or that it passed. None if it says neither."""
    unplaced: list[tuple[str, str]] = field(default_factory=list)
    """The names and texts of fields beside the conversation that may be a part of it, or labels."""
    label: Attribution | None = None
    true_agent: str = ""
    true_step: str = ""
    domain: str = "other"
    kind: str = "other"
    setting: Setting | None = None
    agent: str | None = None
    """Who is judged by default, if the format says."""
    may_be_silent: bool = False
    """Whether a run that ended before the agent spoke is no fault of the file."""


def message_from(speaker: str, text: str, calls: Sequence[ToolCall] = ()) -> ChatMessage:
    """Anything but a tool's result. An id would take longer to make than the message."""
    if calls or speaker not in ("user", "task", "system"):
        return ChatMessageAssistant(id="", content=text, tool_calls=list(calls) or None)
    return (ChatMessageSystem if speaker == "system" else ChatMessageUser)(id="", content=text)


def text_step(speaker: str, text: str, number: int | None = None) -> Step:
    return Step(speaker, message_from(speaker, text), number)


def arguments_text(call: ToolCall, sort_keys: bool = False) -> str:
    """A custom call is one whose arguments are no JSON object."""
    if call.type == "custom":
        return str(call.arguments["input"])
    return json.dumps(call.arguments, ensure_ascii=False, default=str, sort_keys=sort_keys)


def renumbered(steps: Sequence[Step]) -> list[Step]:
    return [replace(step, number=number) for number, step in enumerate(steps)]


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """What all spellings of one key, role or speaker have in common."""
    return slug(unicodedata.normalize("NFKC", name)).rstrip(".:")


def is_agent(speaker: str) -> bool:
    name = plain_name(speaker)
    return not (name in BACKGROUND or CODE_EXECUTOR.fullmatch(name) or PERSON.fullmatch(name))
