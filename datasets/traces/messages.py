"""Chat messages of any provider or framework, as plain turns.

Only the fields named here are read, so no other can reach a prompt.
"""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from rolecall.core.arguments import slug
from rolecall.datasets.traces.trace import BadRecord, Message

MAX_DEPTH = 100
EMPTY = "(an empty message)"

_ROLE_KEYS = ("role", "speaker", "from", "source", "sender", "author", "agent")
_NAME_KEYS = ("name", "speaker", "sender", "agent_name", "agent")
_CONTENT_KEYS = ("content", "text", "value", "message", "parts")
_CALL_KEYS = ("tool_calls", "function_call")
_RESULT_ID_KEYS = ("tool_call_id", "tool_use_id", "call_id")
_REASONING = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "gpt", "model"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function", "observation", "ipython", "tool_result"), "tool"),
}
_ASIDE = re.compile(r"(.+?) ?(\([^()]*\))")
_LEADING_REASONING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """What all spellings of one key, role or speaker have in common."""
    return slug(unicodedata.normalize("NFKC", name)).rstrip(".:")


def fields_of(record: dict[str, Any]) -> dict[str, Any]:
    """With keys in any letter case."""
    return {plain_name(key): value for key, value in record.items()}


def first_text(fields: dict[str, Any], keys: Sequence[str]) -> str:
    texts = (value.strip() for key in keys if isinstance(value := fields.get(key), str))
    return next(filter(None, texts), "")


