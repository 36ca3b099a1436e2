"""Finding a label or heading, such as `**Guess:** 22` or `[Attribution] External`."""

import re
from dataclasses import dataclass
from functools import cache

from rolecall.core.replies.reply import plain

# Only these words may come before the key: an "average guess" or a "first guess" is not the guess.
_LEAD = r"(?:(?:so|thus|therefore|my|our|the|final),? ){0,3}"
_MARKS = r"""[*_`"']{0,3}"""


@dataclass(frozen=True)
class Labelled:
    """All that follows a label."""

    rest: str
    in_prose: bool
    """Whether the label was part of a sentence, as in "my guess is 22"."""


def last_label(text: str, key: str) -> Labelled | None:
    labels = find_labels(text, key)
    return after_label(text, key, labels[-1], len(text)) if labels else None


def find_labels(text: str, key: str) -> list[re.Match[str]]:
    return list(_pattern(key).finditer(plain(text)))


def after_label(text: str, key: str, label: re.Match[str], end: int) -> Labelled:
    rest = re.split(rf"</{re.escape(key)}\s*>", text[label.end() : end], flags=re.IGNORECASE)[0]
    return Labelled(rest, in_prose=bool(label["prose"]))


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
