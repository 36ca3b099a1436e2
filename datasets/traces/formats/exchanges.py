"""The messages in a request to a model, or in its response, in any provider's layout."""

import re
from collections.abc import Sequence
from typing import Any

from rolecall.datasets.traces import RECORD
from rolecall.datasets.traces.formats.content import without_references
from rolecall.datasets.traces.formats.fields import fields_of, first_value, has
from rolecall.datasets.traces.formats.messages import is_message

_HOLDERS = (
    *("messages", "contents", "choices", "candidates", "generations", "output", "input"),
    *("message", "new_message", "prompt", "body"),
)
_SETTINGS = ("config", "options", "body", "request", "settings", "agent")
_REMARKS = ("metadata", "info")
_FLATTENED_TURN = re.compile(r"^(system|developer|user|assistant|tool): ", re.MULTILINE)


def messages_in(value: Any, role: str) -> list[Any]:
    """What is no list of messages is taken as the words of `role`."""
    value = _unwrapped(value)
    if isinstance(value, str) and role == "user" and _FLATTENED_TURN.match(value):
        _, *parts = _FLATTENED_TURN.split(value)
        turns = zip(parts[::2], map(str.strip, parts[1::2]), strict=True)
        return [{"role": name, "content": text} for name, text in turns if text != "None"]
    if isinstance(value, list) and any(map(is_message, value)):
        return [
            item if isinstance(item, dict) else {"role": role, "content": item} for item in value
        ]
    if is_message(value):
        return [value]
    if has(value, "content"):
        return [value | {"role": role, "content": without_references(value["content"])}]
    value = without_references(value)  # A harness may keep one beside the input or the output.
    return [{"role": role, "content": value}] if value else []


def holds_messages(value: Any) -> bool:
    value = _unwrapped(value)
    return any(map(is_message, value if isinstance(value, list) else [value]))


def instructions_in(value: Any, names: Sequence[str] = RECORD.system) -> Any:
    """The system prompt that a request or a record keeps beside its messages."""
    fields = fields_of(value) if isinstance(value, dict) else {}
    for given in filter(None, map(fields.get, names)):
        if isinstance(given, dict):  # Who&When has one for each agent.
            each = [f"The instructions of {agent}:\n{text}\n" for agent, text in given.items()]
            given = first_value(given, "parts", "content", "text") or each
        if isinstance(given, list) or (isinstance(given, str) and " " in given.strip()):
            return given
    for key in (key for key in (*_SETTINGS, *_REMARKS) if key in fields):
        # Among remarks on a run, plain `instructions` may be a grader's or a simulated user's.
        inner = [name for name in names if key in _SETTINGS or name.startswith("system_")]
        if system := instructions_in(fields[key], inner):
            return system
    return None


def _unwrapped(value: Any) -> Any:
    if isinstance(value, list):
        # LangChain has a list for each prompt of a batch.
        items = (inner for item in value for inner in (item if isinstance(item, list) else [item]))
        chosen = (item["message"] if _is_choice(item) else item for item in items)
        return list(map(_google_content, chosen))
    value = _google_content(value)
    if not is_message(value) and (inner := first_value(value, *_HOLDERS)):
        return _unwrapped(inner)
    return value


def _is_choice(item: Any) -> bool:
    return has(item, "message") and "role" not in item and is_message(item["message"])


def _google_content(item: Any) -> Any:
    return item["content"] if has(first_value(item, "content"), "parts") else item
