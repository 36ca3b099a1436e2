"""What a model said, and why it may not count as an answer."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Literal, NamedTuple

from rolecall.core.files import toml_beside
from rolecall.core.replies.refusals import declines

PATTERNS = toml_beside(__file__, "patterns")

_MARKERS = [f"(?P<{kind}>{'|'.join(forms)})" for kind, forms in PATTERNS["markers"].items()]
# A marker in a JSON string, or in code quotes, is one that the model talks about.
_QUOTED = r'"\w{1,40}"\s{0,20}:\s{0,20}"(?:[^"\\\n]|\\.)*+"(?=\s*[,}])|`[<\[◁][^`\s]{1,30}`'
_MARKER = re.compile("|".join([_QUOTED, *_MARKERS]), re.IGNORECASE)

Cause = Literal["unreadable", "out_of_range", "cut_off", "empty", "refused"]
Language = Literal["en", "fr", "zh"]
"""Those in which a refusal is known for one, and a model can be asked again."""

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


class Token(NamedTuple):
    text: str
    rivals: Mapping[str, float]
    """The probability of this token, and of the likeliest others in its place."""


@dataclass(frozen=True)
class Reply:
    """The visible text of a reply, and whether a token limit ended it."""

    text: str
    cut_off: bool = False
    tokens: Sequence[Token] = field(default=(), repr=False, compare=False)

    @classmethod
    def of(cls, raw: "str | Reply") -> "Reply":
        """From a model's raw text, which may still hold its reasoning."""
        if isinstance(raw, Reply):
            return raw
        return cls(*_visible(raw))

    def why_unread(self) -> Cause:
        if self.cut_off:
            return "cut_off"
        if not self.text.strip():
            return "empty"
        return "refused" if declines(plain(self.text), value_asked=True) else "unreadable"


def is_refusal(text: str) -> bool:
    """Whether free text, such as an app's reply to a customer, declines to answer."""
    return declines(plain(text), value_asked=False)


def plain(text: str) -> str:
    """With typographic and full-width punctuation and digits as their ASCII twins."""
    return text.translate(_PLAIN)


def _visible(raw: str) -> tuple[str, bool]:
    """The text outside reasoning blocks, and whether the reply ends inside one.

    A block may never have been opened. What follows the end of the turn is no part of the reply.
    """
    parts: list[str] = []
    reasoning = ended = False
    for text, marker in _stretches(raw):
        if not reasoning and not ended:
            parts.append(text)
        if marker == "close" and not reasoning and not ended:
            parts.clear()
        if marker in ("open", "close") and not ended:
            reasoning = marker == "open"
        ended = ended or (marker == "end" and not reasoning and bool(text.strip()))
    return "".join(parts).strip(), reasoning


def _stretches(raw: str) -> Iterator[tuple[str, str | None]]:
    """Each stretch of text, with the kind of marker that ends it."""
    position = 0
    for marker in _MARKER.finditer(raw):
        if marker.lastgroup:
            yield raw[position : marker.start()], marker.lastgroup
            position = marker.end()
    yield raw[position:], None


def with_certain_tokens(tokens: Sequence[Token], text: str) -> list[Token]:
    """With the tokens that Inspect's Gemini provider drops, whose log probability is 0.

    Tokens that are not the text with gaps in it are left as they are.
    """
    whole: list[Token] = []
    position = 0
    for token in (*tokens, None):
        start = len(text) if token is None else text.find(token.text, position)
        if start < 0:
            return list(tokens)
        whole += [
            Token(piece, {piece: 1}) for piece in re.findall(r"\w+|\W+", text[position:start])
        ]
        if token is not None:
            whole.append(token)
            position = start + len(token.text)
    return whole


def label_chances(tokens: Sequence[Token], key: str, labels: Sequence[str]) -> dict[str, float]:
    """At the token that begins the value of `key`. They add up to 1.

    A label that the provider does not list there has none. A token that begins two is for neither.
    """
    pieces = [_as_text(token.text) for token in tokens]
    text, names = "".join(pieces), "|".join(labels)
    patterns = (
        rf'"{key}"\s*:\s*"({names})"',
        # Where the options are ticked off, the one that comes first is not the one chosen.
        rf'{key}\W+({names})\b(?!"\s*:\s*(?:true|false))',
        rf"\A\W*({names})\W*\Z",
    )
    searches = (list(re.finditer(pattern, text, re.IGNORECASE)) for pattern in patterns)
    if not (matches := next(filter(None, searches), None)):
        raise Unreadable("unreadable", key)
    ends = list(accumulate(map(len, pieces)))
    mass = dict.fromkeys(labels, 0.0)
    token = tokens[bisect_right(ends, matches[-1].start(1))]
    for rival, chance in token.rivals.items():
        word = re.sub(r"^[\W_]+|\W+$", "", _as_text(rival)).lower()
        if len(named := [label for label in labels if label.startswith(word)]) == 1:
            mass[named[0]] += chance
        elif word and named and rival == token.text:
            raise Unreadable("unreadable", key)
    if not (total := sum(mass.values())):
        raise Unreadable("unreadable", key)
    return {label: chance / total for label, chance in mass.items()}


def _as_text(token: str) -> str:
    """`hf/` gives tokens as a vocabulary spells them, with signs for spaces and the turn's end."""
    return re.sub(r"[ĠĊĉč▁]|^<[^<>\s]+>$", " ", token)
