"""The parts of a message's content: which kind each is, and what is shown of it."""

import json
import re
from typing import Any

from rolecall.datasets.traces.fields import fields_of, first_text
from rolecall.datasets.traces.parts import _REASONING, scrubbed, typed

_BLOCK_TYPE = re.compile(
    r"(?:input_|output_)?(?:text|image|audio|video|file|document|refusal|data)(?:_url)?"
)
_MEDIA = re.compile(r"image|audio|video|file|document|screenshot|blob|uri|binary")
_RESULT_ENDINGS = (
    "tool_result",
    "_call_output",
    "tool_call_response",
    "tool-result",
    "tool-return",
)
_CALL_ENDINGS = ("tool_use", "_call", "tool-call", "approval_request")


def kind_of(fields: dict[str, Any]) -> str:
    """`call`, `result` or `reasoning` for a block or item that is one, else nothing."""
    kind = first_text(fields, ("type",))
    if kind in _REASONING or kind.startswith("reasoning") or fields.get("thought") is True:
        return "reasoning"
    if kind.endswith(_RESULT_ENDINGS) or (not kind and "call_id" in fields):
        return "result"
    is_bare_call = not kind and "name" in fields and "arguments" in fields  # As AutoGen writes it.
    return "call" if kind.endswith(_CALL_ENDINGS) or is_bare_call else ""


def blocks_of(content: Any) -> list[Any]:
    return (
        []
        if content is None
        else [*map(typed, content if isinstance(content, list) else [content])]
    )


def is_result(block: Any) -> bool:
    return isinstance(block, dict) and kind_of(fields_of(block)) == "result"


def is_block(block: Any) -> bool:
    if not isinstance(block, dict):
        return False
    fields = fields_of(block)
    kind = first_text(fields, ("type",)).casefold()
    if fields.keys() in ({"text"}, {"json"}):  # As Bedrock and Gemini write them.
        return True
    # A tool's own data about a file has neither a source nor the field that its type names.
    carries = {"text", "source", "image_url", "file_id", "data", kind}.intersection(fields)
    return bool(_BLOCK_TYPE.fullmatch(kind) and carries)


def text_of(block: Any) -> str:
    if block is None or isinstance(block, str):
        return (block or "").strip()
    fields = fields_of(block) if isinstance(block, dict) else {}
    kind = first_text(fields, ("type",)).casefold()
    if kind_of(fields) == "reasoning":
        return ""
    if isinstance(fields.get("text"), str) or kind.endswith(("text", "refusal")):
        said = next((fields[key] for key in ("text", "refusal", "content") if fields.get(key)), "")
        return said.strip() if isinstance(said, str) else json_text(said)
    if kind == "compaction":
        return first_text(fields, ("content",)) or "(the conversation was compacted here)"
    source = fields.get("source")
    if kind == "document" and isinstance(source, dict) and source.get("type") == "text":
        return first_text(source, ("data",))
    if _MEDIA.search(kind) and (_BLOCK_TYPE.fullmatch(kind) or len(kind.split("_")) < 3):
        return f"({re.sub(r'^(?:input|output)_|_url$', '', kind)[:40]} not shown)"
    shown = scrubbed(fields.get("json", block) if len(fields) == 1 else block, strictly=bool(kind))
    return "" if fields and shown == {} else json_text(shown)


def json_text(value: Any) -> str:
    return json.dumps(scrubbed(value), ensure_ascii=False, default=str)
