"""Langfuse: a trace with its observations, or observations alone."""

from collections.abc import Iterable, Iterator
from typing import Any

from rolecall.datasets.traces.formats.record import Adapted, has
from rolecall.datasets.traces.formats.spans import Span, traces_of

NAME = "a Langfuse export"

_KINDS = {"GENERATION": "model", "TOOL": "tool", "RETRIEVER": "tool"}


def recognises(data: Any) -> bool:
    if has(data, "data") and isinstance(data["data"], list) and data["data"]:
        data = data["data"][0]
    with_observations = has(data, "observations") and not has(data, "messages")
    return with_observations or has(data, "traceId", "type", "startTime")


def records(rows: Iterable[Any]) -> Iterator[Adapted]:
    pages = (each for row in rows for each in row.get("data") or [row])
    observations = (each for row in pages for each in row.get("observations", [row]))
    return traces_of(map(_span, observations))


def _span(given: dict[str, Any]) -> Span:
    name, kind = given.get("name") or "", given["type"].upper()
    # Pydantic AI has no span of the type AGENT.
    agent = name if kind == "AGENT" else name.removesuffix(" run") if name.endswith(" run") else ""
    return Span(
        trace=str(given.get("traceId") or ""),
        id=given.get("id") or "",
        parent=given.get("parentObservationId"),
        start=given.get("startTime"),
        end=given.get("endTime"),
        kind=_KINDS.get(kind, ""),
        name=name.removeprefix("running tool: "),
        agent=agent,
        input=given.get("input"),
        output=given.get("output"),
        error=(given.get("statusMessage") or "an error") if given.get("level") == "ERROR" else "",
    )
