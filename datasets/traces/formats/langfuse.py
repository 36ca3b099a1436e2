"""Langfuse: a trace with its observations, or observations alone."""

from collections.abc import Iterable, Iterator
from typing import Any

from rolecall.datasets.traces.formats.fields import first_item, first_value, has
from rolecall.datasets.traces.formats.spans import Span, traces_of
from rolecall.datasets.traces.transcript import Trace

_KINDS = {"GENERATION": "model", "TOOL": "tool", "RETRIEVER": "tool"}


def recognises(data: Any) -> bool:
    data = first_item(first_value(data, "data")) or data
    with_observations = has(data, "observations") and not has(data, "messages")
    return with_observations or has(data, "traceId", "type", "startTime")


def traces(rows: Iterable[Any]) -> Iterator[Trace]:
    records = (item for row in rows for item in row.get("data") or [row])
    observations = (item for row in records for item in row.get("observations", [row]))
    return traces_of(map(_span, observations))


def _span(observation: dict[str, Any]) -> Span:
    name, kind = observation.get("name") or "", observation["type"].upper()
    # Pydantic AI has no span of the type AGENT.
    agent = name if kind == "AGENT" else name.removesuffix(" run") if name.endswith(" run") else ""
    failed = observation.get("level") == "ERROR"
    return Span(
        trace=str(observation.get("traceId") or ""),
        id=observation.get("id") or "",
        parent_id=observation.get("parentObservationId"),
        start=observation.get("startTime"),
        end=observation.get("endTime"),
        kind=_KINDS.get(kind, ""),
        name=name.removeprefix("running tool: "),
        agent=agent,
        input=observation.get("input"),
        output=observation.get("output"),
        error=(observation.get("statusMessage") or "an error") if failed else "",
    )
