"""Two prompts with their differences marked, and long texts shortened."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from rolecall.report.grid import redacted

MOST_SHARED, MOST_DIFFERENT = 360, 1200
"""The characters that are shown of one stretch of text."""
_FEWEST_SHARED = 6
"""Words and spaces. Fewer between two differences are chance, and would only break up the marks."""
_WORD = re.compile(r"[^\W\u3000-\u9fff]+|\s+|\S")


Turn = tuple[str, str]
"""A role and its text."""


class Piece(NamedTuple):
    kind: str
    """`text`, the `role` that begins a message, or a note on what was `omitted`."""
    text: str
    differs: bool = False


def marked(first: Sequence[Turn], second: Sequence[Turn]) -> tuple[list[Piece], list[Piece]]:
    """Each prompt, with the words marked that the other lacks."""
    ones, others = _words(first), _words(second)
    changes = SequenceMatcher(None, ones, others).get_opcodes()
    for number, (tag, start, end, other_start, other_end) in enumerate(changes):
        by_chance = end - start < _FEWEST_SHARED and 0 < number < len(changes) - 1
        if tag != "equal" or by_chance:
            for words, part in (ones, slice(start, end)), (others, slice(other_start, other_end)):
                words[part] = [word._replace(differs=True) for word in words[part]]
    return list(_joined(ones, MOST_SHARED)), list(_joined(others, MOST_SHARED))


def clipped(turns: Sequence[Turn]) -> list[Piece]:
    return list(_joined(_words(turns), MOST_DIFFERENT))


def _words(turns: Sequence[Turn]) -> list[Piece]:
    """Redacted first, since a key that a mark or a cut had split would not be recognised."""
    words = []
    for role, text in turns:
        words.append(Piece("role", role))
        words += (Piece("text", word) for word in _WORD.findall(redacted(text)))
    return words


def _joined(words: Sequence[Piece], most_shared: int) -> Iterator[Piece]:
    for (kind, differs), alike in groupby(words, key=lambda word: (word.kind, word.differs)):
        if kind == "role":
            yield from alike
            continue
        text = "".join(word.text for word in alike)
        half = (MOST_DIFFERENT if differs else most_shared) // 2
        if len(text) <= 3 * half:
            yield Piece(kind, text, differs)
            continue
        start = text[:half].rpartition(" ")[0] or text[:half]
        end = text[-half:].partition(" ")[2] or text[-half:]
        yield Piece(kind, start, differs)
        yield Piece("omitted", f"{len(text) - len(start + end):,} more characters", differs)
        yield Piece(kind, end, differs)
