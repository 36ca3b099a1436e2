"""tau2-bench: a file of results, or one simulation. A voice run is kept tick by tick."""

from collections.abc import Iterator
from typing import Any

from rolecall.datasets.traces.formats import plain
from rolecall.datasets.traces.formats.fields import has, without
from rolecall.datasets.traces.transcript import Trace

NAME = "a tau2 run"

_ENDED_BY_A_PARTY = (None, "user_stop", "agent_stop")
_NO_WORDS = "(speech, of which the file has no transcript)"


def recognises(data: Any) -> bool:
    return has(data, "simulations", "tasks") or has(data, "termination_reason", "task_id")


def traces(data: dict[str, Any]) -> Iterator[Trace]:
    for run in data.get("simulations", [data]):
        messages = run.get("messages") or list(_spoken(run.get("ticks") or []))
        wordless = any(message.get("content") == _NO_WORDS for message in messages)
        reason = run.get("termination_reason")
        yield plain.trace(
            without(run, "ticks") | {"messages": messages},
            ending="" if reason in _ENDED_BY_A_PARTY else str(reason).replace("_", " "),
            outcome_field="reward_info.reward",
            omitted=["speech with no transcript"] if wordless else [],
        )


def _spoken(ticks: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """A turn is a party's run of ticks with speech, placed where it began."""
    turns: list[dict[str, Any]] = []
    speaking: dict[str, dict[str, Any]] = {}
    for tick in ticks:
        for party, role in (("user", "user"), ("agent", "assistant")):
            chunk = tick.get(f"{party}_chunk") or {}
            if not (chunk.get("content") or chunk.get("contains_speech")):
                speaking.pop(party, None)
            elif party in speaking:
                speaking[party]["content"] += chunk.get("content") or ""
            else:
                speaking[party] = {"role": role, "content": chunk.get("content") or ""}
                turns.append(speaking[party])
            if calls := tick.get(f"{party}_tool_calls"):
                turns.append({"role": role, "tool_calls": calls})
            results = tick.get(f"{party}_tool_results") or []
            turns += ({**result, "role": "tool"} for result in results)
    for turn in turns:
        silent = turn["role"] != "tool" and turn.get("content") == ""
        yield {**turn, "content": _NO_WORDS} if silent else turn
