"""Chat messages of any provider or framework, as steps.

Only known fields are read here, and `accounting` sees to the rest. Inspect's `messages_from_*`
would drop speakers' names, unknown blocks and the messages' places, which an audit needs.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from inspect_ai.model import ChatMessage, ChatMessageTool
from inspect_ai.tool import ToolCall, ToolCallError

from rolecall.datasets.traces import CALL, MESSAGE, UNSHOWN
from rolecall.datasets.traces.formats.accounting import without_labels
from rolecall.datasets.traces.formats.content import (
    block_text,
    blocks_of,
    kind_of,
    type_of,
    without_reasoning,
    without_references,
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
from rolecall.datasets.traces.formats.tool_use import (
    KNOWN_KEYS,
    calls_of,
    error_of,
    has_result,
    is_among,
    opened,
    result_of,
    tool_call,
)
from rolecall.datasets.traces.transcript import (
    GRADERS,
    ROLES,
    UNNAMED_ERROR,
    BadRecord,
    StatedRole,
    Step,
    message_from,
    plain_name,
    text_step,
)

_NOT_SPEECH = {
    *MESSAGE.role,
    *MESSAGE.name,
    *MESSAGE.result_id,
    *MESSAGE.result,
    *MESSAGE.type,
    "error",
}
_STATED_ROLES: dict[str | None, StatedRole] = {"user": "user", "assistant": "assistant"}
_REASONING_KEY = re.compile("reasoning|thinking|thoughts|signature|encrypted")
_OUTPUT_AS_SPEECH = re.compile(r"\s*<(?:tool_response|tool_result|function_results)>")
_NAME_WITH_ASIDE = re.compile(r"(.+?) ?(\([^()]*\))")


def is_message(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    fields = _unwrapped(item)
    speaks = has_any(fields, *MESSAGE.content, *MESSAGE.calls)
    return bool(speaks and _role_of(fields)) or kind_of(fields) not in (None, "label")


def is_bare(item: Any) -> bool:
    """Whether a message has nothing but a role and a text."""
    return has(item, "role") and len(item) == 2 and isinstance(item.get("content"), str)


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
    calls_by_id: dict[str, ToolCall] = field(default_factory=dict)
    latest_calls: list[ToolCall] = field(default_factory=list)
    answers: int = 0
    """How many results have followed the latest round of calls."""

    def add(self, item: Any) -> None:
        if not isinstance(item, dict):
            problem = f"a message must be an object with a role and content; got {item!r:.60}."
            raise BadRecord(problem)
        if is_bare(item) and item["role"] in ("user", "assistant"):
            role, text = item["role"], item["content"].strip()
            if text and "<" not in text:  # Most messages, which need none of the checks below.
                self.steps.append(Step(role, message_from(role, text), self.number, role))
                return
        fields = _unwrapped(item)
        if is_message(fields.get("message")) or has(fields.get("message"), "content"):
            fields = without(fields, "message") | _unwrapped(fields["message"])
        role, kind = _role_of(fields), kind_of(fields)
        standard, content = ROLES.get(plain_name(role)), first_value(fields, *MESSAGE.content)
        # An event may name its agent, and yet be a call or a result by its type.
        speaks = isinstance(content, list) or (content and kind == "call")
        is_named_call = kind == "call" and "name" in fields and isinstance(content, str)
        if is_named_call and not has_any(fields, *CALL.arguments):
            fields, speaks = fields | {"arguments": content}, False
        is_event = kind in ("call", "result") and type_of(fields) and not speaks
        is_event = is_event or kind == "reasoning"
        if kind == "label" and plain_name(role) in ("", "system", *UNSHOWN.roles):
            self.omitted.add(GRADERS)
        elif not role or (is_event and not first_value(fields, *MESSAGE.calls)):
            self._add_item(fields, standard or role)
        elif standard == "user" and isinstance(content, str) and _OUTPUT_AS_SPEECH.match(content):
            self._add_result({"content": content})
        elif standard == "tool" and "result" not in map(kind_of, blocks_of(content)):
            for result in blocks_of(first_value(fields, *MESSAGE.results_beside)) or [fields]:
                self._add_result(fields_of(result) if has(result) else {"content": result})
        else:
            self._add_speech(fields, role, _content_of(fields))

    def _add_item(self, fields: dict[str, Any], speaker: str) -> None:
        """OpenAI's Responses API, like many logs, lists calls and results beside the messages."""
        kind = kind_of(fields)
        if kind == "result":
            self._add_result(fields)
        elif kind == "call":
            last = self.steps[-1] if self.steps and self.steps[-1].role == "assistant" else None
            last = last if last and speaker in ("", last.speaker) else None
            speaker, continues = last.speaker if last else speaker, bool(last and last.content)
            if last and not continues:
                self.steps.pop()
            call, speaker = opened(fields), speaker or "assistant"
            message = message_from(speaker, "", [self._call(call)])
            self.steps.append(Step(speaker, message, self.number, "assistant", continues=continues))
            if has_result(call):
                self._add_result(call)
        elif kind:
            self.omitted.add("reasoning")
        elif type_of(fields) and not has_any(fields, *MESSAGE.content):
            event = without_references(without_labels(fields))
            self.steps.append(text_step("system", block_text(event), self.number))
        else:
            raise BadRecord("the message names no speaker. Give it a role or a name.")

    def _add_speech(self, fields: dict[str, Any], role: str, content: Any) -> None:
        """One message is several steps if it holds results."""
        speaker, aside = _speaker_of(fields, role)
        stated = _STATED_ROLES.get(ROLES.get(plain_name(role)), "other")
        first = len(self.steps)
        reasons = any(
            fields[key] and _REASONING_KEY.search(key) for key in fields.keys() - KNOWN_KEYS
        )
        parts: list[str | ToolCall] = []
        made: list[ToolCall] = []

        def end_step(even_if_empty: bool = False) -> None:
            if parts or even_if_empty:
                message, offsets = _message_of(speaker, parts)
                self.steps.append(Step(speaker, message, self.number, stated, aside, offsets))
            parts.clear()

        is_own = ROLES.get(plain_name(role)) == "assistant"  # It may use any name for its fields.
        for block in blocks_of(content if is_own else without_references(content)):
            kind = kind_of(block)
            if kind == "reasoning":
                reasons = True
            elif kind == "result":
                end_step()
                self._add_result(fields_of(block))
            elif kind == "call":
                made.append(self._call(call := opened(fields_of(block))))
                parts.append(made[-1])
                if has_result(call):
                    end_step()
                    self._add_result(call)
            elif has(block) and type_of(block) == "system_prompt":
                end_step()
                self.steps.append(text_step("system", block_text(block), self.number))
            elif text := block_text(block):
                spoken = text if speaker in ("user", "system", "task") else without_reasoning(text)
                reasons |= spoken != text
                parts += filter(None, [spoken])
        # Several frameworks keep a call both among the blocks and in a list of its own.
        calls = [call for call in calls_of(fields) if not is_among(call, made)]
        parts += filter(None, [first_text(fields, "refusal"), *map(self._call, calls)])
        end_step(even_if_empty=len(self.steps) == first and speaker != "system" and not reasons)
        for result in (*calls, *blocks_of(first_value(fields, *MESSAGE.results_beside))):
            if has(result) and has_result(result := fields_of(result)):
                self._add_result(result)
        if reasons:
            self.omitted.add("reasoning")

    def _call(self, fields: dict[str, Any]) -> ToolCall:
        call = tool_call(fields)
        if self.answers:
            self.latest_calls, self.answers = [], 0
        self.latest_calls.append(call)
        self.calls_by_id[call.id] = call
        return call

    def _add_result(self, given: dict[str, Any]) -> None:
        fields = opened(given)
        reason = error_of(fields)
        text = result_of(fields, reason)
        is_said = reason in text or (text and reason == UNNAMED_ERROR)
        call_id = first_text(fields, *MESSAGE.result_id)
        call = self.calls_by_id.get(call_id) if call_id else None
        tools = [each.function for each in self.latest_calls]
        tool = first_text(fields, "name", "function", "tool", "tool_name", "toolname")
        tool = call.function if call else tool
        message = ChatMessageTool(
            id="",
            content=text,
            tool_call_id=call_id,
            function=tool or next(reversed(tools), None),
            error=ToolCallError("unknown", "" if is_said else reason) if reason else None,
        )
        origin = tool if tools != [tool] else ""
        place = self.latest_calls.index(call) if call in self.latest_calls else self.answers
        if tools.count(tool) > 1 and place != self.answers:
            origin = f"call {place + 1}, to {tool}"
        self.steps.append(Step("tool", message, self.number, origin=origin))
        self.answers += 1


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
    """A message's fields, out of the envelopes that frameworks put them in."""
    fields = fields_of(item)
    if "role" not in fields and isinstance(fields.get("data"), dict):
        fields = {**fields_of(fields["data"]), "type": fields.get("type")}
    elif "lc" in fields and isinstance(fields.get("kwargs"), dict):
        path = fields.get("id")
        kind = re.sub("Message.*", "", str(path[-1])) if isinstance(path, list) and path else ""
        fields = {**fields_of(fields["kwargs"]), "type": kind}
    elif has(fields.get("content"), "parts"):
        fields = {**fields, **fields_of(fields["content"]), "content": None}
    elif has(fields.get("info"), "role"):
        fields = fields_of(fields["info"]) | without(fields, "info")
    elif "parts" in fields and fields.get("kind") in ("request", "response"):
        fields = {"role": "user" if fields["kind"] == "request" else "assistant"} | fields
    if isinstance(fields.get("role"), dict):
        fields["role"] = first_value(fields_of(fields["role"]), "value", "label")
    if isinstance(more := fields.get("additional_kwargs"), dict):
        # LangChain has a call both there and in its own spelling.
        repeated = MESSAGE.calls if first_value(fields, *MESSAGE.calls) else ()
        filled = {key: value for key, value in fields.items() if value or key not in more}
        fields = without(fields_of(more), *repeated) | filled
    return fields


def _role_of(fields: dict[str, Any]) -> str:
    if role := first_text(fields, *MESSAGE.role):
        return role
    named = type_of(fields).removesuffix("_message")
    if named in ROLES and kind_of(fields) != "call":
        return named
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
    answers = ("answer", "final_answer") if fields.get("role") == "assistant" else ()
    present = [fields[key] for key in (*MESSAGE.content, *answers) if key in fields]
    if not present and not first_value(fields, *MESSAGE.calls, "refusal"):
        rest = without(fields, *_NOT_SPEECH, *MESSAGE.bookkeeping)
        others = [key for key in rest if rest[key] and not _REASONING_KEY.search(key)][:5]
        if others:
            raise BadRecord(f"the field content is missing; the message has {', '.join(others)}.")
    return next((value for value in present if value or value == 0), None)
