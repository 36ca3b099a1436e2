"""One conversation from a run's calls. Each call of a model repeats what came before it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rolecall.datasets.traces.messages import read_messages
from rolecall.datasets.traces.trace import Message

_HEADING = re.compile(r"\A(?:From [^\s:]+: )?(?:Error: )?")
_RELAYED = re.compile(r"\[([^\]\n]+)\] ")


@dataclass(frozen=True)
class ModelCall:
    speaker: str
    given: Sequence[Message]
    made: Sequence[Message]
    briefed_by_an_agent: bool = False


@dataclass(frozen=True)
class ToolCall:
    speaker: str
    name: str
    arguments: Any
    result: Any
    error: str = ""


def conversation(calls: Sequence[ModelCall | ToolCall]) -> list[Message]:
    """Numbered in the order in which things happened."""
    story = _Story()
    for call in calls:
        if isinstance(call, ToolCall):
            story.waiting.append(call)
        else:
            story.add(call)
    story.tell_tools([])
    return [replace(message, _step=step) for step, message in enumerate(story.messages)]


@dataclass
class _Story:
    messages: list[Message] = field(default_factory=list)
    waiting: list[ToolCall] = field(default_factory=list)
    """Tools' calls since the last model's. The next may show their results anyway."""
    told: dict[str, str] = field(default_factory=dict)
    """Who first said each text."""
    made: set[str] = field(default_factory=set)
    """The texts of replies, which may hold the results of a provider's own tools."""
    requests: set[tuple[str, ...]] = field(default_factory=set)
    unanswered: list[str] = field(default_factory=list)
    speakers: set[str] = field(default_factory=set)

    def add(self, call: ModelCall) -> None:
        self.speakers.add(call.speaker)
        keys = tuple(map(_key, call.given))
        replies = [
            n for n, m in enumerate(call.given) if m.role == "assistant" or keys[n] in self.made
        ]
        self.made.update(map(_key, call.made))
        # What follows the last reply is new, even in words that were said before.
        fresh = replies[-1] + 1 if replies and keys not in self.requests else len(keys)
        self.requests.add(keys)
        new = [
            message
            for place, (message, key) in enumerate(zip(call.given, keys, strict=True))
            if (key not in self.told and not self._is_relayed(message))
            or (place >= fresh and self.told.get(key) == message.speaker != "system")
        ]
        if new and self._is_completed_by(new[0]):
            self.messages.pop()
        self.tell_tools(new)
        for message in new:
            briefing = call.briefed_by_an_agent and message.speaker == "user"
            self._tell(
                replace(message, speaker="task", role="other") if briefing else message, call
            )
        for message in call.made:
            self._tell(message, call)

    def tell_tools(self, coming: Sequence[Message]) -> None:
        results = [_key(message) for message in coming if message.role != "assistant"]
        for tool in self.waiting:
            call, result = _as_messages(tool)
            asked_for = tool.name in self.unanswered
            if asked_for:
                self.unanswered.remove(tool.name)
            known = tool.name.startswith("transfer_to_") and _key(result) in self.told
            if known or any(_holds(each, _key(result)) for each in results):
                continue
            for message in [result] if asked_for else [call, result]:
                self._tell(message)
        self.waiting.clear()

    def _tell(self, message: Message, call: ModelCall | None = None) -> None:
        if call and message.speaker == "assistant":
            message = replace(message, speaker=call.speaker)
        if call and message.role == "assistant":
            self.unanswered += message._tools
        self.told.setdefault(_key(message), message.speaker)
        self.messages.append(message)

    def _is_completed_by(self, message: Message) -> bool:
        """A harness may add the stop sequence to a reply before it sends that back."""
        last = self.messages[-1] if self.messages else Message("", "")
        return message.role == last.role == "assistant" and message.text.startswith(last.text)

    def _is_relayed(self, message: Message) -> bool:
        """After a hand-off, Inspect repeats the other agent's turns under its name."""
        name = _RELAYED.match(message.text) if message.role == "assistant" else None
        return name is not None and name[1] in self.speakers


def _as_messages(tool: ToolCall) -> tuple[Message, Message]:
    call = {"name": tool.name or "tool", "arguments": tool.arguments}
    said, result, *_ = read_messages(
        [
            {"role": "assistant", "name": tool.speaker, "tool_calls": [call]},
            {"role": "tool", "name": call["name"], "output": tool.result, "error": tool.error},
        ]
    )
    return said, result


def _key(message: Message) -> str:
    """The same for a text however its JSON was spaced or escaped."""
    return re.sub(r"\\[nt]|\W", "", _HEADING.sub("", message.text)) or message.text


def _holds(shown: str, result: str) -> bool:
    """Whether the model was shown a tool's result: as it is, in more text, or unwrapped."""
    unwrapped = shown in result and len(result) - len(shown) < min(60, len(shown))
    return shown == result or unwrapped or (len(result) > 20 and result in shown)
