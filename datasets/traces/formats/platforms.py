"""The spans of Langfuse, LangSmith and OpenAI's Agents SDK."""

from collections.abc import Iterable, Iterator
from typing import Any

from rolecall.datasets.traces.formats.fields import first_item, first_value, has, without
from rolecall.datasets.traces.formats.spans import Kind, Span, traces_of, with_holder
from rolecall.datasets.traces.transcript import UNNAMED_ERROR, Trace

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("generation", "llm", "response"), "model"),
    **dict.fromkeys(("tool", "retriever", "function"), "tool"),
    "evaluator": "grader",
}
_LANGSMITH_LISTS = ("post", "patch", "runs", "child_runs")


def is_langfuse(data: Any) -> bool:
    """A trace with its observations, or observations alone, from the API or a blob export."""
    data = first_item(first_value(data, "data")) or data
    alone = has(data, "traceId", "type", "startTime") or has(data, "trace_id", "type", "start_time")
    return alone or (has(data, "observations") and not has(data, "messages"))


def langfuse_traces(rows: Iterable[Any]) -> Iterator[Trace]:
    return traces_of(span for row in rows for span in _observations(row))


def _observations(data: dict[str, Any]) -> list[Span]:
    for key in ("observations", "data"):
        if isinstance(data.get(key), list):
            spans = [span for inner in data[key] for span in _observations(inner)]
            around = without(data, "trace") | (data.get("trace") or {})
            return with_holder(spans, without(around, key))
    name, kind = data.get("name") or "", data["type"].casefold()
    # Pydantic AI has no span of the type AGENT.
    agent = name if kind == "agent" else name.removesuffix(" run") if name.endswith(" run") else ""
    error = first_value(data, "statusMessage", "status_message") or UNNAMED_ERROR
    by_a_judge = data.get("environment") == "langfuse-llm-as-a-judge"
    span = Span(
        trace=str(first_value(data, "traceId", "trace_id") or ""),
        id=data.get("id") or "",
        parent_id=first_value(data, "parentObservationId", "parent_observation_id"),
        start=first_value(data, "startTime", "start_time"),
        end=first_value(data, "endTime", "end_time"),
        kind="grader" if by_a_judge else _KINDS.get(kind, ""),
        name=name,
        agent=agent,
        input=data.get("input"),
        output=data.get("output"),
        error=error if data.get("level") == "ERROR" else "",
        rest=without(data, "input", "output"),
    )
    return [span]


def is_langsmith(data: Any) -> bool:
    return has(data, "run_type", "id") or has(
        first_item(first_value(data, *_LANGSMITH_LISTS)), "run_type"
    )


def langsmith_traces(rows: Iterable[Any]) -> Iterator[Trace]:
    """A run may be nested in its parent, or sent in two halves that share its id."""
    runs: dict[str, dict[str, Any]] = {}
    around: dict[str, Any] = {}

    def collect(data: dict[str, Any], parent: str | None) -> None:
        own = {k: v for k, v in without(data, *_LANGSMITH_LISTS).items() if v is not None}
        if "id" in own:
            runs[own["id"]] = {"parent_run_id": parent} | runs.get(own["id"], {}) | own
        else:
            around.update(own)
        for inner in (inner for key in _LANGSMITH_LISTS for inner in data.get(key) or []):
            collect(inner, own.get("id"))

    for row in rows:
        collect(row, None)
    spans: dict[str | None, Span] = {name: _run(run) for name, run in runs.items()}
    for span in spans.values():  # A parent comes before its children.
        span.trace = span.trace or spans.get(span.parent_id, span).trace or span.id
    return traces_of(with_holder(list(spans.values()), around))


def _run(run: dict[str, Any]) -> Span:
    about = (run.get("extra") or {}).get("metadata") or {}
    graded = run.get("session_name") == "evaluators" or "reference_run_id" in about
    return Span(
        trace=str(run.get("trace_id") or ""),
        id=run["id"],
        parent_id=run["parent_run_id"],
        start=run.get("start_time"),
        end=run.get("end_time"),
        kind="grader" if graded else _KINDS.get(run.get("run_type", ""), ""),
        name=run.get("name") or "",
        agent=about.get("lc_agent_name") or "",
        input=run.get("inputs"),
        output=run.get("outputs"),
        error=str(run.get("error") or ""),
        rest=without(run, "inputs", "outputs", "inputs_preview", "outputs_preview", "events"),
    )


def is_agents_sdk(data: Any) -> bool:
    data = first_item(first_value(data, "data")) or data
    return has(data, "span_data") or has(data, "object", "workflow_name")


def agents_sdk_traces(rows: Iterable[Any]) -> Iterator[Trace]:
    return traces_of(span for row in rows for span in _sdk_spans(row))


def _sdk_spans(item: dict[str, Any]) -> list[Span]:
    if isinstance(item.get("data"), list):
        spans = [span for inner in item["data"] for span in _sdk_spans(inner)]
        return with_holder(spans, without(item, "data"))
    if (data := item.get("span_data")) is None:
        return [Span(item["id"], kind="holder", rest=item)]
    error = item.get("error") or {}
    span = Span(
        trace=item.get("trace_id") or "",
        id=item.get("id") or "",
        parent_id=item.get("parent_id"),
        start=item.get("started_at"),
        end=item.get("ended_at"),
        kind=_KINDS.get(data["type"], ""),
        name=data.get("name") or data["type"],
        agent=data["name"] if data["type"] == "agent" else "",
        input=data.get("input"),
        output=data.get("output", data.get("response")),
        error=": ".join(
            filter(None, (error.get("message"), first_value(error.get("data"), "error")))
        ),
        rest=[without(item, "span_data"), without(data, "input", "output", "response")],
    )
    if data["type"] == "handoff":
        span.rest.append({"to": f"{data.get('from_agent')} hands over to {data.get('to_agent')}"})
    elif data.get("triggered"):
        span.error = f"the guardrail {span.name} was triggered"
    return [span]
