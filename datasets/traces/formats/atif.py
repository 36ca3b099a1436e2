"""The Agent Trajectory Interchange Format. A step holds its calls and their results."""

from collections.abc import Iterator
from typing import Any

from rolecall.datasets.traces.formats.record import Adapted, at_step, has

NAME = "an ATIF trajectory"


def recognises(data: Any) -> bool:
    return has(data, "steps") and str(data.get("schema_version")).startswith("ATIF")


def records(data: dict[str, Any]) -> Iterator[Adapted]:
    messages, unshown = [], []
    for place, step in enumerate(data["steps"]):
        said = {k: v for k, v in step.items() if k not in ("observation", "step_id")}
        results = (step.get("observation") or {}).get("results") or []
        unshown += ["the file of a sub-agent"] * any(
            r.get("subagent_trajectory_ref") for r in results
        )
        answers = (
            {"role": "tool", "tool_call_id": r.get("source_call_id"), "content": r.get("content")}
            for r in results
        )
        messages += at_step(place, [{"message": "", **said}, *answers])
    # Its `agent` describes the program, and is no label.
    rest = {key: value for key, value in data.items() if key not in ("steps", "agent")}
    yield Adapted(
        {"trace_id": data.get("session_id"), **rest, "messages": messages}, unshown=unshown
    )
