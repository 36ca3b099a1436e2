"""Records of JSON, JSONL and CSV files as traces: chat transcripts, and cases in our own format."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from rolecall.core.afb import ATTRIBUTIONS, Attribution
from rolecall.core.arguments import slug
from rolecall.core.rows import FileRow
from rolecall.core.tables import column_name, read_table_rows
from rolecall.datasets.afb_case import SETTINGS, FailureCase
from rolecall.datasets.traces import agentrx, outcomes
from rolecall.datasets.traces.conversations import CONVERSATION_KEYS, conversation_key, messages_in
from rolecall.datasets.traces.fields import fields_of, first_text
from rolecall.datasets.traces.formats import plain_rows, spans_a_file
from rolecall.datasets.traces.formats.openhands import is_event
from rolecall.datasets.traces.formats.record import Adapted
from rolecall.datasets.traces.messages import is_message, read_messages
from rolecall.datasets.traces.trace import BadRecord, Message, Notes, Trace, TraceOptions

_TASK_KEYS = ("task", "question")
_PROMPT_COLUMNS = (*_TASK_KEYS, "prompt", "input", "user")
# Not `answer`, which is as often the right one as the agent's.
_RESPONSE_COLUMNS = ("response", "output", "reply", "completion", "assistant")
_ID_KEYS = ("id", "trace_id", "trajectory_id", "task_id", "instance_id", "question_id")
_CULPRIT_KEYS = (("mistake_agent", "agent"), ("mistake_step", "step"))
_USED = {
    *(*_ID_KEYS, *_PROMPT_COLUMNS, *_RESPONSE_COLUMNS, *_CULPRIT_KEYS[0], *_CULPRIT_KEYS[1]),
    *(
        "label",
        "attribution",
        "domain",
        "setting",
        "system",
        "system_instruction",
        "systeminstruction",
        "kind",
    ),
}
_PLAIN_FORMAT = (
    '{"id": "run-1", "messages": [{"role": "user", "content": "..."}, '
    '{"role": "assistant", "name": "Buyer", "content": "..."}, {"role": "tool", "content": "..."}]}'
)
_LABELS: dict[str, Attribution] = {
    **{label: label for label in ATTRIBUTIONS},
    **agentrx.CATEGORIES,
    "falseint": "internal",
    "falseext": "external",
}


def table_rows(path: Path, max_bytes: int) -> Iterator[FileRow]:
    def is_header(names: list[str]) -> bool:
        has = set(names).intersection
        return bool(has(CONVERSATION_KEYS) or (has(_PROMPT_COLUMNS) and has(_RESPONSE_COLUMNS)))

    needs = "the column conversation, or the columns task and response. It must be CSV, JSON, "
    return read_table_rows(path, is_header, f"{needs}JSONL or an Inspect log.", max_bytes)


def record_traces(rows: Iterable[FileRow], options: TraceOptions, notes: Notes) -> Iterator[Trace]:
    """The traces of one file's records."""
    first_lines: dict[str, int] = {}
    odd_labels: list[FileRow] = []
    labelled = False
    others: dict[str, None] = {}
    for number, row in enumerate(plain_rows(_conversations(iter(rows))), 1):
        source = f"{row.path}, line {row.line}"
        try:
            adapted = row.data if isinstance(row.data, Adapted) else Adapted(_fields(row.data))
            fields, unshown = fields_of(adapted.fields), set(adapted.unshown)
            if adapted.messages is None:
                trace = _trace(row, fields, source, unshown)
            else:
                trace = Trace(_id(fields, _ID_KEYS), source, adapted.messages)
            failure = outcomes.failure(fields, adapted.outcome, options, notes, source)
        except BadRecord as error:
            raise row.error(str(error)) from None
        if _id(fields, ("id",)):
            if trace.id in first_lines:
                raise row.error(
                    f"field id: {trace.id!r} is already on line {first_lines[trace.id]}."
                )
            first_lines[trace.id] = row.line
        elif not trace.id:
            trace.id = row.path.stem if number == 1 else f"{row.path.stem}-{number}"
        if (label := _id(fields, ("label", "attribution"))) and column_name(label) not in _LABELS:
            odd_labels.append(replace(row, data=label))
        trace.label = _LABELS.get(column_name(label))
        labelled |= trace.label is not None
        if odd_labels and labelled:
            odd = odd_labels[0]
            raise odd.error(f"field label: must be internal or external; got {odd.data!r:.60}.")
        if failure is not None:
            notes._count_unshown(unshown, source)
            used = {*_USED, conversation_key(fields), options.scorer}
            others |= {
                k: None
                for k, v in fields.items()
                if k not in used and v and isinstance(v, str | list | dict)
            }
            agent, step = (_id(fields, keys) or None for keys in _CULPRIT_KEYS)
            trace._ending, trace._culprit = adapted.ending, (agent, step)
            yield replace(trace, failure=failure or trace.failure)
    if others:
        listed = ", ".join(name[:40] for name in list(others)[:12]) + ", ..." * (len(others) > 12)
        notes.count(f"Files with fields that the model is not shown ({listed})", str(row.path))
    for odd in odd_labels:
        what = "Taken as unlabelled, since their label is neither internal nor external"
        notes.count(what, f"{odd.path}, line {odd.line}")


