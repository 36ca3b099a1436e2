"""Finding the JSON objects in a reply, including the nearly valid ones that models write.

Repair libraries won't do here: they complete `{"guess": 2` and so invent an answer.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rolecall.core.arguments import slug
from rolecall.core.replies.reply import plain

_QUOTED_KEY = r"""["'](?P<key>\w[\w -]{0,40})["']\s*:"""
_ANY_KEY = r"""["']?(?P<key>[^\W\d]\w{0,40})["']?\s*:"""
_OPENING = re.compile(r"""\{\s*(?:(?P<quoted>["']\w[\w -]{0,40}["'])|[^\W\d]\w{0,40})\s*:""")
_NEXT_KEY = {
    True: re.compile(rf'(?:[{{,\n]|(?<=") )[ \t]*{_QUOTED_KEY}'),
    False: re.compile(rf"[{{,\n][ \t]*{_ANY_KEY}"),
}
_ESCAPED_OBJECT = re.compile(r'"\{(?:\s|\\n)*\\"')
_COMMENT = re.compile(r"""^("[^"\n]*"|[\w.]+)\s*,?\s*(?://|#)[^\n]*$""")
_PARAGRAPH_END = re.compile(r"(?<=[^\s{:,])[ \t]*+\n[ \t]*+\n")
_BLANK = re.compile(r"<[^<>]*>|\.\.\.|…")
"""What stands for the value where a reply repeats the form that was asked for."""
_FIRST_WINDOW = 256
_ESCAPES = {"n": "\n", "t": "\t", '"': '"', "'": "'", "\\": "\\"}


class _Pairs(list[tuple[str, Any]]):
    """An object's members, with repeated keys kept."""


_DECODER = json.JSONDecoder(
    strict=False, object_pairs_hook=_Pairs, parse_int=str, parse_float=str, parse_constant=str
)


@dataclass(frozen=True)
class FoundObject:
    """An object's place in the reply, and its values as text.

    A value is None where it is null, a list, an object, or was never finished.
    """

    start: int
    end: int
    members: list[tuple[str, str | None]]
    closed: bool = True
    within: tuple[str, ...] = ()
    """The keys of the objects around it."""
    ticks: tuple[tuple[str, _Pairs], ...] = ()
    """The members that are objects of true and false alone."""

    def values(self, key: str) -> list[str | None]:
        return [value for name, value in self.members if slug(name) == slug(key)]

    def holds(self, key: str) -> bool:
        return any(not (value and _BLANK.fullmatch(value)) for value in self.values(key))


def find_objects(text: str) -> list[FoundObject]:
    """In the order in which they end, so that an outer object comes after those in it."""
    text = as_sent(text)
    simple = plain(text)
    found: list[FoundObject] = []
    position, closes = 0, _closing_braces(simple)
    while opening := _OPENING.search(simple, position):
        start = opening.start()
        strict = _strict(text, start) or _strict(simple, start)
        found += strict or [_loose(text, simple, start, closes.get(start), bool(opening["quoted"]))]
        position = found[-1].end
    return found


def last_with(objects: list[FoundObject], key: str) -> FoundObject | None:
    return next((holder for holder in reversed(objects) if holder.holds(key)), None)


def blanked(text: str, objects: list[FoundObject]) -> str:
    """With line breaks in place of the objects: a label in one of their strings is no answer."""
    parts, position = [], 0
    for start, end in dict.fromkeys((member.start, member.end) for member in objects):
        parts += [text[position:start], "\n" * (end - start)]
        position = end
    return "".join([*parts, text[position:]])


def as_sent(text: str) -> str:
    """An object may have been sent as a string of JSON."""
    return _unescaped(text[1:]).removesuffix('"') if _ESCAPED_OBJECT.match(text) else text


def _strict(text: str, start: int) -> list[FoundObject]:
    """In a window that grows, since a JSON error takes as long as all the text before it."""
    size = _FIRST_WINDOW
    while True:
        window = text[start : start + size]
        try:
            value, length = _DECODER.raw_decode(window)
            return [_object(start, start + length, *nested) for nested in _nested(value, ())]
        except json.JSONDecodeError as error:
            ran_out = error.msg.startswith("Unterminated") or len(window) - error.pos < 16
            if not ran_out or len(window) < size:
                return []
        except RecursionError:
            return []
        size *= 4


def _object(start: int, end: int, within: tuple[str, ...], pairs: _Pairs) -> FoundObject:
    ticks = tuple(
        (key, value)
        for key, value in pairs
        if isinstance(value, _Pairs) and all(isinstance(tick, bool) for _, tick in value)
    )
    members = [(key, str(value) if isinstance(value, str | bool) else None) for key, value in pairs]
    return FoundObject(start, end, members, within=within, ticks=ticks)


def _nested(value: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], _Pairs]]:
    if isinstance(value, _Pairs):
        for key, item in value:
            yield from _nested(item, (*keys, key))
        yield keys, value
    elif isinstance(value, list):
        for item in value:
            yield from _nested(item, keys)


def _loose(text: str, simple: str, start: int, close: int | None, quoted: bool) -> FoundObject:
    """Cut an invalid object at its keys, since its quotes can't be trusted."""
    # One that is never closed ends with its paragraph, so that it hides no answer below.
    paragraph_end = _PARAGRAPH_END.search(simple, start) if close is None else None
    stop = close or (paragraph_end.start() if paragraph_end else len(text))
    opened = start + 1
    while simple[opened].isspace():
        opened += 1
    body = "{" + simple[opened:stop]
    keys = list(_NEXT_KEY[quoted].finditer(body))
    ends = [key.start() for key in keys[1:]] + [len(body)]
    members = []
    for key, end in zip(keys, ends, strict=True):
        raw = text[opened - 1 + key.end() : opened - 1 + end]
        members.append((key["key"], _loose_value(raw, close is not None or end < len(body))))
    return FoundObject(start, min(stop + 1, len(text)), members, closed=close is not None)


def _closing_braces(simple: str) -> dict[int, int]:
    """By the place of the brace that each closes."""
    closes, opened = {}, []
    for brace in re.finditer(r"[{}]", simple):
        if brace[0] == "{":
            opened.append(brace.start())
        elif opened:
            closes[opened.pop()] = brace.start()
    return closes


def _loose_value(raw: str, finished: bool) -> str | None:
    raw = _COMMENT.sub(r"\1", raw.strip()).rstrip(",， \n\t\r`")
    simple = plain(raw)
    if len(raw) > 1 and simple[0] == simple[-1] and simple[0] in "\"'":
        return _unescaped(raw[1:-1])
    if not finished or raw in ("null", "None") or simple.startswith(("[", "{")):
        return None
    return raw


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), text)
