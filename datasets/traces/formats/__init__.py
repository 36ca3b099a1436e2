"""Other tools' layouts. Each adapter rewrites one as plain records, which hold a list of messages.

Inspect's `messages_from_*` and Inspect Scout's sources would drop speakers' names, unknown blocks
and the messages' places in the file, all of which an audit needs.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from rolecall.core.errors import InputError
from rolecall.core.rows import FileRow
from rolecall.datasets.traces.conversations import conversation_key
from rolecall.datasets.traces.fields import fields_of
from rolecall.datasets.traces.formats import (
    atif,
    langfuse,
    openhands,
    otel,
    sessions,
    swe_agent,
    tau2,
)
from rolecall.datasets.traces.parts import check_depth
from rolecall.datasets.traces.trace import BadRecord

_OF_A_FILE = (sessions, otel, langfuse)
"""These spread a run over the records of a file."""
_OF_A_RECORD = (atif, openhands, tau2, swe_agent)
_MISSHAPEN = (AttributeError, KeyError, TypeError, IndexError, ValueError)


def spans_a_file(first_record: object) -> bool:
    return _of_the_file(first_record) is not None


def _of_the_file(first_record: object) -> Any:
    """A plain record may well have a `context`, `tags` or `observations` of its own."""
    fields = fields_of(first_record) if isinstance(first_record, dict) else {}
    if conversation_key(fields) or {"task", "response"} <= fields.keys():
        return None
    return next((each for each in _OF_A_FILE if each.recognises(first_record)), None)


def plain_rows(rows: Iterator[FileRow]) -> Iterator[FileRow]:
    if (first := next(rows, None)) is None:
        return
    rows = chain([first], rows)
    if whole := _of_the_file(first.data):
        yield from _adapted(first, whole, (_checked(row, whole.NAME) for row in rows))
        return
    for row in rows:
        if adapter := next((each for each in _OF_A_RECORD if each.recognises(row.data)), None):
            yield from _adapted(row, adapter, _checked(row, adapter.NAME))
        else:
            yield row


def _checked(row: FileRow, name: str) -> Any:
    try:
        check_depth(row.data, f"of {name}")
    except BadRecord as error:
        raise row.error(str(error)) from None
    return row.data


def _adapted(row: FileRow, adapter: Any, data: Any) -> Iterator[FileRow]:
    try:
        for record in adapter.records(data):
            yield replace(row, data=record)
    except InputError:
        raise
    except BadRecord as error:
        raise row.error(str(error)) from None
    except _MISSHAPEN as error:
        why = f"the field {error} is missing" if isinstance(error, KeyError) else error
        raise row.error(f"this looks like {adapter.NAME}, but can't be read: {why}.") from None
