"""All that happened in a sample of an Inspect log, which may be more than its last messages."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from inspect_ai.event import Event, ModelEvent, SpanBeginEvent, StepEvent, ToolEvent
from inspect_ai.log import EvalSample
from inspect_ai.model import ChatMessage

from rolecall.datasets.traces.calls import ModelCall, ToolCall, _as_messages, conversation
from rolecall.datasets.traces.messages import read_messages
from rolecall.datasets.traces.trace import Message

_FIELDS = {"role", "content", "tool_calls", "tool_call_id", "function", "error"}
_GRADING = ("scorer", "scorers")
_HAND_OFF = "transfer_to_"
_CUT_SHORT = {
    "max_tokens": "the last reply was cut off by the cap on its tokens",
    "model_length": "the conversation outgrew the model's context",
    "content_filter": "the provider's content filter blocked the last reply",
}


def items_of(messages: Sequence[ChatMessage]) -> list[dict[str, Any]]:
    return [message.model_dump(mode="json", include=_FIELDS) for message in messages]


def ending_of(sample: EvalSample) -> str:
    limit, output = sample.limit, sample.output
    reasons = (
        limit and f"it reached its {limit.type} limit of {limit.limit:,.15g}",
        output.choices and _CUT_SHORT.get(output.stop_reason),
        sample.error and f"it crashed with {sample.error.message}",
    )
    return "; ".join(reason for reason in reasons if reason)


def in_full(sample: EvalSample, last: list[Message], unshown: set[str]) -> list[Message]:
    """`last` are the messages that it ended with. If they are all, they keep their numbers."""
    calls = list(_calls(sample.events, unshown))
    if any(isinstance(call, ModelCall) for call, _ in calls):
        whole = conversation([*(call for call, _ in calls), ModelCall("assistant", last, [])])
        if len(whole) > len(last) or {m.speaker for m in whole} - {m.speaker for m in last}:
            return whole
        return _with_hand_offs(last)
    known = {
        call.id for m in sample.messages if m.role == "assistant" for call in m.tool_calls or []
    }
    missing = [c for c, name in calls if isinstance(c, ToolCall) and name not in known]
    return _with_tools(_with_hand_offs(last), missing)


def _calls(
    events: Sequence[Event], unshown: set[str]
) -> Iterator[tuple[ModelCall | ToolCall, str]]:
    """With each tool call's id. A tool's comes when it ends, after any agent that it ran."""
    spans = {each.id: each for each in events if isinstance(each, SpanBeginEvent)}
    main: str | None = None
    timed: list[tuple[Any, ModelCall | ToolCall, str]] = []
    for event in events:
        if isinstance(event, StepEvent) and event.type in _GRADING:
            break
        if not isinstance(event, ModelEvent | ToolEvent):
            continue
        above = list(_above(event, spans))
        if any(span.type in _GRADING for span in above):  # A grader has seen the target.
            continue
        agent = next((span.name for span in above if span.type == "agent"), "")
        inside = next((s.type for s in above if s.type in ("agent", "tool")), None)
        if isinstance(event, ModelEvent) and (inside == "tool" or (event.role and not agent)):
            unshown.add("model calls inside a tool or by a model role")
            continue
        main = agent if main is None and isinstance(event, ModelEvent) else main
        speaker = agent if agent and agent != main else "assistant"
        if isinstance(event, ToolEvent):
            result = event.model_dump(mode="json", include={"result"})["result"]
            error = event.error.message if event.error else ""
            tool = ToolCall(speaker, event.function, event.arguments, result, error)
            timed.append((event.completed or event.timestamp, tool, event.id))
        else:
            made = [] if event.error else [choice.message for choice in event.output.choices[:1]]
            given, said = (
                read_messages(items_of(each), _unshown=unshown) for each in (event.input, made)
            )
            timed.append(
                (event.timestamp, ModelCall(speaker, given, said, speaker != "assistant"), "")
            )
    return ((call, name) for _, call, name in sorted(timed, key=lambda each: each[0]))


def _above(event: Event, spans: dict[str, SpanBeginEvent]) -> Iterator[SpanBeginEvent]:
    name = event.span_id
    for _ in spans:
        if name not in spans:
            return
        yield spans[name]
        name = spans[name].parent_id


def _with_hand_offs(messages: list[Message]) -> list[Message]:
    """Inspect relays another agent's turns as the assistant's, and its tools' as the user's."""
    agents: set[str] = set()
    named, handed_over = [], False
    for message in messages:
        agents |= {t.removeprefix(_HAND_OFF) for t in message._tools if t.startswith(_HAND_OFF)}
        if message.role == "assistant":
            name = next((each for each in agents if message.text.startswith(f"[{each}] ")), None)
            handed_over = name is not None
            if name:
                message = replace(message, speaker=name, text=message.text[len(name) + 3 :])
        elif handed_over and message.role == "user":
            message = replace(message, speaker="tool", role="other")
        named.append(message)
    return named


def _with_tools(messages: list[Message], tools: Sequence[ToolCall]) -> list[Message]:
    """Each goes before the result of the agent that called it, or else before the last message."""
    if not tools:
        return messages
    for tool in tools:
        results = (
            n for n, m in enumerate(messages) if m.speaker == "tool" and tool.speaker in m._tools
        )
        place = next(results, max(1, len(messages) - 1))
        messages = [*messages[:place], *_as_messages(tool), *messages[place:]]
    return [replace(message, _step=step) for step, message in enumerate(messages)]
