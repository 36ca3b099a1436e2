"""Where each provider keeps a message's speaker, content and calls."""

import re
from collections.abc import Iterator
from typing import Any

from rolecall.datasets.traces.blocks import blocks_of, kind_of
from rolecall.datasets.traces.fields import ROLES, fields_of, first_text, plain_name
from rolecall.datasets.traces.trace import BadRecord

_ROLE_KEYS = ("role", "speaker", "from", "source", "sender", "author", "agent")
NAME_KEYS = ("name", "speaker", "sender", "agent_name", "agent")
CONTENT_KEYS = ("content", "text", "value", "message", "parts", "contents")
CALL_KEYS = ("tool_calls", "function_call", "invalid_tool_calls")
RESULT_ID_KEYS = ("tool_call_id", "tool_use_id", "call_id", "toolcallid", "id")
RESULT_KEYS = ("output", "result", "response", "outputs", "results")
ARGUMENT_KEYS = ("arguments", "input", "args", "parameters", "action")
KNOWN = {
    *(*_ROLE_KEYS, *NAME_KEYS, *CONTENT_KEYS, *CALL_KEYS, *RESULT_ID_KEYS, *RESULT_KEYS),
    *("type", "refusal", "function", "error", "status", "timestamp", "created_at", "requestor"),
    *("model", "model_name", "usage", "usage_metadata", "models_usage", "metrics", "cache_control"),
    *("response_metadata", "finish_reason", "stop_reason", "additional_kwargs"),
}
_REASONING_KEY = re.compile("reasoning|thinking|signature|encrypted")


def unwrapped(item: dict[str, Any]) -> dict[str, Any]:
    fields = fields_of(item)
    if "role" not in fields and isinstance(fields.get("data"), dict):  # As LangChain saves it.
        fields = {**fields_of(fields["data"]), "type": fields.get("type")}
    elif "lc" in fields and isinstance(fields.get("kwargs"), dict):
        path = fields.get("id")
        kind = re.sub("Message.*", "", str(path[-1])) if isinstance(path, list) and path else ""
        fields = {**fields_of(fields["kwargs"]), "type": kind}
    elif isinstance(content := fields.get("content"), dict) and "parts" in content:  # Google's ADK.
        fields = {**fields, **fields_of(content), "content": None}
    if isinstance(more := fields.get("additional_kwargs"), dict):
        # LangChain has a call both there and in its own spelling.
        own = any(fields.get(key) for key in CALL_KEYS)
        fields = {
            **{k: v for k, v in fields_of(more).items() if not (own and k in CALL_KEYS)},
            **{k: v for k, v in fields.items() if v or k not in more},
        }
    return fields


def role_of(fields: dict[str, Any]) -> str:
    if role := first_text(fields, _ROLE_KEYS):
        return role
    kind = first_text(fields, ("type",))
    if plain_name(kind) in ROLES and kind_of(fields) != "call":
        return kind
    return "" if kind_of(fields) else first_text(fields, NAME_KEYS)


def content_of(fields: dict[str, Any]) -> Any:
    present = [fields[key] for key in CONTENT_KEYS if key in fields]
    known = {
        *_ROLE_KEYS,
        *NAME_KEYS,
        *RESULT_ID_KEYS,
        "type",
        "id",
        "is_error",
        *RESULT_KEYS,
        "error",
    }
    speaks = present or any(fields.get(key) for key in (*CALL_KEYS, "refusal"))
    if not speaks and (others := [key for key in fields if key not in known and fields[key]]):
        raise BadRecord(f"the field content is missing; the message has {', '.join(others[:5])}.")
    return next((value for value in present if value or value == 0), None)


def calls_of(fields: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for key in CALL_KEYS:
        for call in blocks_of(fields.get(key) or None):
            if not isinstance(call, dict):
                raise BadRecord(f"{key} must hold objects with a name; got {call!r:.60}.")
            yield call


def unshown_of(fields: dict[str, Any]) -> Iterator[str]:
    """What a message holds that is neither shown nor mere bookkeeping."""
    contents = [key for key in CONTENT_KEYS if fields.get(key)]
    yield from (f"the field {key}" for key in contents[1:] if fields[key] != fields[contents[0]])
    for key in fields.keys() - KNOWN:
        if _REASONING_KEY.search(key) and fields[key]:
            yield "reasoning"
        elif (
            fields[key]
            and not isinstance(fields[key], bool | int | float)
            and not key.endswith("id")
        ):
            yield f"the field {key}"
