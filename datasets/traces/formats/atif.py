"""The Agent Trajectory Interchange Format. A step holds its calls and their results."""

from collections.abc import Iterator
from typing import Any

from rolecall.datasets.traces.formats import plain
from rolecall.datasets.traces.formats.fields import has, without
from rolecall.datasets.traces.transcript import Trace

NAME = "an ATIF trajectory"


def recognises(data: Any) -> bool:
    return has(data, "steps") and str(data.get("schema_version")).startswith("ATIF")


def traces(data: dict[str, Any]) -> Iterator[Trace]:
    messages, numbers, omitted = [], [], []
    for number, step in enumerate(data["steps"]):
        messages.append({"message": "", **without(step, "observation", "step_id")})
        numbers.append(number)
        for result in (step.get("observation") or {}).get("results") or []:
            call_id, content = result.get("source_call_id"), result.get("content")
            messages.append({"role": "tool", "tool_call_id": call_id, "content": content})
            numbers.append(number)
            if result.get("subagent_trajectory_ref"):
                omitted.append("the file of a sub-agent")
    # Its `agent` describes the program, and is no label.
    record = {"trace_id": data.get("session_id"), **without(data, "steps", "agent")}
    yield plain.trace(record | {"messages": messages}, omitted=omitted, numbers=numbers)
