"""The spans of any tracing platform. They differ mostly in their fields' names."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from rolecall.datasets.traces import RECORD, SPAN, meanings
from rolecall.datasets.traces.formats import otel
from rolecall.datasets.traces.formats.accounting import prose_in
from rolecall.datasets.traces.formats.content import error_text
from rolecall.datasets.traces.formats.fields import (
    first_item,
    first_value,
    has,
    has_any,
    parsed,
    without,
)
from rolecall.datasets.traces.formats.spans import Span, traces_of
from rolecall.datasets.traces.transcript import UNNAMED_ERROR, Trace

_KINDS = meanings("span_kinds")
_ERROR_CODES = {"2", "ERROR", "STATUS_CODE_ERROR"}
_HOLDS_MESSAGES = re.compile(rf"(?:{'|'.join((*SPAN.request, *SPAN.reply))})(?:\.\d|\Z)")


def recognises(data: Any) -> bool:
    for _ in SPAN.holders:
        if not isinstance(data, dict) or has_any(data, "messages", "role"):
            return False
        if _is_span(data) or "observations" in data or has(data, "object", "workflow_name"):
            return True
        inner = first_value(data, *SPAN.holders)
        data = first_item(inner) or inner
    return False


def _is_span(data: dict[str, Any]) -> bool:
    if has_any(data, "spans", "observations"):
        return False
    if has_any(data, *SPAN.id) or has_any(data.get("context"), *SPAN.id):
        return has_any(data, *SPAN.attributes, *SPAN.inner, *SPAN.start)
    is_placed = has_any(data, *SPAN.start) and has_any(data, "type", "tags", *SPAN.parent)
    return has_any(data, "run_type", *SPAN.inner) or (is_placed and has_any(data, *SPAN.trace))


def traces(rows: Iterable[Any]) -> Iterator[Trace]:
    return traces_of(span for row in rows for span in _spans(row, ""))


def _spans(data: dict[str, Any], trace: str, parent: str | None = None) -> list[Span]:
    """A span with those nested in it, or the spans in a holder and what stands around them."""
    trace = str(first_value(data, *SPAN.trace) or trace)
    if data.get("object") == "trace":  # The Agents SDK lists it beside its spans.
        return [Span(data["id"], kind="holder", rest=data)]
    holders = [key for key in SPAN.holders if isinstance(data.get(key), list | dict)]
    holders = [key for key in holders if key not in SPAN.events or recognises({key: data[key]})]
    if _is_span(data) or (not holders and has_any(data, "id", "type")):
        span = _span(without(data, *SPAN.children), trace, parent)
        children = first_value(data, *SPAN.children) or []
        return [span, *(s for child in children for s in _spans(child, span.trace, span.id))]
    spans, rest = [], dict(data)
    for key in holders:
        items = data[key] if isinstance(data[key], list) else [data[key]]
        if held := [span for item in items for span in _spans(item, trace)]:
            spans += held
            del rest[key]
    rest |= rest.pop("trace") if has(rest.get("trace")) else {}
    names = dict.fromkeys(span.trace for span in spans) if any(prose_in(rest)) else {}
    given, reply = first_value(rest, "input"), first_value(rest, *RECORD.response)
    sides = {"input": given, "output": reply} if len(names) == 1 else {}
    return [*spans, *(Span(name, kind="holder", rest=rest, **sides) for name in names)]


def _span(data: dict[str, Any], trace: str, parent: str | None) -> Span:
    own = without(data, *SPAN.attributes, *SPAN.events, *SPAN.inner)
    own |= first_value(data, *SPAN.inner) or {}
    # A table of spans has a column for each attribute.
    attributes = {k.partition(".")[2]: own.pop(k) for k in data if k.startswith("attributes.")}
    for key in SPAN.attributes:
        attributes |= otel.attributes_in(data.get(key))
    fields = attributes | otel.attributes_in({k: own[k] for k in SPAN.dotted if k in own})
    fields |= {key: value for key, value in own.items() if value is not None}
    kind, events = (
        str(parsed(first_value(fields, *SPAN.kind)) or "").casefold(),
        otel.events_in(data),
    )
    name = str(first_value(fields, "name", "operationName", "op_name") or kind)
    parent = first_value(fields, *SPAN.parent) or parent
    span = Span(
        trace=str(trace or first_value(fields, *SPAN.trace) or ""),
        id=first_value(fields, *SPAN.id, "id") or "",
        parent_id=first_value(first_item(parent), "spanID") or first_item(parent) or parent,
        start=_time(first_value(fields, *SPAN.start)),
        end=_time(first_value(fields, *SPAN.end)),
        kind="tool" if kind == "function" and "span_data" in data else _KINDS.get(kind, ""),
        name=name.rpartition("/op/")[2].partition(":")[0] if name.startswith("weave:") else name,
        error=_error(fields, events),
        rest=[],
    )
    if "run_type" in data and not parent:  # A run of LangSmith's gives its id to those below it.
        span.trace = span.trace or span.id
    if isinstance(span.start, int) and isinstance(data.get("duration"), int):
        span.end = span.end or span.start + data["duration"]
    # Pydantic AI has no span of the kind agent.
    is_agent = kind == "agent" or name.endswith(" run")
    span.agent = first_value(fields, *SPAN.agent) or (name.removesuffix(" run") if is_agent else "")
    is_tool = (span.kind == "tool" or name == "ai.toolCall") and not name.startswith("handoff to ")
    if is_tool:
        _read_tool(span, fields, events)
    elif span.kind != "grader":
        _read_messages(span, fields, events)
        if not kind and has_any(span.output, "choices", "candidates", "stop_reason"):
            span.kind = "model"
    if kind == "handoff":
        own["to"] = f"{own.get('from_agent')} hands over to {own.get('to_agent')}"
    span.rest += (
        {k: v for k, v in own.items() if v is not span.input and v is not span.output},
        {k: v for k, v in attributes.items() if is_tool or not _HOLDS_MESSAGES.match(k)},
        [{name: event} for name, event in events],  # Its name may say that it is a grader's.
    )
    by_a_judge = own.get("environment") == "langfuse-llm-as-a-judge"
    graded = own.get("session_name") == "evaluators" or "extra.metadata.reference_run_id" in fields
    span.kind = "grader" if by_a_judge or graded else span.kind
    return span


def _read_tool(span: Span, fields: dict[str, Any], events: otel.Events) -> None:
    span.kind, span.name = "tool", first_value(fields, *SPAN.tool) or span.name
    span.input = first_value(fields, *SPAN.arguments, *SPAN.input)
    span.input = span.input or otel.event_inputs(events) or None
    results = (fields[key] for key in (*SPAN.result, *SPAN.output) if fields.get(key) is not None)
    span.output = next(results, otel.event_outputs(events) or None)


def _read_messages(span: Span, fields: dict[str, Any], events: otel.Events) -> None:
    for _, event in events:
        fields |= {key: value for key, value in event.items() if key.endswith("messages")}
    (request, *requests), (reply, *replies) = (
        [*filter(None, (otel.nested(fields, key) for key in keys)), read(events)]
        for keys, read in ((SPAN.request, otel.event_inputs), (SPAN.reply, otel.event_outputs))
    )
    span.rest.append({"input": requests, "output": replies})
    span.kind = "model" if request or reply or span.kind == "model" else ""
    span.input = request or first_value(fields, *SPAN.input)
    span.output = reply or first_value(fields, *SPAN.output)
    if calls := parsed(fields.get("ai.response.toolCalls")):
        span.output = {"role": "assistant", "content": span.output, "tool_calls": calls}
    span.system = fields.get("gen_ai.system_instructions")


def _time(value: Any) -> Any:
    """As text, times would not sort: they differ in their decimals and their zones."""
    if isinstance(value, str):
        with suppress(ValueError):
            return int(value) if value.isdecimal() else datetime.fromisoformat(value).timestamp()
    return value


def _error(fields: dict[str, Any], events: otel.Events) -> str:
    if fields.get("triggered"):
        return f"the guardrail {fields.get('name')} was triggered"
    stated = error_text(first_value(fields, *SPAN.error))
    codes = {str(fields.get(key)).upper() for key in SPAN.status}
    if not stated and codes.isdisjoint(_ERROR_CODES):
        return ""
    holders = (fields, *(event for _, event in events))
    messages = (holder.get(key) for key in SPAN.error_message for holder in holders)
    return str(next(filter(None, messages), stated or UNNAMED_ERROR))
