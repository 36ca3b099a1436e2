"""Chat messages of any provider or framework, as plain turns.

Only the fields named here are read, so no other can reach a prompt.
"""

import json
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rolecall.datasets.traces import layout, parts
from rolecall.datasets.traces.blocks import (
    blocks_of,
    is_block,
    is_result,
    json_text,
    kind_of,
    text_of,
)
from rolecall.datasets.traces.fields import ROLES, fields_of, first_text, plain_name
from rolecall.datasets.traces.parts import check_depth, scrubbed
from rolecall.datasets.traces.trace import BadRecord, Message

MAX_DEPTH = parts.MAX_DEPTH
EMPTY = "(an empty message)"

_OUTPUT_AS_SPEECH = re.compile(r"\s*<(?:tool_response|tool_result|function_results)>")
_TOOL_KEYS = ("name", "function", "function_name", "tool", "tool_name", "toolname", "type")
_HINTS = ("user", "assistant")
_ASIDE = re.compile(r"(.+?) ?(\([^()]*\))")
_LEADING_REASONING = re.compile(
    r"\A\s*<(think|thinking)>.*?(?:</\1>|\Z)|\A(?:(?!<think>).)*?^</think>",
    re.DOTALL | re.MULTILINE,
)


def is_message(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    fields = layout.unwrapped(item)
    says = any(key in fields for key in (*layout.CONTENT_KEYS, *layout.CALL_KEYS))
    return (says and bool(layout.role_of(fields))) or kind_of(fields) in (
        "call",
        "result",
        "reasoning",
    )


def read_messages(
    items: Sequence[Any], field: str = "messages", *, _unshown: set[str] | None = None
) -> list[Message]:
    """Raises `BadRecord`, naming the message as an item of `field`.

    The kinds of thing that were left out are added to `_unshown`.
    """
    check_depth(items, field)
    reader = _Reader(set() if _unshown is None else _unshown)
    for index, item in enumerate(items):
        try:
            reader.add(item, index)
        except BadRecord as error:
            raise BadRecord(f"field {field}[{index}]: {error}") from None
    return reader.messages


class _Reader:
    def __init__(self, unshown: set[str]) -> None:
        self.unshown, self.step = unshown, 0
        self.called: list[str] = []
        """The tools of the calls that no message holds yet."""
        self.messages: list[Message] = []
        self.tools: dict[str, str] = {}
        """The tool that each call's id belongs to."""
        self.latest_calls: list[str] = []
        self.answered = False

    def add(self, item: Any, index: int) -> None:
        if not isinstance(item, dict):
            raise BadRecord(
                f"a message must be an object with a role and content; got {item!r:.60}."
            )
        fields = layout.unwrapped(item)
        if is_message(inner := fields.get("message", {})):
            fields = {
                **{k: v for k, v in fields.items() if k != "message"},
                **layout.unwrapped(inner),
            }
        self.step = step if isinstance(step := fields.pop("_step", None), int) else index
        role = layout.role_of(fields)
        standard = ROLES.get(plain_name(role))
        if not role:
            self._add_item(fields)
            return
        self.unshown.update(layout.unshown_of(fields))
        content = layout.content_of(fields)
        if standard == "user" and isinstance(content, str) and _OUTPUT_AS_SPEECH.match(content):
            self._result({"content": content})
        elif standard == "tool" and not any(map(is_result, blocks_of(content))):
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
            last = self.messages[-1] if self.messages else Message("", "")
            joins = last.role == "assistant"
            self._say(last.speaker if joins else "assistant", call, "assistant")
            if joins and last.text == EMPTY:
                del self.messages[-2]
            elif joins:
                self.messages[-1] = replace(self.messages[-1], _continues=True)
            self._own_result(fields)
        elif kind == "reasoning":
            self.unshown.add("reasoning")
        elif first_text(fields, ("type",)) and not any(
            key in fields for key in layout.CONTENT_KEYS
        ):
            self._say("system", text_of(fields))
        else:
            raise BadRecord("the message names no speaker. Give it a role or a name.")

    def _say(self, speaker: str, text: str, role: Any = "other") -> None:
        self.messages.append(Message(speaker, text, role, self.step, tuple(self.called)))
        self.called.clear()

    def _own_result(self, call: dict[str, Any]) -> None:
        """A tool that the provider runs has its result in the call."""
        if any(call.get(key) not in (None, "") for key in (*layout.RESULT_KEYS, "error")):
            self._result(call)

    def _add_speech(self, fields: dict[str, Any], role: str, standard: str | None) -> None:
        # On a user's message, `agent` is the one spoken to.
        keys = layout.NAME_KEYS[:3] if standard == "user" else layout.NAME_KEYS
        name = "system" if standard == "system" else first_text(fields, keys) or role
        if name == role and standard and (author := first_text(fields, ("author",))):
            name = author if standard == "assistant" else name
        # Magentic-One writes "Orchestrator (thought)" and "Orchestrator (-> WebSurfer)".
        split = _ASIDE.fullmatch(name[:200])
        name, aside = (split[1], f"{split[2]} ") if split else (name, "")
        speaker = ROLES.get(plain_name(name), unicodedata.normalize("NFC", name))
        before = len(self.messages)
        parts: list[str] = []

        def flush() -> None:
            if text := "\n".join(filter(None, parts)):
                self._say(speaker, aside + text, standard if standard in _HINTS else "other")
            parts.clear()

        for block in blocks_of(layout.content_of(fields)):
            if is_result(block):
                flush()
                self._result(fields_of(block))
            elif isinstance(block, dict) and kind_of(fields_of(block)) == "call":
                parts.append(self._call(call := fields_of(block)))
                if any(key in call for key in layout.RESULT_KEYS):
                    flush()
                    self._own_result(call)
            else:
                text = text_of(block)
                thinks = speaker != "user" and "think" in text
                parts.append(_LEADING_REASONING.sub("", text).strip() if thinks else text)
                hidden = isinstance(block, dict) and kind_of(fields_of(block)) == "reasoning"
                if hidden or parts[-1] != text:
                    self.unshown.add("reasoning")
        parts.append(first_text(fields, ("refusal",)))
        parts += (self._call(fields_of(call)) for call in layout.calls_of(fields))
        if not any(parts) and len(self.messages) == before and speaker != "system":
            parts.append(EMPTY)
        flush()

    def _call(self, fields: dict[str, Any]) -> str:
        function = fields.get("function")
        spec = fields_of(function) if isinstance(function, dict) else fields
        name = first_text(spec, _TOOL_KEYS)
        if not name:
            raise BadRecord("a tool call names no tool.")
        given = (spec[key] for key in layout.ARGUMENT_KEYS if spec.get(key) not in (None, ""))
        # A provider's own tools each have a field of their own, such as `code` or `queries`.
        named = {*layout.KNOWN, *_TOOL_KEYS, *layout.ARGUMENT_KEYS, "index"}
        rest = {k: v for k, v in spec.items() if v and k not in named and not k.endswith("id")}
        arguments: Any = next(given, None)
        arguments = scrubbed(rest, strictly=True) if arguments is None else arguments
        if isinstance(arguments, str):
            # Models do write arguments that are not JSON.
            with suppress(ValueError, RecursionError):
                arguments = json.loads(arguments)
            check_depth(arguments, "arguments")
        if self.answered:
            self.latest_calls, self.answered = [], False
        self.latest_calls.append(name)
        self.called.append(name)
        self.tools[first_text(fields, ("call_id", "tool_call_id", "toolcallid", "id"))] = name
        return f"Calls {name}({arguments if isinstance(arguments, str) else json_text(arguments)})"

    def _result(self, fields: dict[str, Any]) -> None:
        given = [
            fields[key]
            for key in (*layout.CONTENT_KEYS, *layout.RESULT_KEYS)
            if fields.get(key) is not None
        ]
        content = next((each for each in given if each != ""), None)
        self.unshown.update(
            "a second field of a result" for each in given if each and each != content
        )
        content = scrubbed(content)
        blocks = blocks_of(content)
        # A list that a tool returned is data, even if its items have a field called "type".
        as_blocks = all(isinstance(block, str) or is_block(block) for block in blocks)
        text = "\n".join(filter(None, map(text_of, blocks))) if as_blocks else json_text(content)
        error = fields.get("error")
        message = first_text(error if isinstance(error, dict) else {"message": error}, ("message",))
        if message and message not in text:
            text = f"{message}\n{text}".strip()
        failed = error or fields.get("is_error") is True or fields.get("status") == "error"
        if failed and text[:5].casefold() != "error":
            text = f"Error: {text}".strip()
        call_id = first_text(fields, layout.RESULT_ID_KEYS)
        name = (call_id and self.tools.get(call_id)) or first_text(fields, ("name", "function"))
        # After a lone call the name says nothing new, and not every format has it.
        heading = f"From {name}: " if name and self.latest_calls != [name] else ""
        self.answered = True
        tools = (name,) if name else tuple(self.latest_calls[-1:])
        self.messages.append(
            Message("tool", heading + (text or "(no output)"), "other", self.step, tools)
        )
