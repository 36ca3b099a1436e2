"""A tool's call and its result, from their fields in any provider's or framework's spelling."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from inspect_ai.tool import ToolCall

from rolecall.datasets.traces import CALL, MESSAGE
from rolecall.datasets.traces.formats.accounting import without_labels
from rolecall.datasets.traces.formats.content import (
    blocks_of,
    error_text,
    json_text,
    result_text,
    scrubbed,
    type_of,
)
from rolecall.datasets.traces.formats.fields import (
    check_depth,
    fields_of,
    first_text,
    first_value,
    has,
    has_any,
    without,
)
from rolecall.datasets.traces.transcript import NOT_RECORDED, UNNAMED_ERROR, BadRecord

KNOWN_KEYS = set[str]().union(*without(vars(MESSAGE), "deeds").values())

_READ_KEYS = (*KNOWN_KEYS, *CALL.tool, *CALL.arguments, "index")
_RESULT_WRAPPERS = ("text", "json", "content", "error-text", "error-json")
_FAILED_STATUSES = ("error", "errored", "failed", "failure")


def opened(fields: dict[str, Any]) -> dict[str, Any]:
    """With the fields that a framework keeps one or two levels down."""
    for key in CALL.wrappers:
        if has_any(inner := fields.get(key, {}), *_READ_KEYS):
            inner = inner["value"] if has(inner.get("value"), "name", "arguments") else inner
            fields = without(fields, key) | fields_of(inner)
    return fields


def calls_of(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for key in MESSAGE.calls:
        for call in blocks_of(message.get(key) or None):
            if not isinstance(call, dict):
                raise BadRecord(f"{key} must hold objects with a name; got {call!r:.60}.")
            yield opened(fields_of(call))


def tool_call(fields: dict[str, Any]) -> ToolCall:
    if not (tool := first_text(fields, *CALL.tool)):
        raise BadRecord("a tool call names no tool.")
    tool = tool.removeprefix("tool-") if tool == fields.get("type") else tool
    call_id = first_text(fields, *CALL.id)
    if isinstance(arguments := _arguments_of(fields), dict):
        return ToolCall(call_id, tool, scrubbed(arguments))
    text = arguments if isinstance(arguments, str) else json_text(arguments)
    return ToolCall(call_id, tool, {"input": text}, type="custom")


def is_among(fields: dict[str, Any], calls: Sequence[ToolCall]) -> bool:
    if not calls:
        return False
    call = tool_call(fields)
    alike = ((each.function, each.arguments) == (call.function, call.arguments) for each in calls)
    return any(alike) or any(call.id and each.id == call.id for each in calls)


def _arguments_of(call: dict[str, Any]) -> Any:
    given = [call[key] for key in CALL.arguments if call.get(key) not in (None, "")]
    if not given:  # A provider's own tools each have a field of their own, such as `code`.
        return scrubbed({key: value for key, value in _unread(call).items() if value}, True)
    arguments = given[0]
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):  # Models do write arguments that are not JSON.
            arguments = json.loads(arguments)
        check_depth(arguments, "arguments")
    return arguments


def _unread(fields: dict[str, Any]) -> dict[str, Any]:
    rest = without(fields, *_READ_KEYS)
    return {k: v for k, v in rest.items() if v not in (None, "") and not k.endswith("id")}


def has_result(call: dict[str, Any]) -> bool:
    """A tool that the provider runs has its result in the call."""
    filled = any(call.get(key) not in (None, "") for key in MESSAGE.result)
    return filled or bool(error_text(first_value(call, *MESSAGE.error)))


def error_of(result: dict[str, Any]) -> str:
    """Why a tool failed, or nothing if it did not."""
    reason = error_text(first_value(result, *MESSAGE.error))
    if reason in ("", UNNAMED_ERROR) and error_text(code := result.get("exit_code")):
        return f"exit code {code}"
    wrapper = first_value(result.get("output"), "type")
    failed = result.get("success") is False or result.get("status") in _FAILED_STATUSES
    failed |= wrapper in ("error-text", "error-json") or type_of(result) == "retry_prompt"
    return reason or (UNNAMED_ERROR if failed else "")


def result_of(fields: dict[str, Any], error: str) -> str:
    """It is empty only if the file says that the result was, or gives an error in its place."""
    given = [fields[k] for k in (*MESSAGE.content, *MESSAGE.result) if fields.get(k) is not None]
    content = next((value for value in given if value not in ("", [])), None)
    if len(blocks := blocks_of(content)) == 1 and has(block := blocks[0], "type"):
        if "response" in block:  # Gemini's own wrapping of a result.
            content = block["response"]
        elif block.keys() == {"type", "value"} and block["type"] in _RESULT_WRAPPERS:
            content = block["value"]
    if content is not None:
        return result_text(content)
    rest = without(_unread(fields), "exit_code")
    rest = without_labels(rest) if given else rest
    if rest and (not given or any(isinstance(value, str | list | dict) for value in rest.values())):
        return json_text(scrubbed(rest, True))
    return "" if given or error else NOT_RECORDED
