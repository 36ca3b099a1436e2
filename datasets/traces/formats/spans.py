"""From a trace's spans to its conversation, whichever tool recorded them."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from rolecall.datasets.traces.calls import ModelCall, ToolCall, conversation
from rolecall.datasets.traces.formats.record import Adapted, has
from rolecall.datasets.traces.messages import is_message, read_messages
from rolecall.datasets.traces.parts import check_depth
from rolecall.datasets.traces.trace import BadRecord, Message

_DEEPEST = 200


@dataclass
class Span:
    trace: str
    id: str
    parent: str | None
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


def traces_of(spans: Iterable[Span]) -> Iterator[Adapted]:
    traces: dict[str, dict[str, Span]] = {}
    for place, span in enumerate(spans):
        traces.setdefault(span.trace, {})[span.id or f"#{place}"] = span
    told: list[Adapted] = []
    silent = 0
    for name in list(traces):  # One at a time, so that a trace's spans are freed once it is read.
        if (found := _trace(name, traces.pop(name))).messages:
            yield from told
            told = [found]
        else:
            silent += 1
    if not told:
        raise BadRecord("no span holds a model's messages. Record the messages' content too.")
    told[0].unshown += [f"{silent:,} other traces, which have no model call"] * bool(silent)
    yield from told


def parsed(value: Any) -> Any:
    """Spans keep JSON as text, some of it twice over."""
    for _ in range(2):
        if isinstance(value, str) and value.lstrip()[:1] in ("{", "[", '"'):
            with suppress(ValueError, RecursionError):
                value = json.loads(value)
    check_depth(value, "of a span")
    return value


def _trace(name: str, by_id: dict[str, Span]) -> Adapted:
    spans = list(by_id.values())
    for span in spans:
        above = span
        while above.parent in by_id and len(span.ancestors) < _DEEPEST:
            span.ancestors.append(above := by_id[above.parent])
    models = [each for each in spans if each.kind == "model" and (each.input or each.output)]
    # A framework's span of a call may wrap the provider's span of the same call.
    wrappers = {id(above) for each in models for above in each.ancestors}
    models = [each for each in models if id(each) not in wrappers]
    models = models or [s for s in spans if not s.ancestors and s.input and s.output][:1]
    tools = [each for each in spans if each.kind == "tool"]
    agents = {
        id(s): next((a.agent for a in (s, *s.ancestors) if a.agent), "") for s in (*models, *tools)
    }
    several = len({agents[id(each)] for each in models}) > 1
    unshown: set[str] = set()
    timed: list[tuple[Any, ModelCall | ToolCall]] = []
    for span in (*models, *tools):
        speaker = (several and agents[id(span)]) or "assistant"
        if span.kind == "tool":
            call = ToolCall(speaker, span.name, parsed(span.input), parsed(span.output), span.error)
            timed.append((span.end or span.start, call))
        else:
            timed.append((span.start, _model_call(span, speaker, unshown)))
    if all(time for time, _ in timed):
        timed.sort(key=lambda pair: pair[0])
    else:
        places = {id(span): place for place, span in enumerate(spans)}
        order = [places[id(span)] for span in (*models, *tools)]
        timed = [timed[n] for n in sorted(range(len(timed)), key=order.__getitem__)]
    if len(spans) > len(timed):
        unshown.add("spans that are no call of a model or a tool")
    errors = dict.fromkeys(s.error for s in spans if s.error and s.kind != "tool")
    messages = conversation([call for _, call in timed]) if models else []
    return Adapted({"trace_id": name}, "; ".join(errors), "", sorted(unshown), messages)


def _model_call(span: Span, speaker: str, unshown: set[str]) -> ModelCall:
    given, made = parsed(span.input), parsed(span.output)
    system = (
        parsed(span.system)
        or _field(given, "system", "instructions")
        or _field(made, "instructions")
    )
    asked = [{"role": "system", "content": system}] if system else []
    asked += _listed(given, "user")
    kept = [each for each in asked if not _defines_a_tool(each)]
    unshown.update(["the tools' definitions"] * (len(kept) < len(asked)))

    def read(items: list[Any]) -> list[Message]:
        return read_messages(items, f"of the span {span.name!r}", _unshown=unshown)

    return ModelCall(speaker, read(kept), read(_listed(made, "assistant")))


def _field(data: Any, *keys: str) -> Any:
    return next((data[key] for key in keys if has(data, key) and data[key]), None)


def _listed(value: Any, role: str) -> list[Any]:
    """The messages in a request or a response."""
    if not value:
        return []
    if has(value, "content") and has(value["content"], "parts"):
        value = value["content"]
    if isinstance(value, dict) and not is_message(value):
        inner = _field(
            value, "messages", "contents", "choices", "candidates", "output", "input", "message"
        )
        if inner is not None:
            return _listed(inner, role)
    if isinstance(value, list) and all(isinstance(each, dict) for each in value):
        items = [
            _field(each, "message") if has(each, "index", "message") else each for each in value
        ]
        items = [
            each["content"] if has(_field(each, "content"), "parts") else each for each in items
        ]
        if any(map(is_message, items)):
            return items
    return [value] if is_message(value) else [{"role": role, "content": value}]


def _defines_a_tool(message: Any) -> bool:
    """Langfuse lists a call's tools among its messages."""
    content = message.get("content") if has(message, "role") and message["role"] == "tool" else None
    return has(content, "type", "function") or has(content, "name", "input_schema")
