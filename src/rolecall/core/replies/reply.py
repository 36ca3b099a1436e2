"""What a model said, and why it may not count as an answer."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from rolecall.core.replies._markers import visible

Cause = Literal["unreadable", "out_of_range", "cut_off", "empty", "refused"]
Language = Literal["en", "fr", "zh"]
"""Those in which a refusal is known for one, and a model can be asked again."""

_REFUSAL_WITHIN = 200  # Further on, "I won't" is more often part of an argument.
_REFUSAL = re.compile(
    r"\bI(?: can ?not| can't| won't| will not| must decline| refuse|(?:'m| am) (?:not able|unable))"
    r"|\bI(?:'m| am) not comfortable|\bas an? (?:AI|language model)\b"
    r"|\bje (?:ne (?:peux|vais|souhaite) pas|refuse)|我(?:不能|无法|拒绝)",
    re.IGNORECASE,
)

# One character for one, so that a position in the plain text is the same in the original.
# Unicode's own folding won't do: it turns 5² into 52.
_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {
    ord(fancy): ord(plain)
    for plain, fancies in {
        '"': "“”„«»「」",
        "'": "‘’",
        "-": "−–—‐‑",
        " ": "\u00a0\u202f\u2009\u3000\ufeff\u200b\r",
        ".": "。",
        ",": "、",
        "[": "【",
        "]": "】",
    }.items()
    for fancy in fancies
}


class Unreadable(Exception):
    """A reply holds no usable value for `key`."""

    def __init__(self, cause: Cause, key: str) -> None:
        super().__init__(f"{key}: {cause}")
        self.cause: Cause = cause
        self.key = key


class _Token(NamedTuple):
    text: str
    rivals: Mapping[str, float]
    """The probability of this token, and of the likeliest others in its place."""


@dataclass(frozen=True)
class Reply:
    """The visible text of a reply, and whether a token limit ended it."""

    text: str
    cut_off: bool = False
    _tokens: Sequence[_Token] = field(default=(), repr=False, compare=False)

    @classmethod
    def of(cls, raw: "str | Reply") -> "Reply":
        """From a model's raw text, which may still hold its reasoning."""
        if isinstance(raw, Reply):
            return raw
        return cls(*visible(raw))

    def why_unread(self) -> Cause:
        if self.cut_off:
            return "cut_off"
        if not self.text.strip():
            return "empty"
        return "refused" if _REFUSAL.search(plain(self.text[:_REFUSAL_WITHIN])) else "unreadable"


def drop_reasoning(raw: str) -> str:
    """The text outside reasoning blocks, even those that were never opened or never closed."""
    return visible(raw)[0]


def plain(text: str) -> str:
    """With typographic and full-width punctuation and digits as their ASCII twins."""
    return text.translate(_PLAIN)
