"""The blocks of a message's content in any provider's spelling: their kind, and their text."""

import json
import re
from functools import lru_cache
from typing import Any, Literal

from rolecall.datasets.traces import MESSAGE, UNSHOWN, meanings
from rolecall.datasets.traces.formats.fields import (
    fields_of,
    first_text,
    first_value,
    has,
    has_any,
    snake_case,
)
from rolecall.datasets.traces.transcript import UNNAMED_ERROR, plain_name

BlockKind = Literal["call", "result", "reasoning", "label"]

GRADER_WORD = re.compile(rf"(?:\A|[_.])(?:{'|'.join(UNSHOWN.graders)})(?:[_.]|\Z)")

_REFERENCE = re.compile("|".join(UNSHOWN.references))
_TYPES_BY_KEY = meanings("block_types")
_REASONING_TYPES = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
_LEADING_REASONING = re.compile(
    r"\A\s*<(think|thinking)>.*?(?:</\1>|\Z)|\A(?:(?!<think>).)*?^</think>",
    re.DOTALL | re.MULTILINE,
)
_KINDS_BY_TYPE: dict[BlockKind, re.Pattern[str]] = {
    "reasoning": re.compile(r"\A(?:agent_|redacted_|hidden_)?(?:reasoning|thinking)"),
    "result": re.compile(
        r"(?:(?:tool|function|_call)_(?:result|response|return|output)|retry_prompt)(?:_message)?\Z"
    ),
    "call": re.compile(
        r"(?:tool_(?:use|request|invocation)|_call|approval_request)(?:_message)?\Z"
    ),
    "label": GRADER_WORD,
}
_TOOL_PART = re.compile(r"(?:dynamic-)?tool(?:-|\Z)")
_ONLY_IN_A_CALL = ("tool.args", "tool_input", "action_input", "input_parameters")
_NO_ERROR = ("", "none", "null", "false", "0")
_CONTENT_TYPE = re.compile(
    r"(?:input_|output_)?(?:text|image|audio|video|file|document|refusal|data)(?:_url)?"
)
_MEDIA = re.compile(r"image|audio|video|file|document|screenshot|blob|uri|binary")
_SEALED_KEY = re.compile(r"encrypted_?(?:content|index)|thought_?signature", re.IGNORECASE)
_PRIVATE_KEY = re.compile(r"encrypted|signature|thinking|reasoning|redacted", re.IGNORECASE)
_BASE64 = re.compile(r"(?:data:[\w/+.-]+;base64,)?[A-Za-z0-9+/_-]{400,}={0,2}")


def blocks_of(content: Any) -> list[Any]:
    if content is None:
        return []
    return [_with_type(block) for block in (content if isinstance(content, list) else [content])]


def _with_type(block: Any) -> Any:
    """With a `type`, and its fields at the top."""
    if not isinstance(block, dict) or "type" in block:
        return block
    for key, value in block.items():
        name = str(key).replace("_", "").casefold()
        if name in _TYPES_BY_KEY and isinstance(value, dict):
            inner = fields_of(value)
            if name == "executablecode":
                inner = {"name": "code", "arguments": inner}
            call_id = inner.get("tooluseid", inner.get("id"))
            return {**inner, "type": _TYPES_BY_KEY[name], "id": call_id}
    return block


def type_of(block: dict[str, Any]) -> str:
    return snake_case(first_text(block, *MESSAGE.type)[:100])


@lru_cache(maxsize=4096)
def _kind_of_type(name: str) -> BlockKind | None:
    return next((kind for kind, pattern in _KINDS_BY_TYPE.items() if pattern.search(name)), None)


def _marked_kind(block: dict[str, Any]) -> BlockKind | None:
    if block.get("thought") is True or block.get("channel") == "analysis":
        return "reasoning"
    is_label = plain_name(first_text(block, "role", "from")[:100]) in UNSHOWN.roles
    return "label" if is_label else _kind_of_type(type_of(block))


def is_withheld(block: dict[str, Any]) -> bool:
    """Whether it is reasoning or a grader's view."""
    return _marked_kind(block) in ("reasoning", "label")


def without_reasoning(text: str) -> str:
    return _LEADING_REASONING.sub("", text).strip() if "think" in text else text