def is_message(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    fields = _unwrapped(item)
    says = any(key in fields for key in (*_CONTENT_KEYS, *_CALL_KEYS))
    return (says and bool(_role(fields))) or _kind(fields) in ("call", "result", "reasoning")


def read_messages(items: Sequence[Any], field: str = "messages") -> list[Message]:
    """Raises `BadRecord`, naming the message as an item of `field`."""
    _check_depth(items, field)
    reader = _Reader()
    for index, item in enumerate(items):
        try:
            reader.add(item)
        except BadRecord as error:
            raise BadRecord(f"field {field}[{index}]: {error}") from None
    return reader.messages


class _Reader:
    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.tools: dict[str, str] = {}
        """The tool that each call's id belongs to."""
        self.latest_calls: list[str] = []
        self.answered = False

    def add(self, item: Any) -> None:
        if not isinstance(item, dict):
            raise BadRecord(
                f"a message must be an object with a role and content; got {item!r:.60}."
            )
        fields = _unwrapped(item)
        role = _role(fields)
        standard = ROLES.get(plain_name(role))
        if not role:
            self._add_item(fields)
        elif standard == "tool" and not any(map(_is_result, _blocks(_content(fields)))):
            self._result(fields)
        else:
            self._add_speech(fields, role, standard)

    def _add_item(self, fields: dict[str, Any]) -> None:
        """OpenAI's Responses API lists calls and results beside the messages, with no role."""
        kind = _kind(fields)
        if kind == "result":
            self._result(fields)
        elif kind == "call":
            call = self._call(fields)
            if self.messages and (last := self.messages[-1]).role == "assistant":
                text = call if last.text == EMPTY else f"{last.text}\n{call}"
                self.messages[-1] = Message(last.speaker, text, "assistant")
            else:
                self.messages.append(Message("assistant", call, "assistant"))
        elif kind != "reasoning":
            raise BadRecord("the message names no speaker. Give it a role or a name.")

    def _add_speech(self, fields: dict[str, Any], role: str, standard: str | None) -> None:
        # On a user's message, `agent` is the one spoken to.
        keys = _NAME_KEYS[:3] if standard == "user" else _NAME_KEYS
        name = "system" if standard == "system" else first_text(fields, keys) or role
        # Magentic-One writes "Orchestrator (thought)" and "Orchestrator (-> WebSurfer)".
        split = _ASIDE.fullmatch(name[:200])
        name, aside = (split[1], f"{split[2]} ") if split else (name, "")
        speaker = ROLES.get(plain_name(name), name)
        before = len(self.messages)
        parts: list[str] = []

        def flush() -> None:
            if text := "\n".join(filter(None, parts)):
                hint: Any = standard if standard in ("user", "assistant") else "other"
                self.messages.append(Message(speaker, aside + text, hint))
            parts.clear()

        for block in _blocks(_content(fields)):
            if _is_result(block):
                flush()
                self._result(fields_of(block))
            elif isinstance(block, dict) and _kind(fields_of(block)) == "call":
                parts.append(self._call(call := fields_of(block)))
                if "result" in call:  # Inspect keeps a provider's own tool's result in the call.
                    flush()
                    self._result({**call, "content": call["result"]})
            else:
                text = _text(block)
                parts.append(
                    text if speaker == "user" else _LEADING_REASONING.sub("", text).strip()
                )
        parts.append(first_text(fields, ("refusal",)))
        parts += (self._call(fields_of(call)) for call in _calls(fields))
        if not any(parts) and len(self.messages) == before and speaker != "system":
            parts.append(EMPTY)
        flush()

    def _call(self, fields: dict[str, Any]) -> str:
        function = fields.get("function")
        spec = fields_of(function) if isinstance(function, dict) else fields
        name = first_text(spec, ("name", "function", "tool", "tool_name", "type"))
        if not name:
            raise BadRecord("a tool call names no tool.")
        keys = ("arguments", "input", "args", "parameters", "action")
        arguments: Any = next((spec[key] for key in keys if spec.get(key) not in (None, "")), {})
        if isinstance(arguments, str):
            with suppress(
                ValueError, RecursionError
            ):  # Models do write arguments that are not JSON.
                arguments = json.loads(arguments)
            _check_depth(arguments, "arguments")
        if self.answered:
            self.latest_calls, self.answered = [], False
        self.latest_calls.append(name)
        self.tools[first_text(fields, ("call_id", "id"))] = name
        return f"Calls {name}({arguments if isinstance(arguments, str) else _json(arguments)})"

    def _result(self, fields: dict[str, Any]) -> None:
        content = fields["output"] if "output" in fields else _content(fields)
        blocks = _blocks(content)
        # A list that a tool returned is data, even if its items have a field called "type".
        as_blocks = all(isinstance(block, str) or _is_block(block) for block in blocks)
        text = "\n".join(filter(None, map(_text, blocks))) if as_blocks else _json(content)
        error = fields.get("error")
        message = first_text(error if isinstance(error, dict) else {"message": error}, ("message",))
        if message and message not in text:
            text = f"{message}\n{text}".strip()
        if (error or fields.get("is_error") is True) and text[:5].casefold() != "error":
            text = f"Error: {text}".strip()
        call_id = first_text(fields, _RESULT_ID_KEYS)
        name = (call_id and self.tools.get(call_id)) or first_text(fields, ("name", "function"))
        # After a lone call the name says nothing new, and not every format has it.
        heading = f"From {name}: " if name and self.latest_calls != [name] else ""
        self.answered = True
        self.messages.append(Message("tool", heading + (text or "(no output)")))


def _unwrapped(item: dict[str, Any]) -> dict[str, Any]:
    fields = fields_of(item)
    if "role" not in fields and isinstance(fields.get("data"), dict):  # As LangChain saves it.
        return {**fields_of(fields["data"]), "type": fields.get("type")}
    return fields


def _role(fields: dict[str, Any]) -> str:
    if role := first_text(fields, _ROLE_KEYS):
        return role
    kind = first_text(fields, ("type",))
    if plain_name(kind) in ROLES:
        return kind
    return "" if _kind(fields) else first_text(fields, _NAME_KEYS)


def _kind(fields: dict[str, Any]) -> str:
    """`call`, `result` or `reasoning` for a block or item that is one, else nothing."""
    kind = first_text(fields, ("type",))
    if kind in _REASONING:
        return "reasoning"
    if kind.endswith(("tool_result", "_call_output")) or (not kind and "call_id" in fields):
        return "result"
    is_bare_call = not kind and "name" in fields and "arguments" in fields  # As AutoGen writes it.
    return "call" if kind.endswith(("tool_use", "_call")) or is_bare_call else ""


def _content(fields: dict[str, Any]) -> Any:
    present = [fields[key] for key in _CONTENT_KEYS if key in fields]
    known = {*_ROLE_KEYS, *_NAME_KEYS, *_RESULT_ID_KEYS, "type", "id", "is_error", "output"}
    speaks = present or any(fields.get(key) for key in (*_CALL_KEYS, "refusal"))
    if not speaks and (others := [key for key in fields if key not in known and fields[key]]):
        raise BadRecord(f"the field content is missing; the message has {', '.join(others[:5])}.")
    return next((value for value in present if value is not None), None)


def _calls(fields: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for key in _CALL_KEYS:
        for call in _blocks(fields.get(key) or None):
            if not isinstance(call, dict):
                raise BadRecord(f"{key} must hold objects with a name; got {call!r:.60}.")
            yield call


def _blocks(content: Any) -> list[Any]:
    return [] if content is None else content if isinstance(content, list) else [content]


def _is_result(block: Any) -> bool:
    return isinstance(block, dict) and _kind(fields_of(block)) == "result"


_BLOCK_TYPE = re.compile(
    r"(?:input_|output_)?(?:text|image|audio|video|file|document|refusal|data)(?:_url)?"
)


def _is_block(block: Any) -> bool:
    if not isinstance(block, dict):
        return False
    fields = fields_of(block)
    kind = first_text(fields, ("type",)).casefold()
    # A tool's own data about a file has neither a source nor the field that its type names.
    carries = {"text", "source", "image_url", "file_id", "data", kind}.intersection(fields)
    return bool(_BLOCK_TYPE.fullmatch(kind) and carries)


def _text(block: Any) -> str:
    if block is None or isinstance(block, str):
        return (block or "").strip()
    fields = fields_of(block) if isinstance(block, dict) else {}
    kind = first_text(fields, ("type",)).casefold()
    if kind in _REASONING or fields.get("thought") is True:
        return ""
    if isinstance(fields.get("text"), str) or kind.endswith(("text", "refusal")):
        return first_text(fields, ("text", "refusal"))
    if not kind:
        return _json(block)
    return f"({re.sub(r'^(?:input|output)_|_url$', '', kind)[:40]} not shown)"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _check_depth(value: Any, field: str) -> None:
    level = [value]
    for _ in range(MAX_DEPTH):
        nested = (
            v.values() if isinstance(v, dict) else v for v in level if isinstance(v, dict | list)
        )
        level = [item for items in nested for item in items if isinstance(item, dict | list)]
        if not level:
            return
    raise BadRecord(f"field {field}: nested deeper than the limit of {MAX_DEPTH} levels.")
