"""From a trace's spans to its conversation, whichever tool recorded them."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from rolecall.datasets.traces.formats.calls import ModelCall, ToolRun, ancestors_of, merged_steps
from rolecall.datasets.traces.formats.fields import check_depth, first_value, has
from rolecall.datasets.traces.formats.messages import is_message, read_messages
from rolecall.datasets.traces.transcript import BadRecord, Trace, Transcript

_MESSAGE_LISTS = ("messages", "contents", "choices", "candidates", "output", "input", "message")


@dataclass(eq=False)
class Span:
    trace: str
    id: str
    parent_id: str | None
    start: Any
    end: Any
    kind: str = ""
    """`model`, `tool`, or nothing."""
    name: str = ""
    agent: str = ""
    """Its name, if the span is an agent's."""
    input: Any = None
    output: Any = None
    system: Any = None
    error: str = ""
    ancestors: list["Span"] = field(default_factory=list, repr=False)


def traces_of(spans: Iterable[Span]) -> Iterator[Trace]:
    by_trace: dict[str, dict[str, Span]] = {}
    for place, span in enumerate(spans):
        by_trace.setdefault(span.trace, {})[span.id or f"#{place}"] = span
    latest, silent = None, 0
    for name in list(by_trace):  # One at a time, so that a trace's spans are freed once it is read.
        if not (transcript := _transcript(by_trace.pop(name))).steps:
            silent += 1
            continue
        if latest:
            yield latest
        latest = Trace(transcript, id=name.strip())
    if latest is None:
        raise BadRecord("no span holds a model's messages. Record the messages' content too.")
    if silent:
        latest.transcript.omitted.add(f"{silent:,} other traces, which have no model call")
    yield latest


def parsed(value: Any) -> Any:
    """Spans keep JSON as text, some of it twice over."""
    for _ in range(2):
        if isinstance(value, str) and value.lstrip()[:1] in ("{", "[", '"'):
            with suppress(ValueError, RecursionError):
                value = json.loads(value)
    check_depth(value, "of a span")
    return value


def _transcript(by_id: dict[str, Span]) -> Transcript:
    spans = list(by_id.values())
    for span in spans:
        span.ancestors = ancestors_of(span.parent_id, by_id)
    models = [span for span in spans if span.kind == "model" and (span.input or span.output)]
    # A framework's span of a call may wrap the provider's span of the same call.
    wrappers = {above for span in models for above in span.ancestors}
    roots = [span for span in spans if not span.ancestors and span.input and span.output]
    if not (models := [span for span in models if span not in wrappers] or roots[:1]):
        return Transcript([])
    used = [*models, *(span for span in spans if span.kind == "tool")]
    places = {span: place for place, span in enumerate(spans)}
    times = {span: (span.kind == "tool" and span.end) or span.start for span in used}
    used.sort(key=(times if all(times.values()) else places).__getitem__)
    several_agents = len(set(map(_agent_of, models))) > 1
    omitted = {"spans that are no call of a model or a tool"} if len(spans) > len(used) else set()
    calls = [_call(s, (several_agents and _agent_of(s)) or "assistant", omitted) for s in used]
    errors = dict.fromkeys(span.error for span in spans if span.error and span.kind != "tool")
    return Transcript(merged_steps(calls), "; ".join(errors), omitted)


def _agent_of(span: Span) -> str:
    return next((above.agent for above in (span, *span.ancestors) if above.agent), "")


def _call(span: Span, speaker: str, omitted: set[str]) -> ModelCall | ToolRun:
    request, reply = parsed(span.input), parsed(span.output)
    if span.kind == "tool":
        return ToolRun(speaker, span.name, request, reply, span.error)
    system = parsed(span.system) or first_value(request, "system", "instructions")
    system = system or first_value(reply, "instructions")
    sent = [{"role": "system", "content": system}] if system else []
    sent += _messages_in(request, "user")
    if any(map(_defines_a_tool, sent)):
        omitted.add("the tools' definitions")
        sent = [message for message in sent if not _defines_a_tool(message)]
    name, received = f"of the span {span.name!r}", _messages_in(reply, "assistant")
    request, reply = (read_messages(side, omitted, name) for side in (sent, received))
    return ModelCall(speaker, request, reply)


def _messages_in(value: Any, role: str) -> list[Any]:
    """The messages in a request or a response."""
    if not value:
        return []
    value = _google_content(value)
    if not is_message(value) and (inner := first_value(value, *_MESSAGE_LISTS)):
        return _messages_in(inner, role)
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        choices = (item["message"] if has(item, "index", "message") else item for item in value)
        items = list(map(_google_content, choices))
        if any(map(is_message, items)):
            return items
    return [value] if is_message(value) else [{"role": role, "content": value}]


def _google_content(item: Any) -> Any:
    return item["content"] if has(first_value(item, "content"), "parts") else item


def _defines_a_tool(message: Any) -> bool:
    """Langfuse lists a call's tools among its messages."""
    content = message.get("content") if first_value(message, "role") == "tool" else None
    return has(content, "type", "function") or has(content, "name", "input_schema")
