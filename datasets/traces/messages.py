"""Chat messages of any provider or framework, as plain turns.

Only the fields named here are read, so no other can reach a prompt.
"""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from rolecall.datasets.traces.blocks import (
    blocks_of,
    is_block,
    is_result,
    json_text,
    kind_of,
    text_of,
)
from rolecall.datasets.traces.fields import ROLES, fields_of, first_text, plain_name
from rolecall.datasets.traces.trace import BadRecord, Message

MAX_DEPTH = 100
EMPTY = "(an empty message)"

_ROLE_KEYS = ("role", "speaker", "from", "source", "sender", "author", "agent")
_NAME_KEYS = ("name", "speaker", "sender", "agent_name", "agent")
_CONTENT_KEYS = ("content", "text", "value", "message", "parts")
_CALL_KEYS = ("tool_calls", "function_call")
_RESULT_ID_KEYS = ("tool_call_id", "tool_use_id", "call_id")
_ASIDE = re.compile(r"(.+?) ?(\([^()]*\))")
_LEADING_REASONING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)


def is_message(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    fields = _unwrapped(item)
    says = any(key in fields for key in (*_CONTENT_KEYS, *_CALL_KEYS))
    return (says and bool(_role(fields))) or kind_of(fields) in ("call", "result", "reasoning")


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
        elif standard == "tool" and not any(map(is_result, blocks_of(_content(fields)))):
            self._result(fields)
        else:
            self._add_speech(fields, role, standard)

    def _add_item(self, fields: dict[str, Any]) -> None:
        """OpenAI's Responses API lists calls and results beside the messages, with no role."""
        kind = kind_of(fields)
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
        speaker = ROLES.get(plain_name(name), unicodedata.normalize("NFC", name))
        before = len(self.messages)
        parts: list[str] = []

        def flush() -> None:
            if text := "\n".join(filter(None, parts)):
                hint: Any = standard if standard in ("user", "assistant") else "other"
                self.messages.append(Message(speaker, aside + text, hint))
            parts.clear()

        for block in blocks_of(_content(fields)):
            if is_result(block):
                flush()
                self._result(fields_of(block))
            elif isinstance(block, dict) and kind_of(fields_of(block)) == "call":
                parts.append(self._call(call := fields_of(block)))
                if "result" in call:  # Inspect keeps a provider's own tool's result in the call.
                    flush()
                    self._result({**call, "content": call["result"]})
            else:
                text = text_of(block)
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
        return f"Calls {name}({arguments if isinstance(arguments, str) else json_text(arguments)})"

    def _result(self, fields: dict[str, Any]) -> None:
        content = fields["output"] if "output" in fields else _content(fields)
        blocks = blocks_of(content)
        # A list that a tool returned is data, even if its items have a field called "type".
        as_blocks = all(isinstance(block, str) or is_block(block) for block in blocks)
        text = "\n".join(filter(None, map(text_of, blocks))) if as_blocks else json_text(content)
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
    return "" if kind_of(fields) else first_text(fields, _NAME_KEYS)


def _content(fields: dict[str, Any]) -> Any:
    present = [fields[key] for key in _CONTENT_KEYS if key in fields]
    known = {*_ROLE_KEYS, *_NAME_KEYS, *_RESULT_ID_KEYS, "type", "id", "is_error", "output"}
    speaks = present or any(fields.get(key) for key in (*_CALL_KEYS, "refusal"))
    if not speaks and (others := [key for key in fields if key not in known and fields[key]]):
        raise BadRecord(f"the field content is missing; the message has {', '.join(others[:5])}.")
    return next((value for value in present if value is not None), None)


def _calls(fields: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for key in _CALL_KEYS:
        for call in blocks_of(fields.get(key) or None):
            if not isinstance(call, dict):
                raise BadRecord(f"{key} must hold objects with a name; got {call!r:.60}.")
            yield call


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
