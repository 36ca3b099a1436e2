"""A record that holds its conversation: as messages, as text, as two columns or as an AFB case."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count, takewhile
from typing import Any

from pydantic import ValidationError

from rolecall.core.arguments import slug
from rolecall.core.files import describe_invalid
from rolecall.datasets.afb_case import SETTINGS, FailureCase
from rolecall.datasets.traces import CALL, RECORD, UNSHOWN
from rolecall.datasets.traces.formats.accounting import (
    USUAL_ENDING,
    Piece,
    Shown,
    account_for,
    is_sentence,
    prose_in,
)
from rolecall.datasets.traces.formats.content import error_text, json_text, without_references
from rolecall.datasets.traces.formats.exchanges import holds_messages, instructions_in, messages_in
from rolecall.datasets.traces.formats.fields import (
    fields_of,
    first_scalar,
    first_text,
    first_value,
    has,
    has_any,
    without,
)
from rolecall.datasets.traces.formats.messages import is_bare, read_messages
from rolecall.datasets.traces.formats.tool_use import opened
from rolecall.datasets.traces.transcript import (
    BACKGROUND,
    ROLES,
    BadRecord,
    Step,
    Trace,
    Transcript,
    plain_name,
    text_step,
)

HEADER_NEEDED = (
    "the column conversation, or the columns task and response. It must be CSV, JSON, JSONL or an "
    "Inspect log."
)

_READ_KEYS = set[str]().union(*vars(RECORD).values()) - {*RECORD.conversation, *RECORD.calls}
_EXAMPLE = (
    '{"id": "run-1", "messages": [{"role": "user", "content": "..."}, '
    '{"role": "assistant", "name": "Buyer", "content": "..."}, {"role": "tool", "content": "..."}]}'
)
_NAME_IN_BRACKETS = re.compile(r"^\[([^\[\]\n]{1,60})\][ \t]*:?[ \t]*\n?", re.MULTILINE)
_NAME_WITH_COLON = re.compile(r"^(\w[\w.-]{0,39}(?: \w+)?)[ \t]*:(?=\s|$)", re.MULTILINE)
_WHY_A_REPLY_ENDED = ("finish_reason", "finishReason", "stop_reason", "incomplete_details.reason")
_CUT_SHORT = re.compile(r"time.{0,2}out|max.|limit|exceed|abort|cancel|crash|trunc|interrupt", re.I)
_USUAL_SPEAKERS = {*ROLES, "agent", "customer", "planner", "executor"}


def trace(
    record: Any,
    *,
    ending: str = "",
    omitted: Iterable[str] = (),
    outcome_field: str = "",
    numbers: Sequence[int] = (),
    sources: Iterable[tuple[int, Any]] | None = None,
) -> Trace:
    """Read a record. An adapter that rewrote its format as one adds what else it knows.

    `sources` has what the messages were made from, each with the number of its step.
    """
    if not isinstance(record, list | dict):
        raise BadRecord("a record must be a list of messages, or an object that holds one.")
    fields = {"messages": record} if isinstance(record, list) else fields_of(record)
    key, transcript = conversation_key(fields), Transcript([], ending, set(omitted))
    run = Trace(transcript, fields, outcome_field, id=first_scalar(fields, *RECORD.id))
    run.true_agent = first_scalar(fields, *RECORD.true_agent)
    run.true_step = first_scalar(fields, *RECORD.true_step)
    if "setting" in fields and key in (None, "turns") and not first_text(fields, *RECORD.response):
        case = _afb_case(fields)
        transcript.steps = [text_step(t.speaker, t.text, n) for n, t in enumerate(case.turns)]
        run.id, run.agent, run.kind = case.id, case.agent, case.kind
        return replace(run, domain=case.domain, setting=case.setting, known_failure=True)
    messages = _messages(fields, key)
    steps = read_messages(messages, transcript.omitted, key or "messages", numbers)
    steps = transcript.steps = _with_instructions(steps, fields)
    if key is not None:
        steps += _last_reply(fields, steps, transcript.omitted)
    transcript.ending = ending or _ending(fields)
    shown = Shown(steps, transcript.ending)
    sources = zip(numbers or count(), messages, strict=False) if sources is None else sources
    account_for(steps, (pair for pair in sources if not is_bare(pair[1])), shown)
    beside = record.items() if isinstance(record, dict) else ()
    run.unplaced = unplaced_in({k: v for k, v in beside if plain_name(k) != key}, shown)
    setting = slug(first_text(fields, "setting"))
    run.setting = next((known for known in SETTINGS if known == setting), None)
    run.domain = slug(first_text(fields, "domain")[:200]) or "other"
    return run


def unplaced_in(fields: dict[str, Any], shown: Shown) -> list[Piece]:
    """The sentences in fields beside the conversation that are not known as labels."""
    rest = {k: v for k, v in fields.items() if plain_name(k) not in UNSHOWN.of_a_record}
    return list(shown.missing(piece for piece in prose_in(rest) if is_sentence(piece[1])))


def _last_reply(fields: dict[str, Any], steps: list[Step], omitted: set[str]) -> list[Step]:
    """A logged request has its response beside the messages."""
    if not (response := first_value(fields, *RECORD.response)):
        return []
    number = max((step.number or 0 for step in steps), default=-1) + 1
    items = messages_in(response, "assistant")
    reply = read_messages(items, omitted, "response", range(number, number + len(items)))
    own = [step for step in steps if step.speaker not in ("user", "system", "task")]
    if isinstance(response, str):  # An earlier turn or a call may well hold the same words.
        latest = takewhile(lambda step: step.speaker not in ("user", *BACKGROUND), steps[::-1])
        own = [text_step("assistant", step.message.text) for step in latest]
    elif not holds_messages(response):
        return []
    return [] if all(map(Shown(own).has, (step.content for step in reply))) else reply


def _ending(fields: dict[str, Any]) -> str:
    given = {key: fields[key] for key in RECORD.ending if error_text(fields.get(key))}
    pieces = [(k, v.strip() if isinstance(v, str) else json_text(v)) for k, v in given.items()]
    if has(reply := first_value(fields, *RECORD.response)):
        pieces += (piece for piece in prose_in(reply) if piece[0].endswith(_WHY_A_REPLY_ENDED))
    if _CUT_SHORT.search(status := first_text(fields, "status")):
        pieces.append(("status", status))
    return "; ".join(f"{key}: {text}" for key, text in pieces if not USUAL_ENDING.fullmatch(text))


def unread(fields: dict[str, Any]) -> list[str]:
    """The fields of a record that may hold text, and that nothing reads."""
    rest = without(fields, *_READ_KEYS, conversation_key(fields) or "")
    if conversation_key(fields) is None and _calls(first_value(fields, *RECORD.calls)):
        rest = without(rest, *RECORD.calls)
    return [key for key, value in rest.items() if value and isinstance(value, str | list | dict)]


def is_header(columns: list[str]) -> bool:
    among = set(columns).intersection
    return bool(among(RECORD.conversation) or (among(RECORD.prompt) and among(RECORD.response)))


def conversation_key(fields: dict[str, Any]) -> str | None:
    for kind in (list, str):
        for key in RECORD.conversation:
            if fields.get(key) and isinstance(fields[key], kind):
                return str(key)
    # Google's names are too common to go by, unless what they hold is in Google's format.
    for key in ("contents", "events"):
        items = fields[key] if isinstance(fields.get(key), list) else []
        if any(has(first_value(item, "content") or item, "parts") for item in items):
            return key
    return None


def _afb_case(fields: dict[str, Any]) -> FailureCase:
    if isinstance(fields.get("turns"), str):  # A row of a table.
        filled = {key: value for key, value in fields.items() if value}
        fields = filled | {"turns": _messages_in(fields["turns"])}
    try:
        return FailureCase.model_validate(fields)
    except ValidationError as error:
        raise BadRecord(describe_invalid(error)) from None


def _messages(fields: dict[str, Any], key: str | None) -> list[Any]:
    if key is not None:
        return _messages_in(fields[key]) if isinstance(fields[key], str) else list(fields[key])
    request, reply = first_value(fields, *RECORD.request), first_value(fields, *RECORD.response)
    if holds_messages(request) or holds_messages(reply):
        request = request or first_text(fields, *RECORD.prompt)
        return [*messages_in(request, "user"), *messages_in(reply, "assistant")]
    prompt, response = first_text(fields, *RECORD.prompt), first_scalar(fields, *RECORD.response)
    response = response or (json_text(without_references(reply)) if reply else "")
    if not prompt or fields.keys().isdisjoint(RECORD.response):
        raise BadRecord(
            "no conversation was found. It must be a list of messages under messages, history, "
            "conversation, trajectory or traj, or a task with a response. The filled fields: "
            f"{', '.join([name for name, value in fields.items() if value][:12]) or 'none'}. "
            f"For another tool's layout, write each run as one line like this: {_EXAMPLE}"
        )
    calls = _calls(first_value(fields, *RECORD.calls))
    return [{"role": "user", "content": prompt}, *calls, {"role": "assistant", "content": response}]


def _calls(given: Any) -> list[dict[str, Any]]:
    """LangChain keeps each call and its result as a pair."""
    items = given if isinstance(given, list) else []
    pairs = ((item, isinstance(item, list) and len(item) == 2 and has(item[0])) for item in items)
    calls = [item[0] | {"output": item[1]} if is_pair else item for item, is_pair in pairs]
    if not all(has(call) and has_any(opened(fields_of(call)), *CALL.arguments) for call in calls):
        return []
    return [call | {"type": "tool_call"} for call in calls]


def _with_instructions(steps: list[Step], fields: dict[str, Any]) -> list[Step]:
    """With the task and system prompt that stand beside the messages, unless those hold them."""
    system = instructions_in(fields)
    prompt = (
        read_messages([{"role": "system", "content": system}], set(), "system") if system else []
    )
    steps = [*(replace(s, number=None) for s in prompt if not Shown(steps).has(s.content)), *steps]
    is_asked = any(step.role == "user" for step in steps)
    task = first_text(fields, *(RECORD.task if is_asked else (*RECORD.task, "prompt", "input")))
    if task and not any(task in step.content for step in steps):
        return [text_step("task", task), *steps]
    return steps


def _messages_in(cell: str) -> list[Any]:
    """The messages in a cell: a JSON list, or text in which a speaker's name opens each turn."""
    text = cell.strip()
    if not re.match(r"\[\s*[{\]]|\{", text):
        return _written_turns(text)
    try:
        items = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        why = error.msg if isinstance(error, json.JSONDecodeError) else "nested too deep"
        raise BadRecord(
            f"the conversation is not valid JSON ({why}). Spreadsheets cut a cell at 32,767 "
            "characters, and JSON needs double quotes."
        ) from None
    if isinstance(items, dict):
        items = (inner := fields_of(items)).get(conversation_key(inner) or "", [items])
    return items if isinstance(items, list) else [items]


def _written_turns(text: str) -> list[dict[str, str]]:
    marks = list((_NAME_IN_BRACKETS if text.startswith("[") else _NAME_WITH_COLON).finditer(text))
    if not marks or marks[0].start():
        raise BadRecord(
            "the conversation must be a JSON list of messages, or text in which each turn starts "
            f"a line with its speaker, as in 'user: Hello'; got {text!r:.60}."
        )
    # Lines such as "Total: 5" and "[ERROR] ..." are a turn's text. If nobody has a usual name,
    # the first two names are the speakers. A bracketed name alone on its line always is one.
    names = list(dict.fromkeys(slug(mark[1]) for mark in marks))
    usual = _USUAL_SPEAKERS.intersection(names) - {"system", "tool"}
    opening = 3 if names[0] == "system" else 2
    speakers = _USUAL_SPEAKERS.union(names[: 1 if len(usual) > 1 else opening])
    marks = [mark for mark in marks if slug(mark[1]) in speakers or mark[0].endswith("\n")]
    ends = [*(mark.start() for mark in marks[1:]), len(text)]
    return [
        {"role": mark[1], "content": text[mark.end() : end]}
        for mark, end in zip(marks, ends, strict=True)
    ]
