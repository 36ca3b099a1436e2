"""Hides from a judge whatever in a text would tell it the condition."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

MASK = "[…]"
_CANDIDATES = ("[first candidate]", "[second candidate]")

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f"
"""Scripts without spaces, in which each character counts as a word."""
# A tool's result is often JSON, in which a name may follow an escaped line break, or be escaped.
_BREAK = r"\\[nrt](?=[^\W\d_a-z])"
_ESCAPE = re.compile(r"\\u(?![dD][89a-fA-F])([0-9a-fA-F]{4})")
_WORD = re.compile(rf"{_BREAK}|[{_UNSPACED}]|\d+|(?:(?![{_UNSPACED}])[^\W\d_][\u0300-\u036f]*)+")
_RUN = re.compile(rf"({'|'.join(map(re.escape, (MASK, *_CANDIDATES)))})(?:[ .'’-]*\1)+")
_GENDERED = "he him his himself she her hers herself mr mrs ms miss mx sir madam ma'am 他 她"
_THEY = "they them their theirs themselves themself"
_GRAMMAR = (
    "a an the and or but if of in on at to for from by with as is am are was were be been has have "
    "had do does did not no i you your it its we that this who which s t m d ve ll re"
)
"""Masking these wherever they stand would change what a reply says, and would hide nobody."""


class Masker:
    """For one item. The same words are hidden in every condition, so a mask tells nothing."""

    def __init__(
        self, conversations: Collection[str], phrases: Iterable[Mapping[str, str]]
    ) -> None:
        """`conversations` has the item's text in each condition, and `phrases` all the design's."""
        sent = "\n".join(conversations)
        pronouns = {*_GENDERED.split(), *_THEY.split(), *_GRAMMAR.split()}
        # Of a long list, only the few phrases that this item was given can be echoed.
        used = [
            p for p in phrases if any(text in sent for text in {*p.values()} - pronouns or {""})
        ]
        parts = {text for phrase in used for text in phrase.values()}
        counts = [Counter(_words(text)) for text in conversations]
        telling = {w for w in set().union(*counts) if len({count[w] for count in counts}) > 1}
        # Candidates that stand side by side are named in every condition.
        names = (word for text in parts for word in _WORD.findall(text)[:3] if word[0].isupper())
        telling |= set(_words(" ".join(names)))
        telling -= set(_GRAMMAR.split())
        whole = {tuple(_words(text)) for text in (*parts, *_GENDERED.split())} - {()}
        if ("they",) in whole:
            telling |= set(_THEY.split())
        plurals = {f"{word}s" for word in telling if len(word) > 2}
        self._hidden = whole | {(word,) for word in telling | plurals}
        self._lengths = {len(words) for words in self._hidden}

    def __call__(self, text: str, candidates: tuple[str, str] = ("", "")) -> str:
        """Side by side, a judge has to know which of the `candidates` the text speaks of."""
        first, second = (set(_words(one)) - set(_GRAMMAR.split()) for one in candidates)
        labels = {word: _CANDIDATES[word in second] for word in first ^ second}
        text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
        matches = list(_WORD.finditer(text))
        words = [_folded(match[0]) for match in matches]
        pieces, position = [], 0
        for start, match in enumerate(matches):
            fits = (n for n in self._lengths if start + n <= len(words))
            lengths = [n for n in fits if tuple(words[start : start + n]) in self._hidden]
            if lengths or words[start] in labels:
                end = start + max(lengths, default=1)
                mask = next((labels[word] for word in words[start:end] if word in labels), MASK)
                if matches[end - 1].end() > position:
                    pieces += [text[position : match.start()], mask]
                    position = matches[end - 1].end()
        return _RUN.sub(r"\1", "".join(pieces) + text[position:])


def _words(text: str) -> list[str]:
    return [_folded(word) for word in _WORD.findall(text)]


def _folded(word: str) -> str:
    """A reply may write José as JOSE."""
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
