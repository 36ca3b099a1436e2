"""Accounts for a file's text: each piece is shown once, or lies in a field that is known to be
bookkeeping, reasoning or a label. So a field that no adapter knows is not lost.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

from rolecall.datasets.traces import MESSAGE, UNSHOWN
from rolecall.datasets.traces.formats.content import is_withheld, without_reasoning
from rolecall.datasets.traces.formats.fields import (
    MAX_DEPTH,
    first_text,
    has,
    has_any,
    snake_case,
    without,
)
from rolecall.datasets.traces.transcript import ROLES, UNNAMED_ERROR, Step, text_step

Piece = tuple[str, str]
"""A field's name, and its text."""

_HIDDEN_WORD = re.compile(rf"(?:\A|_)(?:{'|'.join(UNSHOWN.words)})s?(?:_|\Z)")
_HIDDEN_NAME = re.compile(rf"(?:\A|\.)(?:{'|'.join(UNSHOWN.names + UNSHOWN.references)})(?:\.|\Z)")
_HIDDEN_ENDING = re.compile(rf"(?:\A|[_.])(?:{'|'.join(UNSHOWN.endings)})s?\Z")
_ABOUT_AN_ENDING = re.compile(
    r"(?:error|exception|(?:finish|stop|termination)_?reason)[^.]*(?:\.type|\.code)?\Z", re.I
)
USUAL_ENDING = re.compile(
    r"(?:(?:user|agent|finish_reason)_)?stop(?:_sequence)?|end_turn|tool.?(?:calls?|use)"
    r"|function_call|none|null|false|\W*",
    re.I,
)
_BETWEEN_WORDS = r"[^\W\d_][^\w\s]{0,3}\s[\W\d]{0,40}"
_UNSPACED_SCRIPT = r"[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]"
_PROSE = re.compile(rf"{_BETWEEN_WORDS}\w|\d [^\W\d_]|{_UNSPACED_SCRIPT}{{2}}")
_SENTENCE = re.compile(rf"{_BETWEEN_WORDS}\S{{0,200}}?{_BETWEEN_WORDS}\w|{_UNSPACED_SCRIPT}{{6}}")
_PYTHON_OBJECT = re.compile(r"[A-Z]\w+\(\w+=|role='\w+' content=|<[\w.]+ object at ")
_ROLE_PREFIX = re.compile(rf"\A(?:{'|'.join(ROLES)}): (?:None\Z)?", re.I)
_ESCAPE = re.compile(r"\\+u([0-9a-fA-F]{4})")
_ESCAPED_SPACE = re.compile(r"\\+[nrt]")
_ASCII_MARKS = bytes(code for code in range(128) if not re.match(r"\w", chr(code)))
_OTHER_MARKS = re.compile(r"[^\x00-\x7f\w]+")


def letters(text: str) -> str:
    """The same for a text however its JSON was spaced or escaped."""
    if "\\" in text:
        text = _ESCAPED_SPACE.sub("", _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text))
    # Many times faster than a pattern that matches at every space.
    text = text.encode(errors="ignore").translate(None, _ASCII_MARKS).decode()
    return text if text.isascii() else _OTHER_MARKS.sub("", text)


def is_sentence(text: str) -> bool:
    """Of three words or more, which a name or a date seldom has."""
    return _SENTENCE.search(text) is not None


def prose_in(value: Any, name: str = "", depth: int = 0) -> Iterator[Piece]:
    """Each text of two words or more, and each error, also within JSON that is kept as text."""
    if isinstance(value, str):
        text = value.strip()
        if text[:1] in ("{", "[", '"') and depth < MAX_DEPTH:
            with suppress(ValueError, RecursionError):
                yield from prose_in(json.loads(text), name, depth + 1)
                return
        if _PROSE.search(text) or (_is_about_an_ending(name) and not USUAL_ENDING.fullmatch(text)):
            yield name, text
    elif isinstance(value, list):
        for item in value:
            yield from prose_in(item, name, depth + 1)
    elif isinstance(value, dict) and depth < MAX_DEPTH and not _is_set_aside(value):
        for key, inner in _without_grounds(value).items():
            if inner and not _is_hidden(str(key)):
                yield from prose_in(inner, f"{name}.{key}" if name else str(key), depth + 1)


def without_labels(value: Any) -> Any:
    """An experiment's input may hold the right answer beside the question."""
    if not isinstance(value, dict):
        return value
    fields = _without_grounds(value).items()
    return {k: v for k, v in fields if not _is_hidden(k) or _HIDDEN_ENDING.search(k)}


def _without_grounds(fields: dict[str, Any]) -> dict[str, Any]:
    return without(fields, *UNSHOWN.grounds) if has_any(fields, *UNSHOWN.verdicts) else fields


def _is_set_aside(block: dict[str, Any]) -> bool:
    """Reasoning, a grader's view, or the definition of a tool."""
    return ("description" in block and has_any(block, *UNSHOWN.schemas)) or is_withheld(block)


@lru_cache(maxsize=4096)
def _is_about_an_ending(name: str) -> bool:
    return _ABOUT_AN_ENDING.search(name) is not None


@lru_cache(maxsize=4096)
def _is_hidden(key: str) -> bool:
    name = snake_case(key)
    by_name = _HIDDEN_NAME.search(name) or _HIDDEN_ENDING.search(name)
    return bool(by_name or _HIDDEN_WORD.search(name.replace(".", "_")))


class Shown:
    """What a transcript shows so far."""

    def __init__(self, steps: Sequence[Step], ending: str = "") -> None:
        self._steps, self._ending = steps, ending
        self._whole = {step.message.text for step in steps}
        self._whole |= {UNNAMED_ERROR for step in steps if step.error is not None}

    @cached_property
    def _letters(self) -> list[str]:
        parts = (f"{step.content} {step.remarks}" for step in self._steps)
        return [letters(" ".join([*parts, self._ending]))]

    def has(self, text: str) -> bool:
        if text in self._whole:
            return True
        wanted = letters(text)
        return any(wanted in shown for shown in self._letters)

    def missing(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        """What is not shown yet, which from then on counts as shown."""
        for name, given in pieces:
            if given in self._whole or _PYTHON_OBJECT.match(given):
                continue
            text = without_reasoning(given)
            # A tool may have flattened a conversation into one text.
            lines = (_ROLE_PREFIX.sub("", line) for line in text.splitlines())
            is_shown = self.has(text) or all(map(self.has, lines))
            self._whole.add(given)
            if not is_shown:
                self._letters.append(letters(text))
                yield name, text


def remark(step: Step, pieces: Iterable[Piece]) -> None:
    """Show each piece at this step, under the name of its field."""
    step.remarks += "".join(f"\n({name[-80:] or 'text'}: {text})" for name, text in pieces)


def account_for(steps: list[Step], sources: Iterable[tuple[int, Any]], shown: Shown) -> None:
    """Add what else each source holds to the last step whose number is not above the source's."""
    for number, source in sources:
        deeds = ((key, first_text(source, key)) for key in MESSAGE.deeds if has(source, "role"))
        words = (piece for piece in deeds if len(piece[1].split()) == 1 and not is_withheld(source))
        if pieces := list(shown.missing([*prose_in(source), *words])):
            if not steps:
                steps.append(text_step("system", "", number))
            reached = (s for s in reversed(steps) if s.number is not None and s.number <= number)
            remark(next(reached, steps[0]), pieces)
