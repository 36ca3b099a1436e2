"""Providers' blocks of content in one spelling, and what of them is never shown."""

import re
from typing import Any

from rolecall.datasets.traces.fields import fields_of
from rolecall.datasets.traces.trace import BadRecord

MAX_DEPTH = 100

# Gemini and Bedrock name a block's kind by its one key.
_KINDS = {
    "functioncall": "tool_use",
    "tooluse": "tool_use",
    "functionresponse": "tool_result",
    "toolresult": "tool_result",
    "reasoningcontent": "reasoning",
    "inlinedata": "file",
    "filedata": "file",
    "image": "image",
    "document": "document",
    "video": "video",
    "cachepoint": "text",
    "executablecode": "tool_use",
    "codeexecutionresult": "tool_result",
}
_REASONING = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
_SEALED = re.compile(r"encrypted|thought_?signature", re.IGNORECASE)
_PRIVATE = re.compile(r"encrypted|signature|thinking|reasoning|redacted", re.IGNORECASE)
_BYTES = re.compile(r"(?:data:[\w/+.-]+;base64,)?[A-Za-z0-9+/_-]{400,}={0,2}")


def typed(block: Any) -> Any:
    """With a `type`, and its fields at the top."""
    if not isinstance(block, dict) or "type" in block:
        return block
    for key, value in block.items():
        name = str(key).replace("_", "").casefold()
        if name in _KINDS and isinstance(value, dict):
            inner = fields_of(value)
            if name == "executablecode":
                inner = {"name": "code", "arguments": inner}
            return {**inner, "type": _KINDS[name], "id": inner.get("tooluseid", inner.get("id"))}
    return block


def scrubbed(value: Any, strictly: bool = False) -> Any:
    """Without reasoning, encrypted content or encoded files. A tool's data may have a `signature`,
    so such a field goes only `strictly`."""
    if isinstance(value, dict):
        hidden = _PRIVATE if strictly else _SEALED
        return {k: scrubbed(v, strictly) for k, v in value.items() if not hidden.search(str(k))}
    if isinstance(value, list):
        kept = (v for v in value if not _is_reasoning(v))
        return [scrubbed(each, strictly) for each in kept]
    if isinstance(value, str) and _BYTES.fullmatch(value) and len(set(value)) > 32:
        return "(encoded data not shown)"
    return value


def _is_reasoning(block: Any) -> bool:
    return isinstance(block, dict) and block.get("type") in _REASONING


def check_depth(value: Any, field: str) -> None:
    level = [value]
    for _ in range(MAX_DEPTH):
        nested = (
            v.values() if isinstance(v, dict) else v for v in level if isinstance(v, dict | list)
        )
        level = [item for items in nested for item in items if isinstance(item, dict | list)]
        if not level:
            return
    raise BadRecord(f"field {field}: nested deeper than the limit of {MAX_DEPTH} levels.")
