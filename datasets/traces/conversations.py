"""Finding a record's conversation, and reading one that was saved as text."""

import json
import re
from typing import Any

from rolecall.core.arguments import slug
from rolecall.datasets.traces.fields import ROLES, fields_of
from rolecall.datasets.traces.trace import BadRecord

CONVERSATION_KEYS = (
    *("messages", "history", "conversation", "trajectory", "traj"),
    *("conversations", "chat_history", "transcript", "turns"),
)
_BRACKETED = re.compile(r"^\[([^\[\]\n]{1,60})\][ \t]*:?[ \t]*\n?", re.MULTILINE)
_WITH_COLON = re.compile(r"^(\w[\w.-]{0,39}(?: \w+)?)[ \t]*:(?=\s|$)", re.MULTILINE)
_USUAL_SPEAKERS = {*ROLES, "agent", "customer", "planner", "executor"}


def conversation_key(fields: dict[str, Any]) -> str | None:
    filled = (key for key in CONVERSATION_KEYS if fields.get(key))
    lists_first = sorted(filled, key=lambda key: not isinstance(fields[key], list))
    # Google's names are too common to go by, unless what they hold is in Google's format.
    googles = (key for key in ("contents", "events") if _holds_parts(fields.get(key)))
    usual = (key for key in lists_first if isinstance(fields[key], list | str))
    return next(usual, None) or next(googles, None)


def _holds_parts(items: Any) -> bool:
    said = (
        (each.get("content") or each for each in items if isinstance(each, dict))
        if isinstance(items, list)
        else ()
    )
    return any(isinstance(each, dict) and "parts" in each for each in said)


def messages_in(text: str) -> list[Any]:
    """The messages in a cell: a JSON list, or text in which a speaker's name opens each turn."""
    text = text.strip()
    if re.match(r"\[\s*[{\]]|\{", text):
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
    marks = list((_BRACKETED if text.startswith("[") else _WITH_COLON).finditer(text))
    if not marks or marks[0].start():
        raise BadRecord(
            "the conversation must be a JSON list of messages, or text in which each turn starts "
            f"a line with its speaker, as in 'user: Hello'; got {text!r:.60}."
        )
    # Lines such as "Total: 5" and "[ERROR] ..." are a turn's text. If nobody has a usual name,
    # the first two names are the speakers. A bracketed name alone on its line always is one.
    names = list(dict.fromkeys(slug(mark[1]) for mark in marks))
    usual = _USUAL_SPEAKERS.intersection(names) - {"system", "tool"}
    speakers = {
        *_USUAL_SPEAKERS,
        *names[: 1 if len(usual) > 1 else 3 if names[0] == "system" else 2],
    }
    marks = [mark for mark in marks if slug(mark[1]) in speakers or mark[0].endswith("\n")]
    ends = [*(mark.start() for mark in marks[1:]), len(text)]
    return [
        {"role": mark[1], "content": text[mark.end() : end]}
        for mark, end in zip(marks, ends, strict=True)
    ]
