"""SWE-agent and mini-SWE-agent, which hand a command's output back in the user's name."""

from collections.abc import Iterator
from typing import Any

from rolecall.datasets.traces.formats import plain
from rolecall.datasets.traces.formats.fields import first_value, has, without
from rolecall.datasets.traces.transcript import Trace

NAME = "a SWE-agent trajectory"

_REPEATS = ("thought", "action", "agent", "message_type", "is_demo", "tool_call_ids")


def recognises(data: Any) -> bool:
    if isinstance(data, dict):
        lists = (data.get(key) for key in ("history", "messages"))
        messages = next((items for items in lists if isinstance(items, list)), None)
        has_status = has(data.get("info"), "exit_status")
        if messages and (has_status or has(data, "trajectory", "history")):
            return all(has(message, "role") for message in messages)
        data = messages
    return isinstance(data, list) and any(map(_is_output, data))


def _is_output(message: Any) -> bool:
    return has(message, "content") and "<returncode>" in str(message["content"])[:40]


def traces(data: Any) -> Iterator[Trace]:
    record = data if isinstance(data, dict) else {"messages": data}
    key = "history" if isinstance(record.get("history"), list) else "messages"
    messages, numbers, omitted, begun = [], [], [], False
    agents = {item.get("agent") for item in record[key]} - {None}
    for number, item in enumerate(record[key]):
        if item.get("is_demo"):
            omitted.append("a demonstration")
            continue
        message = without(item, *_REPEATS)
        if message["role"] == "assistant":
            begun = True
            message |= {"name": item.get("agent")} if len(agents) > 1 else {}
        elif begun and message["role"] in ("user", "exit"):
            message["role"] = "tool"
        messages.append(message)
        numbers.append(number)
    steps = record.get("trajectory")
    last = steps[-1].get("observation") if isinstance(steps, list) and steps else None
    if last and messages and messages[-1]["role"] == "assistant":
        messages.append({"role": "tool", "content": last})
        numbers.append(len(record[key]))
    status = str(first_value(record.get("info"), "exit_status") or "submitted")
    ending = "" if status.casefold() == "submitted" else f"exit status {status}"
    fields = without(record, key, "trajectory") | {"messages": messages}
    yield plain.trace(fields, ending=ending, omitted=omitted, numbers=numbers)
