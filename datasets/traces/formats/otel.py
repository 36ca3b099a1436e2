"""OpenTelemetry's GenAI spans and OpenInference's: flat, or as OTLP or Jaeger save them."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from rolecall.datasets.traces.formats.record import Adapted, first_of, has
from rolecall.datasets.traces.formats.spans import Span, parsed, traces_of

NAME = "OpenTelemetry spans"

_HOLDERS = (
    *("batches", "resourceSpans", "resource_spans", "scopeSpans", "scope_spans"),
    *("instrumentationLibrarySpans", "spans", "data"),
)
_INPUTS = (
    "gen_ai.input.messages",
    "llm.input_messages",
    "gen_ai.prompt",
    "gcp.vertex.agent.llm_request",
)
_OUTPUTS = (
    "gen_ai.output.messages",
    "llm.output_messages",
    "gen_ai.completion",
    "gcp.vertex.agent.llm_response",
)
_ARGUMENTS = (
    "gen_ai.tool.call.arguments",
    "gcp.vertex.agent.tool_call_args",
    "traceloop.entity.input",
)
_RESULTS = ("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "traceloop.entity.output")
_KIND = ("openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind")
_WRAPPERS = ("message", "message_content", "tool_call")
"""OpenInference puts each thing inside a field of its own name."""
_MOST_PARTS = 30


def recognises(data: Any) -> bool:
    for _ in _HOLDERS:
        if _is_span(data):
            return True
        if not isinstance(data, dict) or "messages" in data:
            return False
        data = next((first_of(data[key]) for key in _HOLDERS if key in data), None)
    return False


def _is_span(data: Any) -> bool:
    holders = (data, data.get("context")) if isinstance(data, dict) else ()
    named = any(has(each, key) for each in holders for key in ("spanId", "span_id", "spanID"))
    return named and any(key in data for key in ("attributes", "tags", "startTimeUnixNano"))


def records(rows: Iterable[Any]) -> Iterator[Adapted]:
    return traces_of(span for row in rows for span in _spans(row, ""))


def _spans(data: dict[str, Any], trace: str) -> Iterator[Span]:
    trace = _any(data, "traceId", "trace_id", "traceID") or trace
    if _is_span(data):
        yield _span(data, trace)
        return
    for inner in _any(data, *_HOLDERS) or []:
        yield from _spans(inner, trace)


def _span(data: dict[str, Any], trace: str) -> Span:
    context, said = data.get("context") or {}, _attributes(_any(data, "attributes", "tags"))
    kind, name = str(_any(said, *_KIND) or "").casefold(), _any(data, "name", "operationName") or ""
    events = [
        (e.get("name", ""), _attributes(e.get("attributes"))) for e in data.get("events") or []
    ]
    parent = _any(data, "parentSpanId", "parent_span_id", "parent_id")
    span = Span(
        trace=str(trace or context.get("trace_id", "")),
        id=_any(data, "spanId", "span_id", "spanID") or context.get("span_id", ""),
        parent=parent or (first_of(data.get("references")) or {}).get("spanID"),
        start=_time(_any(data, "startTimeUnixNano", "start_time", "startTime")),
        end=_time(_any(data, "endTimeUnixNano", "end_time")),
        name=name,
        agent=_any(said, "gen_ai.agent.name", "agent.name") or (name if kind == "agent" else ""),
        error=_error(data, events),
    )
    if kind in ("tool", "execute_tool", "retriever"):
        span.kind, span.name = "tool", _any(said, "gen_ai.tool.name", "tool.name") or name
        span.input = _any(said, *_ARGUMENTS, "input.value") or _of_events(events, False)
        span.output = _any(said, *_RESULTS, "output.value") or _of_events(events, True)
        return span
    said |= {
        key: value for _, own in events for key, value in own.items() if key.endswith("messages")
    }
    span.input = _nested(said, _INPUTS) or _of_events(events, False)
    span.output = _nested(said, _OUTPUTS) or _of_events(events, True)
    span.kind = "model" if span.input or span.output or kind == "llm" else ""
    span.input, span.output = (
        span.input or said.get("input.value"),
        span.output or said.get("output.value"),
    )
    span.system = said.get("gen_ai.system_instructions")
    return span


def _any(data: dict[str, Any], *keys: str) -> Any:
    return next((data[key] for key in keys if data.get(key) not in (None, "")), None)


def _time(value: Any) -> Any:
    return int(value) if isinstance(value, str) and value.isdecimal() else value


def _attributes(given: Any) -> dict[str, Any]:
    if isinstance(given, list):
        return {each["key"]: _value(each.get("value")) for each in given}
    flat: dict[str, Any] = {}
    for key, value in (given or {}).items():
        if isinstance(value, dict) and "." not in key:  # Phoenix nests them by their dots.
            flat |= {f"{key}.{inner}": each for inner, each in _attributes(value).items()}
        else:
            flat[key] = value
    return flat


def _value(value: Any) -> Any:
    """OTLP wraps a value in the name of its type."""
    if not isinstance(value, dict):
        return value
    if "arrayValue" in value:
        return list(map(_value, value["arrayValue"].get("values", [])))
    if "kvlistValue" in value:
        return _attributes(value["kvlistValue"].get("values", []))
    return next(iter(value.values()), None)


def _nested(said: dict[str, Any], names: tuple[str, ...]) -> Any:
    """An attribute that is given whole, or spread over keys such as `name.0.role`."""
    for name in names:
        tree: dict[str, Any] = {}
        for key in (key for key in said if key.startswith(f"{name}.")):
            *path, last = key.removeprefix(f"{name}.").split(".", _MOST_PARTS)
            node = tree
            for part in path:
                node = node.setdefault(part, {})
            node[last] = said[key]
        numbered = {key: value for key, value in tree.items() if key.isdecimal()}
        if found := _unwrapped(numbered or said.get(name)):
            return found
    return None


def _unwrapped(node: Any) -> Any:
    if isinstance(node, list):
        return [_unwrapped(each) if _is_wrapper(each) else each for each in node]
    if not isinstance(node, dict) or not node:
        return node
    if all(key.isdecimal() for key in node):
        return [_unwrapped(node[key]) for key in sorted(node, key=int)]
    if _is_wrapper(node):
        return _unwrapped(*node.values())
    return {key: _unwrapped(value) for key, value in node.items()}


def _is_wrapper(node: Any) -> bool:
    only = next(iter(node)) if isinstance(node, dict) and len(node) == 1 else None
    return only in _WRAPPERS and isinstance(node[only], dict)


def _of_events(events: list[tuple[str, dict[str, Any]]], output: bool) -> list[Any]:
    """An earlier version of the conventions has an event for each message."""
    if output:
        choices = (parsed(own.get("message")) for name, own in events if name == "gen_ai.choice")
        return [
            each if has(each, "role") else {"role": "assistant", "content": each}
            for each in choices
        ]
    roles = ((re.fullmatch(r"gen_ai\.(\w+)\.message", name), own) for name, own in events)
    return [{"role": role[1], "content": parsed(own.get("content"))} for role, own in roles if role]


def _error(data: dict[str, Any], events: list[tuple[str, dict[str, Any]]]) -> str:
    status = data["status"] if isinstance(data.get("status"), dict) else data
    raised = next((own.get("exception.message") for name, own in events if name == "exception"), "")
    if str(_any(status, "code", "status_code")).upper() not in ("2", "ERROR", "STATUS_CODE_ERROR"):
        return ""
    return str(_any(status, "message", "description", "status_message") or raised or "an error")
