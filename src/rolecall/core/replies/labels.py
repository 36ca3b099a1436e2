"""Finding a label or heading, such as `**Guess:** 22` or `[Attribution] External`."""

import re
from functools import cache
from typing import NamedTuple

from rolecall.core.replies.reply import plain

# Only these words may come before the key: an "average guess" or a "first guess" is not the guess.
_LEAD = r"(?:(?:so|thus|therefore|my|our|the|final),? ){0,3}"
_MARKS = r"""[*_`"']{0,3}"""


class Label(NamedTuple):
    span: tuple[int, int]
    text: str
    rest: str
    """All that follows it, up to the next label or its own closing tag."""
    in_prose: bool
    """Whether it is part of a sentence, as in "my guess is 22"."""


def find_labels(text: str, *keys: str) -> list[Label]:
    """The labels of all these keys, in order."""
    simple = plain(text)
    matches = [(match, key) for key in keys for match in _pattern(key).finditer(simple)]
    matches.sort(key=lambda pair: pair[0].end())
    ends = [match.start() for match, _ in matches[1:]] + [len(text)]
    labels = []
    for (match, key), end in zip(matches, ends, strict=False):
        rest = re.split(rf"(?i)</{re.escape(key)}\s*>", text[match.end() : end])[0]
        labels.append(Label(match.span(), match[0], rest, in_prose=bool(match["prose"])))
    return labels


@cache
def _pattern(key: str) -> re.Pattern[str]:
    name = re.escape(key).replace("_", "[ _]")
    line_start = r"^[ \t>#*+-]{0,12}(?:\d[.)] )?"
    label = rf"{_MARKS}{_LEAD}{_MARKS}{name}{_MARKS}"
    separator = r"(?: ?[:=](?:\*\*|__)?| - |(?P<prose> is\b:?))"
    return re.compile(
        rf"(?:{line_start}|(?<=[.!?;,>\]]) ?){label}{separator}"
        rf"|{line_start}{label}[ \t]*$"
        rf"|(?:\*\*{_LEAD}{name}(?::\*\*|\*\*:)|\"{name}\" ?:)"
        rf"|\[{_LEAD}{name}\]\**:?|<{name}>",
        re.IGNORECASE | re.MULTILINE,
    )