def _conversations(rows: Iterator[FileRow]) -> Iterator[FileRow]:
    """A file whose records are messages holds one conversation."""
    first = next(rows, None)
    if first is None:
        return
    if is_event(first.data):
        yield replace(first, data=[row.data for row in (first, *rows)])
        return
    if (
        spans_a_file(first.data)
        or not is_message(first.data)
        or conversation_key(fields_of(first.data))
    ):
        yield from chain([first], rows)
        return
    messages = [first, *rows]
    for row in messages:
        try:
            read_messages([row.data])
        except BadRecord as error:
            raise row.error(str(error).removeprefix("field messages[0]: ")) from None
        for key in ("conversation_id", "trace_id", "session_id", "run_id"):
            if fields_of(row.data).get(key) != fields_of(first.data).get(key):
                raise row.error(
                    f"field {key}: a file of single messages must be one conversation. Write each "
                    "conversation as one record."
                )
    yield replace(first, data=[row.data for row in messages])


def _fields(data: Any) -> dict[str, Any]:
    if isinstance(data, list):
        return {"messages": data}
    if not isinstance(data, dict):
        raise BadRecord("a record must be a list of messages, or an object that holds one.")
    return fields_of(data)


def _trace(row: FileRow, fields: dict[str, Any], source: str, unshown: set[str]) -> Trace:
    key = conversation_key(fields)
    if "setting" in fields and key in (None, "turns") and not first_text(fields, _RESPONSE_COLUMNS):
        if isinstance(fields.get("turns"), str):  # A cell of a table.
            fields = {k: v for k, v in fields.items() if v} | {
                "turns": messages_in(fields["turns"])
            }
        case = replace(row, data=fields).parse(FailureCase)
        turns = [Message(turn.speaker, turn.text, _step=n) for n, turn in enumerate(case.turns)]
        return Trace(
            case.id,
            source,
            turns,
            domain=case.domain,
            setting=case.setting,
            agent=case.agent,
            kind=case.kind,
        )
    messages = _messages(fields, key, unshown)
    setting = slug(first_text(fields, ("setting",)))
    return Trace(
        id=_id(fields, _ID_KEYS),
        source=source,
        messages=messages,
        domain=slug(first_text(fields, ("domain",))[:200]) or "other",
        setting=next((each for each in SETTINGS if each == setting), None),
    )


def _messages(fields: dict[str, Any], key: str | None, unshown: set[str]) -> list[Message]:
    if key is None:
        prompt, response = (
            first_text(fields, _PROMPT_COLUMNS),
            first_text(fields, _RESPONSE_COLUMNS),
        )
        if not prompt or not any(column in fields for column in _RESPONSE_COLUMNS):
            raise BadRecord(
                "no conversation was found. It must be a list of messages under messages, history, "
                "conversation, trajectory or traj, or a task with a response. The filled fields: "
                f"{', '.join([name for name, value in fields.items() if value][:12]) or 'none'}. "
                f"For another tool's layout, write each run as one line like this: {_PLAIN_FORMAT}"
            )
        items = [{"role": "user", "content": prompt}, {"role": "assistant", "content": response}]
    else:
        items = messages_in(fields[key]) if isinstance(fields[key], str) else fields[key]
    messages = read_messages(items, key or "messages", _unshown=unshown)
    # Anthropic's format keeps the system prompt beside the messages.
    given = (
        fields.get("system") or fields.get("system_instruction") or fields.get("systeminstruction")
    )
    given = given.get("parts") if isinstance(given, dict) else given
    has_own = any(message.speaker == "system" for message in messages)
    if not has_own and (
        isinstance(given, list) or (isinstance(given, str) and " " in given.strip())
    ):
        system = read_messages([{"role": "system", "content": given}], "system")
        messages[:0] = [replace(each, _step=None) for each in system]
    task = first_text(fields, _TASK_KEYS)
    if task and not any(task in message.text for message in messages):
        messages.insert(0, Message("task", task))
    return messages


def _id(fields: dict[str, Any], keys: Iterable[str]) -> str:
    values = (fields.get(key) for key in keys)
    texts = (str(value).strip() for value in values if isinstance(value, str | int | float))
    return next(filter(None, texts), "")