def kind_of(block: Any) -> BlockKind | None:
    """None for ordinary content."""
    if not isinstance(block, dict):
        return None
    fields = fields_of(block)
    if "state" in fields and _TOOL_PART.match(first_text(fields, "type")):
        return "call"
    if (kind := _marked_kind(fields)) or type_of(fields):
        return kind
    if "call_id" in fields:
        return "result"
    is_call = has(fields, "name", "arguments") or has_any(fields, *_ONLY_IN_A_CALL)
    return "call" if is_call else None


def error_text(error: Any) -> str:
    """What a field for an error says, which is empty if it says that there was none."""
    if isinstance(error, dict):
        return first_text(error, "message") or (json_text(error) if any(error.values()) else "")
    if not error or (text := str(error).strip()).casefold() in _NO_ERROR:
        return ""
    return UNNAMED_ERROR if text.casefold() in ("true", "1") else text


def block_text(block: Any) -> str:
    """A block of an unknown type is given as JSON."""
    if block is None or isinstance(block, str):
        return (block or "").strip()
    fields = fields_of(block) if isinstance(block, dict) else {}
    kind = type_of(fields)
    if is_withheld(fields) or kind in ("step_start", "step_finish"):
        return ""
    if isinstance(fields.get("text"), str) or kind.endswith(("text", "refusal", "prompt")):
        text = first_value(fields, "text", "refusal", "content", "value") or ""
        text = first_value(text, "value") or text
        return text.strip() if isinstance(text, str) else json_text(text)
    if kind == "compaction":
        return first_text(fields, "content") or "(the conversation was compacted here)"
    if kind == "document" and first_value(fields.get("source"), "type") == "text":
        return first_text(fields["source"], "data")
    if _MEDIA.search(kind) and (_CONTENT_TYPE.fullmatch(kind) or len(kind.split("_")) < 3):
        return f"({re.sub(r'^(?:input|output)_|_url$', '', kind)[:40]} not shown)"
    data = scrubbed(fields["json"] if fields.keys() == {"json"} else block, strictly=bool(kind))
    return "" if fields and data == {} else json_text(data)


def without_references(content: Any) -> Any:
    """Calls and results stay whole, since a tool may use any name for its fields."""
    if isinstance(content, list):
        return list(map(without_references, content))
    return content if kind_of(_with_type(content)) in ("call", "result") else _masked(content)


def _masked(value: Any) -> Any:
    """A hidden field keeps its name, or a judge might blame the agent for leaving it out."""
    if not isinstance(value, dict):
        return list(map(_masked, value)) if isinstance(value, list) else value
    return {
        key: "(not shown)" if _REFERENCE.fullmatch(snake_case(str(key))) else _masked(inner)
        for key, inner in value.items()
    }


def result_text(content: Any) -> str:
    """A list that a tool returned is data, even if its items have a field called "type"."""
    blocks = blocks_of(scrubbed(content))
    if all(map(_is_content, blocks)):
        return "\n".join(filter(None, map(block_text, blocks)))
    return json_text(content)


def _is_content(block: Any) -> bool:
    if not isinstance(block, dict):
        return isinstance(block, str)
    fields = fields_of(block)
    if fields.keys() in ({"text"}, {"json"}):  # As Bedrock and Gemini write them.
        return True
    # A tool's own data about a file has neither a source nor the field that its type names.
    kind = type_of(fields)
    payload = {"text", "source", "image_url", "file_id", "data", kind}.intersection(fields)
    return bool(_CONTENT_TYPE.fullmatch(kind) and payload)


def json_text(value: Any) -> str:
    return json.dumps(scrubbed(value), ensure_ascii=False, default=str)


def scrubbed(value: Any, strictly: bool = False) -> Any:
    """Without reasoning, encrypted content or encoded files.

    A tool's data may have a `signature`, so such a field goes only `strictly`.
    """
    if isinstance(value, dict):
        hidden = _PRIVATE_KEY if strictly else _SEALED_KEY
        return {k: scrubbed(v, strictly) for k, v in value.items() if not hidden.search(str(k))}
    if isinstance(value, list):
        kept = (item for item in value if first_value(item, "type") not in _REASONING_TYPES)
        return [scrubbed(item, strictly) for item in kept]
    if isinstance(value, str) and _BASE64.fullmatch(value) and len(set(value)) > 32:
        return "(encoded data not shown)"
    return value
