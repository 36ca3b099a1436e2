"""Chat messages of any provider or framework, as steps.

Only known fields are read here, and `accounting` sees to the rest. Inspect's `messages_from_*`
would drop speakers' names, unknown blocks and the messages' places, which an audit needs.
"""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from inspect_ai.model import ChatMessage, ChatMessageTool
from inspect_ai.tool import ToolCall, ToolCallError

from rolecall.datasets.traces import CALL, MESSAGE
from rolecall.datasets.traces.formats.content import (
    block_text,
    blocks_of,
    json_text,
    kind_of,
    result_text,
    scrubbed,
    without_reasoning,
)
from rolecall.datasets.traces.formats.fields import (
    check_depth,
    fields_of,
    first_text,
    first_value,
    has,
    without,
)
from rolecall.datasets.traces.transcript import (
    NOT_RECORDED,
    ROLES,
    UNNAMED_ERROR,
    BadRecord,
    StatedRole,
    Step,
    message_from,
    plain_name,
    text_step,
)

_NOT_SPEECH = {*MESSAGE.role, *MESSAGE.name, *MESSAGE.result_id, *MESSAGE.result, "type", "error"}
_KNOWN_KEYS = set[str]().union(*vars(MESSAGE).values())
_NOT_ARGUMENTS = {*_KNOWN_KEYS, *CALL.tool, *CALL.arguments, "index"}
_STATED_ROLES: dict[str | None, StatedRole] = {"user": "user", "assistant": "assistant"}
_REASONING_KEY = re.compile("reasoning|thinking|thoughts|signature|encrypted")
_OUTPUT_AS_SPEECH = re.compile(r"\s*<(?:tool_response|tool_result|function_results)>")
_NAME_WITH_ASIDE = re.compile(r"(.+?) ?(\([^()]*\))")


