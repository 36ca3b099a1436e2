"""OpenTelemetry's GenAI spans and OpenInference's: flat, or as OTLP or Jaeger save them."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from rolecall.datasets.traces import SPAN
from rolecall.datasets.traces.formats.fields import first_item, first_value, has, without
from rolecall.datasets.traces.formats.spans import Span, parsed, traces_of, with_holder
from rolecall.datasets.traces.transcript import UNNAMED_ERROR, Trace

_MAX_KEY_PARTS = 30
_HOLDS_MESSAGES = re.compile(rf"(?:{'|'.join((*SPAN.request, *SPAN.reply))})(?:\.\d|\Z)")

Events = list[tuple[str, dict[str, Any]]]
"""A span's events: the name and the attributes of each."""


def recognises(data: Any) -> bool:
    for _ in SPAN.holders:
        if _is_span(data):
            return True
        if not isinstance(data, dict) or "messages" in data:
            return False
        data = next((first_item(data[key]) for key in SPAN.holders if key in data), None)
    return False


def _is_span(data: Any) -> bool:
    holders = (data, data.get("context")) if isinstance(data, dict) else ()
    named = any(has(holder, key) for holder in holders for key in SPAN.id)
    return named and any(key in data for key in ("attributes", "tags", "startTimeUnixNano"))


def traces(rows: Iterable[Any]) -> Iterator[Trace]:
    return traces_of(span for row in rows for span in _spans(row, ""))


def _spans(data: dict[str, Any], trace: str) -> list[Span]:
    trace = first_value(data, *SPAN.trace) or trace
    if _is_span(data):
        return [_span(data, trace)]
    spans = [s for inner in first_value(data, *SPAN.holders) or [] for s in _spans(inner, trace)]
    return with_holder(spans, without(data, *SPAN.holders))


def _span(data: dict[str, Any], trace: str) -> Span:
    context = data.get("context") or {}
    attributes = _attributes(first_value(data, "attributes", "tags"))
    kind = str(first_value(attributes, *SPAN.kind)).casefold()
    name = first_value(data, "name", "operationName") or ""
    agent = first_value(attributes, *SPAN.agent)
    events = [
        (e.get("name", ""), _event_fields(e)) for e in first_value(data, "events", "logs") or []
    ]
    parent = first_value(data, *SPAN.parent) or first_value(data.get("parent"), "span_id")
    start, end = (_time(first_value(data, *keys)) for keys in (SPAN.start, SPAN.end))
    if isinstance(start, int) and isinstance(data.get("duration"), int):
        end = end or start + data["duration"]
    span = Span(
        trace=str(trace or context.get("trace_id", "")),
        id=first_value(data, *SPAN.id) or context.get("span_id", ""),
        parent_id=parent or first_value(first_item(data.get("references")), "spanID"),
        start=start,
        end=end,
        name=name,
        agent=agent or (name if kind == "agent" else ""),
        error=_error(data, attributes, events),
    )
    # An event's name may say that it is a grader's.
    named = [{name: fields} for name, fields in events]
    is_tool = kind in ("tool", "execute_tool", "retriever") or name == "ai.toolCall"
    unread = {k: v for k, v in attributes.items() if is_tool or not _HOLDS_MESSAGES.match(k)}
    span.rest = [without(data, "attributes", "tags", "events", "logs"), unread, named]
    if kind.startswith("evaluat"):
        span.kind = "grader"
        return span
    if is_tool and not name.startswith("handoff to "):
        span.kind = "tool"
        span.name = first_value(attributes, *SPAN.tool) or name
        span.input = first_value(attributes, *SPAN.arguments) or _event_inputs(events) or None
        results = (attributes[key] for key in SPAN.result if attributes.get(key) is not None)
        span.output = next(results, _event_outputs(events) or None)
        return span
    for _, fields in events:
        attributes |= {key: value for key, value in fields.items() if key.endswith("messages")}
    (request, *requests), (reply, *replies) = (
        [*filter(None, (_nested(attributes, key) for key in keys)), from_events(events)]
        for keys, from_events in ((SPAN.request, _event_inputs), (SPAN.reply, _event_outputs))
    )
    span.rest.append({"input": requests, "output": replies})
    span.kind = "model" if request or reply or kind == "llm" else ""
    span.input = request or attributes.get("input.value")
    span.output = reply or first_value(attributes, "output.value", "ai.response.text")
    span.system = attributes.get("gen_ai.system_instructions")
    return span


