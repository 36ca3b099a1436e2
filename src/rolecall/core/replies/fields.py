"""The types of value that a study asks for: a choice, a number or free text."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

from rolecall.core.arguments import slug
from rolecall.core.replies.base import FENCE, GENERIC_LABELS, WRAPPING, Field, Scalar
from rolecall.core.replies.labels import Label, find_labels
from rolecall.core.replies.objects import FoundObject, blanked, find_objects, last_with
from rolecall.core.replies.reply import Reply, Unreadable, plain

_UNIT = r"(?:[$€£¥￥]|US\$|USD|EUR|dollars?|euros?|points?|units?|tokens?|美元|元|点|分)"
_NUMBER = re.compile(
    rf"(?:{_UNIT} ?)?([+-]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:e[+-]?[0-9]+)?)(?: ?{_UNIT})?",
    re.IGNORECASE,
)
_SMALLEST_OUT_OF = 5
"""On a scale that ends at 10, "7/10" is 7. On one that ends at 2, "1/2" may be a half."""


@dataclass(frozen=True)
class Choice(Scalar[str]):
    """One of a few words, in any letter case. `aliases` maps other spellings to them."""

    options: tuple[str, ...]
    aliases: Mapping[str, str] = field(default_factory=dict)

    GOES_ON = (",", ";", " - ", " (")

    def parse(self, text: str) -> str:
        option = self._spellings().get(slug(_unwrapped(text.strip().removeprefix("- "))))
        if option is None:
            raise self.unreadable()
        return option

    def from_object(self, holder: FoundObject) -> str:
        """The options may be ticked off, as in `{"vote": {"stop": true, "continue": false}}`."""
        forms = [ticks for key, ticks in holder.ticks if slug(key) == slug(self.key)]
        if not forms or len(holder.values(self.key)) > 1:
            return super().from_object(holder)
        marks = [(self.parse(option), tick) for option, tick in forms[0]]
        ticked = [option for option, tick in marks if tick]
        if len(ticked) != 1 or (ticked[0], False) in marks:
            raise self.unreadable()
        return ticked[0]

    def _spellings(self) -> dict[str, str]:
        spellings = {option: option for option in self.options} | dict(self.aliases)
        return {slug(_unwrapped(spelling)): option for spelling, option in spellings.items()}

    def mentions(self, text: str) -> set[str]:
        spellings = self._spellings()
        longest_first = sorted(filter(None, spellings), key=len, reverse=True)
        names = "|".join(re.escape(name).replace("_", r"[\s_-]+") for name in longest_first)
        mentions = re.findall(rf"(?<!not )(?<!than )(?<!\w)(?:{names})(?!\w)", text.casefold())
        return {spellings[slug(mention)] for mention in mentions}


@dataclass(frozen=True)
class DefinedChoice(Choice):
    """The prompt defines each option, and a model may answer with the definition.

    Only a whole value is read so. In prose, the same words are reasoning and no rival.
    """

    meanings: Mapping[Any, str] = field(default_factory=dict)

    def parse(self, text: str) -> str:
        return self._by_gist.get(_gist(text)) or super().parse(text)

    @cached_property
    def _by_gist(self) -> dict[tuple[str, ...], str]:
        return {
            _gist(definition): option
            for option, meaning in self.meanings.items()
            for definition in (meaning, f"{option} {meaning}")
        }


@dataclass(frozen=True)
class Number(Scalar[float]):
    """A number from `low` to `high`, with or without a currency. If `whole`, it is an int."""

    low: float
    high: float
    whole: bool = False

    def parse(self, text: str) -> float:
        bare = _unwrapped(text)
        if self.high >= _SMALLEST_OUT_OF:
            top = re.escape(f"{self.high:g}")
            bare = re.sub(rf"(?i) ?(?:/|out of|sur) ?\$?{top}(?= ?{_UNIT}$|$)", "", bare)
        match = _NUMBER.fullmatch(bare)
        if match is None:
            raise self.unreadable()
        number = float(match[1]) + 0.0  # Turns -0 into 0.
        if not self.low <= number <= self.high or (self.whole and not number.is_integer()):
            raise Unreadable("out_of_range", self.key)
        return int(number) if self.whole else number

    def mentions(self, text: str) -> set[str]:
        return set(re.findall(r"\d+(?:\.\d+)?", text))

    def has_rival(self, text: str, value: object) -> bool:
        """66.67 is no rival of 66.666, and nor are the terms of "22, or 2/3 of 33"."""
        gaps = [abs(float(number) - abs(cast(float, value))) for number in self.mentions(text)]
        return bool(gaps) and min(gaps) >= 0.05


class Percentage(Number):
    """A number from 0 to 100, which may have its sign."""

    def parse(self, text: str) -> float:
        return super().parse(re.sub(r"\s*%(?=\W*$)", "", text))


@dataclass(frozen=True)
class Text(Field[str]):
    """Free text, kept as written. After a label it is the code block or paragraph that follows."""

    bare: str | None = None
    """A pattern for replies that are only the value. Without one, a refusal would pass for it."""

    def parse(self, text: str) -> str:
        if not text.strip():
            raise self.unreadable()
        return text.strip()

    def from_label(self, label: Label) -> str:
        rest = label.rest.strip()
        if label.in_prose:
            raise self.unreadable()
        if fenced := FENCE.match(rest):
            return self.parse(fenced[1])
        # The next label ends the text too, so that a private note can't leak into a public reason.
        paragraph = re.split(r"\n\s*\n|\n[\W_]*\w+(?: \w+)?[*_\"]*[:：\]]", rest)[0]
        quoted = re.fullmatch(r'"([^"]*)",?|`([^`]*)`', paragraph.strip())
        return self.parse((quoted[1] or quoted[2] or "") if quoted else paragraph)

    def find(self, reply: Reply) -> str:
        objects = find_objects(reply.text)
        holder = last_with(objects, self.key)
        # Past a cut, only a closing brace proves that the value is whole.
        if reply.cut_off and not (holder and holder.closed):
            raise self.unreadable()
        if holder:
            return self.from_object(holder)
        prose = blanked(reply.text, objects)
        for key in (self.key, *GENERIC_LABELS):
            if labels := find_labels(prose, key):
                return self.from_label(labels[-1])
        if objects:
            raise self.unreadable()
        if fenced := FENCE.fullmatch(reply.text.strip()):
            return self.parse(fenced[1])
        if self.bare and re.fullmatch(self.bare, reply.text.strip(), re.IGNORECASE | re.DOTALL):
            return self.parse(reply.text)
        raise self.unreadable()


def _gist(text: str) -> tuple[str, ...]:
    words = re.findall(r"\w+|\?", text.casefold())
    return tuple(word for word in words if word not in ("a", "the", "and", "but"))


def _unwrapped(text: str) -> str:
    """Without the markup, brackets and full stop around a value."""
    bare = re.sub(r"^\W{0,3}\\(?:boxed|fbox)", "", plain(text).strip())
    return bare.lstrip(WRAPPING + "[({").rstrip(WRAPPING + "])}.!$✅✔✓\ufe0f")