def is_message(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    fields = _unwrapped(item)
    speaks = any(key in fields for key in (*MESSAGE.content, *MESSAGE.calls))
    return bool((speaks and _role_of(fields)) or kind_of(fields))


def read_messages(
    items: Sequence[Any], omitted: set[str], name: str = "messages", numbers: Sequence[int] = ()
) -> list[Step]:
    """Read the list called `name`, and add the kinds of content that are left out to `omitted`.

    `numbers` has each item's step, where that is not its place in the list.
    """
    check_depth(items, name)
    reader = _Reader(omitted)
    for index, item in enumerate(items):
        reader.number = numbers[index] if numbers else index
        try:
            reader.add(item)
        except BadRecord as error:
            raise BadRecord(f"field {name}[{index}]: {error}") from None
    return reader.steps


@dataclass
class _Reader:
    omitted: set[str]
    steps: list[Step] = field(default_factory=list)
    number: int = 0
    tools_by_call_id: dict[str, str] = field(default_factory=dict)
    latest_tools: list[str] = field(default_factory=list)
    """The tools of the latest round of calls."""
    answered: bool = False

    def add(self, item: Any) -> None:
        if not isinstance(item, dict):
            problem = f"a message must be an object with a role and content; got {item!r:.60}."
            raise BadRecord(problem)
        fields = _unwrapped(item)
        if is_message(fields.get("message")) or has(fields.get("message"), "content"):
            fields = without(fields, "message") | _unwrapped(fields["message"])
        if not (role := _role_of(fields)):
            self._add_item(fields)
            return
        standard = ROLES.get(plain_name(role))
        content = (
            first_value(fields, *MESSAGE.content) if standard == "tool" else _content_of(fields)
        )
        if standard == "user" and isinstance(content, str) and _OUTPUT_AS_SPEECH.match(content):
            self._add_result({"content": content})
        elif standard == "tool" and "result" not in map(kind_of, blocks_of(content)):
            self._add_result(fields)
        else:
            self._add_speech(fields, role, content)

    def _add_item(self, fields: dict[str, Any]) -> None:
        """OpenAI's Responses API lists calls and results beside the messages, with no role."""
        kind = kind_of(fields)
        if kind == "result":
            self._add_result(fields)
        elif kind == "call":
            last = self.steps[-1] if self.steps and self.steps[-1].role == "assistant" else None
            speaker, continues = last.speaker if last else "assistant", bool(last and last.content)
            if last and not continues:
                self.steps.pop()
            message = message_from(speaker, "", [self._call(fields)])
            self.steps.append(Step(speaker, message, self.number, "assistant", continues=continues))
            self._add_inline_result(fields)
        elif kind == "reasoning":
            self.omitted.add("reasoning")
        elif first_text(fields, "type") and fields.keys().isdisjoint(MESSAGE.content):
            self.steps.append(text_step("system", block_text(fields), self.number))
        else:
            raise BadRecord("the message names no speaker. Give it a role or a name.")

    def _add_speech(self, fields: dict[str, Any], role: str, content: Any) -> None:
        """One message is several steps if it holds results."""
        speaker, aside = _speaker_of(fields, role)
        stated = _STATED_ROLES.get(ROLES.get(plain_name(role)), "other")
        first = len(self.steps)
        reasons = any(
            fields[key] and _REASONING_KEY.search(key) for key in fields.keys() - _KNOWN_KEYS
        )
        parts: list[str | ToolCall] = []

        def end_step(even_if_empty: bool = False) -> None:
            if parts or even_if_empty:
                message, offsets = _message_of(speaker, parts)
                self.steps.append(Step(speaker, message, self.number, stated, aside, offsets))
            parts.clear()

        for block in blocks_of(content):
            kind = kind_of(block)
            if kind == "reasoning":
                reasons = True
            elif kind == "result":
                end_step()
                self._add_result(fields_of(block))
            elif kind == "call":
                parts.append(self._call(call := fields_of(block)))
                if any(key in call for key in MESSAGE.result):
                    end_step()
                    self._add_inline_result(call)
            elif text := block_text(block):
                spoken = text if speaker == "user" else without_reasoning(text)
                reasons |= spoken != text
                parts += filter(None, [spoken])
        calls = list(_calls_of(fields))
        parts += filter(None, [first_text(fields, "refusal"), *map(self._call, calls)])
        end_step(even_if_empty=len(self.steps) == first and speaker != "system" and not reasons)
        for result in (*calls, *blocks_of(first_value(fields, *MESSAGE.results_beside))):
            self._add_inline_result(fields_of(result) if isinstance(result, dict) else {})
        if reasons:
            self.omitted.add("reasoning")

    def _call(self, fields: dict[str, Any]) -> ToolCall:
        spec = fields_of(fields["function"]) if has(fields.get("function")) else fields
        if not (tool := first_text(spec, *CALL.tool)):
            raise BadRecord("a tool call names no tool.")
        if self.answered:
            self.latest_tools, self.answered = [], False
        self.latest_tools.append(tool)
        call_id = first_text(fields, *CALL.id)
        self.tools_by_call_id[call_id] = tool
        if isinstance(arguments := _arguments_of(spec), dict):
            return ToolCall(call_id, tool, scrubbed(arguments))
        text = arguments if isinstance(arguments, str) else json_text(arguments)
        return ToolCall(call_id, tool, {"input": text}, type="custom")

    def _add_inline_result(self, call: dict[str, Any]) -> None:
        """A tool that the provider runs has its result in the call."""
        if any(call.get(key) not in (None, "") for key in (*MESSAGE.result, "error")):
            self._add_result(call)

    def _add_result(self, fields: dict[str, Any]) -> None:
        text, error = _result_of(fields), fields.get("error")
        reason = first_text(error if isinstance(error, dict) else {"message": error}, "message")
        failed = error or fields.get("is_error") is True or fields.get("status") == "error"
        call_id = first_text(fields, *MESSAGE.result_id)
        tool = call_id and self.tools_by_call_id.get(call_id)
        tool = tool or first_text(fields, "name", "function")
        message = ChatMessageTool(
            id="",
            content=text,
            tool_call_id=call_id,
            function=tool or next(reversed(self.latest_tools), None),
            error=ToolCallError(
                "unknown", "" if reason in text or (text and reason == UNNAMED_ERROR) else reason
            )
            if failed
            else None,
        )
        names_tool = bool(tool) and self.latest_tools != [tool]
        self.steps.append(Step("tool", message, self.number, names_tool=names_tool))
        self.answered = True


def _result_of(fields: dict[str, Any]) -> str:
    """It is empty only if the file says that the result was."""
    given = [fields[key] for key in (*MESSAGE.content, *MESSAGE.result) if key in fields]
    content = next((value for value in given if value not in (None, "")), None)
    if len(blocks := blocks_of(content)) == 1 and has(blocks[0], "type", "response"):
        content = blocks[0]["response"]  # Gemini's own wrapping of a result.
    if content is not None:
        return result_text(content)
    rest = without(fields, *_KNOWN_KEYS, *CALL.tool, *CALL.arguments)
    rest = {k: v for k, v in rest.items() if v not in (None, "") and not k.endswith("id")}
    if rest and (not given or any(isinstance(value, str | list | dict) for value in rest.values())):
        return json_text(scrubbed(rest, True))
    return "" if given or fields.get("error") else NOT_RECORDED


def _message_of(speaker: str, parts: list[str | ToolCall]) -> tuple[ChatMessage, list[int]]:
    """With each call's offset in the text, since Inspect's messages keep the two apart."""
    text, calls, offsets = "", [], []
    for part in parts:
        if isinstance(part, str):
            text += f"\n{part}" if text else part
        else:
            calls.append(part)
            offsets.append(len(text))
    return message_from(speaker, text, calls), offsets


def _unwrapped(item: dict[str, Any]) -> dict[str, Any]:
    """A message's fields, out of the envelopes that LangChain and Google's ADK put them in."""
    fields = fields_of(item)
    if "role" not in fields and isinstance(fields.get("data"), dict):
        fields = {**fields_of(fields["data"]), "type": fields.get("type")}
    elif "lc" in fields and isinstance(fields.get("kwargs"), dict):
        path = fields.get("id")
        kind = re.sub("Message.*", "", str(path[-1])) if isinstance(path, list) and path else ""
        fields = {**fields_of(fields["kwargs"]), "type": kind}
    elif has(fields.get("content"), "parts"):
        fields = {**fields, **fields_of(fields["content"]), "content": None}
    if isinstance(more := fields.get("additional_kwargs"), dict):
        # LangChain has a call both there and in its own spelling.
        repeated = MESSAGE.calls if first_value(fields, *MESSAGE.calls) else ()
        filled = {key: value for key, value in fields.items() if value or key not in more}
        fields = without(fields_of(more), *repeated) | filled
    return fields


def _role_of(fields: dict[str, Any]) -> str:
    if role := first_text(fields, *MESSAGE.role):
        return role
    if plain_name(kind := first_text(fields, "type")) in ROLES and kind_of(fields) != "call":
        return kind
    return "" if kind_of(fields) else first_text(fields, *MESSAGE.name)


def _speaker_of(fields: dict[str, Any], role: str) -> tuple[str, str]:
    """With any aside: Magentic-One writes "Orchestrator (-> WebSurfer)"."""
    standard = ROLES.get(plain_name(role))
    keys = MESSAGE.user_name if standard == "user" else MESSAGE.name
    name = "system" if standard == "system" else first_text(fields, *keys) or role
    if name == role and standard == "assistant":
        name = first_text(fields, "author") or name
    split = _NAME_WITH_ASIDE.fullmatch(name[:200])
    name, aside = split.groups() if split else (name, "")
    return ROLES.get(plain_name(name), unicodedata.normalize("NFC", name)), aside


def _content_of(fields: dict[str, Any]) -> Any:
    present = [fields[key] for key in MESSAGE.content if key in fields]
    if not present and not first_value(fields, *MESSAGE.calls, "refusal"):
        rest = without(fields, *_NOT_SPEECH, *MESSAGE.bookkeeping)
        others = [key for key in rest if rest[key] and not _REASONING_KEY.search(key)][:5]
        if others:
            raise BadRecord(f"the field content is missing; the message has {', '.join(others)}.")
    return next((value for value in present if value or value == 0), None)


def _calls_of(fields: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for key in MESSAGE.calls:
        for call in blocks_of(fields.get(key) or None):
            if not isinstance(call, dict):
                raise BadRecord(f"{key} must hold objects with a name; got {call!r:.60}.")
            yield fields_of(call)


def _arguments_of(call: dict[str, Any]) -> Any:
    given = [call[key] for key in CALL.arguments if call.get(key) not in (None, "")]
    if not given:  # A provider's own tools each have a field of their own, such as `code`.
        rest = without(call, *_NOT_ARGUMENTS)
        return scrubbed({k: v for k, v in rest.items() if v and not k.endswith("id")}, True)
    arguments = given[0]
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):  # Models do write arguments that are not JSON.
            arguments = json.loads(arguments)
        check_depth(arguments, "arguments")
    return arguments
