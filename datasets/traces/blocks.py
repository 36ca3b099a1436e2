"""The parts of a message's content: which kind each is, and what is shown of it."""

import json
import re
from typing import Any

from rolecall.datasets.traces.fields import fields_of, first_text

_REASONING = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
_BLOCK_TYPE = re.compile(
    r"(?:input_|output_)?(?:text|image|audio|video|file|document|refusal|data)(?:_url)?"
)


def kind_of(fields: dict[str, Any]) -> str:
    """`call`, `result` or `reasoning` for a block or item that is one, else nothing."""
    kind = first_text(fields, ("type",))
    if kind in _REASONING:
        return "reasoning"
    if kind.endswith(("tool_result", "_call_output")) or (not kind and "call_id" in fields):
        return "result"
    is_bare_call = not kind and "name" in fields and "arguments" in fields  # As AutoGen writes it.
    return "call" if kind.endswith(("tool_use", "_call")) or is_bare_call else ""


def blocks_of(content: Any) -> list[Any]:
    return [] if content is None else content if isinstance(content, list) else [content]


def is_result(block: Any) -> bool:
    return isinstance(block, dict) and kind_of(fields_of(block)) == "result"


def is_block(block: Any) -> bool:
    if not isinstance(block, dict):
        return False
    fields = fields_of(block)
    kind = first_text(fields, ("type",)).casefold()
    # A tool's own data about a file has neither a source nor the field that its type names.
    carries = {"text", "source", "image_url", "file_id", "data", kind}.intersection(fields)
    return bool(_BLOCK_TYPE.fullmatch(kind) and carries)


def text_of(block: Any) -> str:
    if block is None or isinstance(block, str):
        return (block or "").strip()
    fields = fields_of(block) if isinstance(block, dict) else {}
    kind = first_text(fields, ("type",)).casefold()
    if kind in _REASONING or fields.get("thought") is True:
        return ""
    if isinstance(fields.get("text"), str) or kind.endswith(("text", "refusal")):
        return first_text(fields, ("text", "refusal"))
    if not kind:
        return json_text(block)
    return f"({re.sub(r'^(?:input|output)_|_url$', '', kind)[:40]} not shown)"


def json_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
