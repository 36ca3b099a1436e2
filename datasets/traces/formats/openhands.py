"""OpenHands' events: actions, and the observations that they cause."""

from collections.abc import Iterator
from typing import Any

from rolecall.datasets.traces.formats import plain
from rolecall.datasets.traces.formats.fields import first_item, has, without
from rolecall.datasets.traces.transcript import Trace

NAME = "an OpenHands run"

_SPEECH = ("message", "system")
_NOT_ARGUMENTS = ("thought", "confirmation_state", "security_risk", "impl_source")


def recognises(data: Any) -> bool:
    events = data.get("history") if isinstance(data, dict) else data
    return is_event(first_item(events)) or is_event(first_item(first_item(events)))


def is_event(item: Any) -> bool:
    acts = has(item, "source", "action") and "content" not in item
    return acts or has(item, "source", "observation")


def traces(data: Any) -> Iterator[Trace]:
    record = data if isinstance(data, dict) else {"history": data}
    # Early versions saved pairs of an action and its observation.
    pairs = (item if isinstance(item, list) else [item] for item in record["history"])
    messages = [_message(event) for pair in pairs for event in pair]
    fields = without(record, "history", "error") | {"messages": messages}
    yield plain.trace(
        fields, ending=str(record.get("error") or ""), outcome_field="report.resolved"
    )


def _message(event: dict[str, Any]) -> dict[str, Any]:
    if "observation" in event:
        extras = event.get("extras") or {}
        code = (extras.get("metadata") or extras).get("exit_code")
        texts = [event.get("content") or event.get("message"), code and f"(exit code {code})"]
        return {"role": "tool", "content": [text for text in texts if text]}
    action, arguments = event["action"], event.get("args") or {}
    if action in _SPEECH:
        role = "system" if action == "system" else event["source"]
        return {"role": role, "content": arguments.get("content") or event.get("message")}
    kept = {k: v for k, v in arguments.items() if k not in _NOT_ARGUMENTS and v not in (None, "")}
    # An action's `message` is the harness's summary of it, unless it has no arguments.
    closing = event.get("message") if not kept or action == "finish" else ""
    texts = list(dict.fromkeys(filter(None, (arguments.get("thought"), closing))))
    # The harness acts in the user's name too, as when it recalls its notes.
    role = event["source"] if event["source"] == "agent" else "system"
    return {"role": role, "content": texts, "tool_calls": [{"name": action, "arguments": kept}]}
