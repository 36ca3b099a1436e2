"""Which format a file's rows are in."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple

from rolecall.core.errors import InputError
from rolecall.core.files import FileRow
from rolecall.datasets.traces.formats import harnesses, plain, platforms, sessions
from rolecall.datasets.traces.formats.fields import check_depth, fields_of, first_value, has
from rolecall.datasets.traces.formats.messages import is_message
from rolecall.datasets.traces.transcript import BadRecord, Trace


class _Adapter(NamedTuple):
    name: str
    recognises: Callable[[Any], bool]
    traces: Callable[[Any], Iterator[Trace]]


_OPENING_EVENTS = 5
_RUN_ID = re.compile(r"(?:conversation|trace|session|run|thread|chat|episode|task)[ _]?id", re.I)
_FILE_FORMATS = (
    _Adapter("the spans of a tracing tool", platforms.recognises, platforms.traces),
    _Adapter("a session of Claude Code or Codex", sessions.is_session, sessions.session_traces),
    _Adapter("the events of codex exec", sessions.is_codex_exec, sessions.codex_exec_traces),
    _Adapter("OpenHands SDK events", sessions.is_openhands_sdk, sessions.openhands_sdk_traces),
    _Adapter("a session of Gemini CLI", sessions.is_gemini_cli, sessions.gemini_cli_traces),
    _Adapter("a log of CrewAI", sessions.is_crewai, sessions.crewai_traces),
)
"""These spread a run over the records of a file."""
_RECORD_FORMATS = (
    _Adapter("an ATIF trajectory", harnesses.is_atif, harnesses.atif_traces),
    _Adapter("an OpenHands run", harnesses.is_openhands, harnesses.openhands_traces),
    _Adapter("a tau2 run", harnesses.is_tau2, harnesses.tau2_traces),
    _Adapter("a SWE-agent trajectory", harnesses.is_swe_agent, harnesses.swe_agent_traces),
    _Adapter("an AutoGen state", harnesses.is_autogen_state, harnesses.autogen_state_traces),
)


def traces_in(rows: Iterator[FileRow]) -> Iterator[tuple[FileRow, Trace]]:
    """Each run, with the row that an error about it should name."""
    if (first := next(rows, None)) is None:
        return
    # A log of events may open with a few that are no message.
    head = [first, *islice(rows, _OPENING_EVENTS if has(first.data, "type") else 0)]
    rows, lines = chain(head, rows), list[FileRow]()
    fields = fields_of(first.data) if isinstance(first.data, dict) else {}
    has_conversation = plain.conversation_key(fields) is not None
    # A plain record may well have a `context`, `tags` or `observations` of its own.
    is_plain = has_conversation or {"task", "response"} <= fields.keys()
    is_plain = is_plain and not sessions.is_gemini_cli(first.data)
    if harnesses.is_openhands_event(first.data) and not sessions.is_openhands_sdk(first.data):
        rows = iter([replace(first, data=[row.data for row in rows])])
    elif not is_plain and (adapter := _recognised(first, _FILE_FORMATS)):
        with _errors_at(first, adapter.name):
            records = (_checked(row, adapter) for row in rows)
            yield from ((first, trace) for trace in adapter.traces(records))
        return
    elif not has_conversation and any(
        is_message(row.data) or is_message(first_value(row.data, "message")) for row in head
    ):
        _check_one_conversation(lines := list(rows))
        rows = iter([replace(first, data=[row.data for row in lines])])
    for row in rows:
        adapter = _recognised(row, _RECORD_FORMATS)
        with _errors_at(row, adapter.name if adapter else "a record with a conversation", lines):
            traces = adapter.traces(_checked(row, adapter)) if adapter else [plain.trace(row.data)]
            yield from ((row, trace) for trace in traces)


def _recognised(row: FileRow, adapters: tuple[_Adapter, ...]) -> _Adapter | None:
    return next((adapter for adapter in adapters if adapter.recognises(row.data)), None)


def _checked(row: FileRow, adapter: _Adapter) -> Any:
    with _errors_at(row, adapter.name):
        check_depth(row.data, f"of {adapter.name}")
    return row.data


def _check_one_conversation(lines: Sequence[FileRow]) -> None:
    for row in lines[1:]:
        for key, name in row.data.items() if has(row.data) else ():
            if _RUN_ID.fullmatch(key) and name and name != first_value(lines[0].data, key):
                raise row.error(
                    f"field {key}: a file of single messages must be one conversation. Write each "
                    "conversation as one record."
                )


@contextmanager
def _errors_at(row: FileRow, format_name: str, lines: Sequence[FileRow] = ()) -> Iterator[None]:
    """`lines` has the row of each message, if the record was put together from several."""
    try:
        yield
    except InputError:
        raise
    except BadRecord as error:
        if lines and (place := re.match(r"field messages\[(\d+)\]: ", str(error))):
            raise lines[int(place[1])].error(str(error)[place.end() :]) from None
        raise row.error(str(error)) from None
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        why = f"the field {error} is missing" if isinstance(error, KeyError) else error
        raise row.error(f"this looks like {format_name}, but can't be read: {why}.") from None
