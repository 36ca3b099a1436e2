"""SWE-agent and mini-SWE-agent, which hand a command's output back in the user's name."""

from collections.abc import Iterator
from typing import Any

from rolecall.datasets.traces.formats.record import Adapted, at_step, has

NAME = "a SWE-agent trajectory"

_REPEATS = ("thought", "action", "agent", "message_type", "is_demo", "tool_call_ids")


def recognises(data: Any) -> bool:
    if isinstance(data, dict):
        lists = (data.get(key) for key in ("history", "messages"))
        said = next((each for each in lists if isinstance(each, list)), None)
        if said and (has(data.get("info"), "exit_status") or has(data, "trajectory", "history")):
            return all(has(each, "role") for each in said)
        data = said
    return isinstance(data, list) and any(map(_is_output, data))


def _is_output(message: Any) -> bool:
    return has(message, "content") and str(message["content"])[:40].find("<returncode>") >= 0


def records(data: Any) -> Iterator[Adapted]:
    record = data if isinstance(data, dict) else {"messages": data}
    key = "history" if isinstance(record.get("history"), list) else "messages"
    messages, unshown, begun = [], [], False
    agents = {each.get("agent") for each in record[key]} - {None}
    for place, given in enumerate(record[key]):
        if given.get("is_demo"):
            unshown.append("a demonstration")
            continue
        message = {key: value for key, value in given.items() if key not in _REPEATS}
        if message["role"] == "assistant":
            begun = True
            message |= {"name": given.get("agent")} if len(agents) > 1 else {}
        elif begun and message["role"] in ("user", "exit"):
            message["role"] = "tool"
        messages += at_step(place, [message])
    steps = record.get("trajectory")
    last = steps[-1].get("observation") if isinstance(steps, list) and steps else None
    if last and messages and messages[-1]["role"] == "assistant":
        messages += at_step(len(record[key]), [{"role": "tool", "content": last}])
    status = str((record.get("info") or {}).get("exit_status") or "submitted")
    rest = {name: value for name, value in record.items() if name not in (key, "trajectory")}
    ending = "" if status.casefold() == "submitted" else f"exit status {status}"
    yield Adapted({**rest, "messages": messages}, ending, unshown=unshown)