def _event_fields(event: dict[str, Any]) -> dict[str, Any]:
    fields = _attributes(first_value(event, "attributes", "fields"))
    return without(event, "attributes", "fields") | fields


def _time(value: Any) -> Any:
    return int(value) if isinstance(value, str) and value.isdecimal() else value


def _attributes(given: Any) -> dict[str, Any]:
    if isinstance(given, list):
        flat = {pair["key"]: _value(pair.get("value")) for pair in given}
        odd = ((pair["key"], part) for pair in given for part in (pair, pair.get("value")))
        return flat | {
            f"{key}_{k}": v for key, part in odd for k, v in _beside_a_value(part).items()
        }
    flat = {}
    for key, value in (given or {}).items():
        if isinstance(value, dict) and "." not in key:  # Phoenix nests them by their dots.
            flat |= {f"{key}.{name}": inner for name, inner in _attributes(value).items()}
        else:
            flat[key] = value
    return flat


def _beside_a_value(part: Any) -> dict[str, Any]:
    known = ("key", "value", "type")
    items = part.items() if isinstance(part, dict) else ()
    return {key: inner for key, inner in items if key not in known and not key.endswith("Value")}


def _value(value: Any) -> Any:
    """OTLP wraps a value in the name of its type."""
    if not isinstance(value, dict):
        return value
    if "arrayValue" in value:
        return list(map(_value, value["arrayValue"].get("values", [])))
    if "kvlistValue" in value:
        return _attributes(value["kvlistValue"].get("values", []))
    return next(iter(value.values()), None)


def _nested(attributes: dict[str, Any], name: str) -> Any:
    """An attribute that is given whole, or spread over keys such as `name.0.role`."""
    tree: dict[str, Any] = {}
    for key in (key for key in attributes if key.startswith(f"{name}.")):
        *path, last = key.removeprefix(f"{name}.").split(".", _MAX_KEY_PARTS)
        node = tree
        for part in path:
            node = node.setdefault(part, {})
        node[last] = attributes[key]
    numbered = {key: value for key, value in tree.items() if key.isdecimal()}
    return _unwrapped(numbered or attributes.get(name))


def _unwrapped(node: Any) -> Any:
    if isinstance(node, list):
        return [_unwrapped(item) if _is_wrapper(item) else item for item in node]
    if not isinstance(node, dict) or not node:
        return node
    if all(key.isdecimal() for key in node):
        return [_unwrapped(node[key]) for key in sorted(node, key=int)]
    if _is_wrapper(node):
        return _unwrapped(*node.values())
    return {key: _unwrapped(value) for key, value in node.items()}


def _is_wrapper(node: Any) -> bool:
    only = next(iter(node)) if isinstance(node, dict) and len(node) == 1 else None
    return only in SPAN.wrappers and isinstance(node[only], dict)


def _event_inputs(events: Events) -> list[Any]:
    """An earlier version of the conventions has an event for each message."""
    return [
        {"role": role[1], "content": parsed(fields.get("content"))}
        for name, fields in events
        if (role := re.fullmatch(r"gen_ai\.(\w+)\.message", name))
    ]


def _event_outputs(events: Events) -> list[Any]:
    replies = (parsed(fields.get("message")) for name, fields in events if name == "gen_ai.choice")
    return [r if has(r, "role") else {"role": "assistant", "content": r} for r in replies]


def _error(data: dict[str, Any], attributes: dict[str, Any], events: Events) -> str:
    """Jaeger keeps the status among the tags."""
    status = data["status"] if isinstance(data.get("status"), dict) else data
    code = first_value(status, "code", "status_code") or attributes.get("otel.status_code")
    tagged = attributes.get("error") in (True, "true") or attributes.get("error.type")
    if not tagged and str(code).upper() not in ("2", "ERROR", "STATUS_CODE_ERROR"):
        return ""
    message = first_value(status, "message", "description", "status_message")
    holders = (*(fields for _, fields in events), attributes)
    found = (holder.get(key) for key in SPAN.error for holder in holders)
    return str(message or next(filter(None, found), UNNAMED_ERROR))
