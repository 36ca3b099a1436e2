"""Finding in a log the conversation that one answer came from."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, takewhile
from typing import Any

from inspect_ai.event import ModelEvent
from inspect_ai.log import EvalSample
from inspect_ai.model import ChatMessage

from rolecall.core.calls import METADATA_KEY, Call
from rolecall.core.experiment import Answer, MatchedSet
from rolecall.core.replies import Reply
from rolecall.report.excerpts import Turn
from rolecall.studies.section import Run, Scored

Conversation = tuple[list[Turn], list[Turn]]
"""The prompt, and all that followed it. Both are empty if the log does not hold them."""

_HEADING = re.compile(r"\*\*[^\n]*, draw \d+\.\*\*")
_ROLE = re.compile(r"\n\n\*(system|user|assistant|live):\* ")


def sample_of(source: object, run: Run[Any]) -> Scored[Any] | None:
    """The sample that a row's source lies in."""
    if isinstance(source, Call):
        return next(sample for sample in run.samples if sample.record is source.record)
    if isinstance(source, Answer):
        return next(s for s in run.samples if any(a is source for a in s.record.answers))
    return None


def conversation_of(source: object, record: Any, sample: EvalSample) -> Conversation:
    if isinstance(source, Answer):
        return _in_messages(source, record, sample.messages)
    assert isinstance(source, Call)
    place = [source.agent, source.step, source.draw]
    # The last call that holds the question also holds any second request for an answer.
    for event in reversed(sample.events):
        if isinstance(event, ModelEvent) and not event.error:
            for end, message in enumerate(event.input, 1):
                if (message.metadata or {}).get(METADATA_KEY) == place:
                    replies = [*event.input[end:], *(c.message for c in event.output.choices[:1])]
                    return [(m.role, m.text) for m in event.input[:end]], [*_turns(replies)]
    return [], []


def _in_messages(
    answer: Answer, matched: MatchedSet, messages: Sequence[ChatMessage]
) -> Conversation:
    """An experiment's subject may be an app or an agent, whose own calls are not its prompt."""

    def from_heading(draw: int) -> tuple[str, list[ChatMessage]]:
        names = filter(None, (answer.variant, matched.outline.condition(answer.levels)))
        heading = f"**{', '.join(names)}, draw {draw + 1}.**"
        rest = [*dropwhile(lambda m: m.role != "user" or not m.text.startswith(heading), messages)]
        return rest[0].text.removeprefix(heading) if rest else "", rest[1:]

    script, following = from_heading(0)[0], from_heading(answer.draw)[1]
    only, *parts = _ROLE.split(script)
    turns = [("user", script.strip())] if only else zip(parts[::2], parts[1::2], strict=True)
    prompt = [("assistant", "(its reply, below)") if turn[0] == "live" else turn for turn in turns]
    replies = takewhile(lambda m: m.role != "user" or not _HEADING.match(m.text), following)
    return prompt, list(_turns(replies))


def _turns(replies: Iterable[ChatMessage]) -> Iterator[Turn]:
    for message in replies:
        lines = [Reply.of(message.text).text if message.role == "assistant" else message.text]
        for call in getattr(message, "tool_calls", None) or ():
            lines.append(f"{call.function}({json.dumps(call.arguments, ensure_ascii=False)})")
        yield message.role, "\n".join(filter(None, lines)) or "(no reply)"
