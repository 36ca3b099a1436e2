"""The values that a study asks for, and how each is read.

A value comes from a JSON object that has its key, a label or heading, a box, or a reply that is
only the value. Nothing is clamped, rounded, defaulted or picked from prose.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar, cast

from rolecall.core.arguments import slug
from rolecall.core.replies.candidates import GENERIC_LABELS, blanked, candidates
from rolecall.core.replies.final import final_one
from rolecall.core.replies.labels import Labelled, last_label
from rolecall.core.replies.objects import FoundObject, find_objects
from rolecall.core.replies.reply import Reply, Unreadable, plain

T = TypeVar("T")

_FENCE = re.compile(r"```(?:[\w-]*\n)?(.*?)```", re.DOTALL)
_WRAPPING = " \t\n*_`\"'"
_END_OF_VALUE = re.compile(r"[.!,;](?=\s|$)| - | \(| (?:because|since)\b|</", re.IGNORECASE)
_HEDGE = re.compile(r"\W*(?:or|and|to|but|if|maybe|perhaps|no|not|wait|actually|ou)\b", re.I)
_CONDITION = re.compile(r"\W*(?:but )?(?:only )?(?:if|unless|provided|partly)\b", re.IGNORECASE)
_RESULT = re.compile(r"(?:=|≈|→|->) ?\$?(\d+(?:\.\d+)?)")
_UNIT = r"(?:[$€£¥￥]|US\$|USD|EUR|dollars?|euros?|points?|units?|tokens?|美元|元|点|分)"
_NUMBER = re.compile(
    rf"(?:{_UNIT} ?)?([+-]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:e[+-]?[0-9]+)?)(?: ?{_UNIT})?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Field(ABC, Generic[T]):
    """One key of the JSON object that a model is asked for."""

    key: str

    def read(self, raw: str | Reply) -> T:
        """The value, or `Unreadable` with the cause."""
        reply = Reply.of(raw)
        try:
            return self._read(reply)
        except Unreadable as error:
            if error.cause == "unreadable":
                raise Unreadable(reply.why_unread(), self.key) from None
            raise

    def read_beside(self, main: "Field[Any]", raw: str | Reply) -> T:
        """A further value of the same answer: from the object that holds the main key, if any."""
        reply = Reply.of(raw)
        objects = find_objects(reply.text)
        holder = _last_with(objects, main.key)
        if holder and not _is_final(main, holder, reply):
            objects = [replace(draft, members=[]) for draft in objects]
            holder = None
        if holder := holder or _last_with(objects, self.key):
            return self.from_object(holder)
        label = last_label(blanked(reply.text, objects), self.key)
        if label is None:
            raise self._unreadable()
        return self.from_label(label)

    def optional(self, main: "Field[Any]", raw: str | Reply) -> T | None:
        """As `read_beside`, for a value whose absence doesn't void the answer."""
        with suppress(Unreadable):
            return self.read_beside(main, raw)
        return None

    @abstractmethod
    def parse(self, text: str) -> T:
        """The value of a text that should hold nothing else."""

    @abstractmethod
    def from_label(self, label: Labelled) -> T: ...

    def _from_whole_reply(self, text: str) -> T:
        return self.parse(_unfenced(text))

    def _read(self, reply: Reply) -> T:
        objects = find_objects(reply.text)
        holder = _last_with(objects, self.key)
        # Past a cut, only a closing brace proves that the value is whole.
        if reply.cut_off and not (holder and holder.closed):
            raise self._unreadable()
        if holder:
            return self.from_object(holder)
        prose = blanked(reply.text, objects)
        for key in (self.key, *GENERIC_LABELS):
            if label := last_label(prose, key):
                return self.from_label(label)
        if objects:
            raise self._unreadable()
        return self._from_whole_reply(reply.text)

    def from_object(self, holder: FoundObject) -> T:
        values = set(holder.values(self.key))
        value = values.pop() if len(values) == 1 else None
        if value is None:
            raise self._unreadable()
        return self.parse(value)

    def _unreadable(self) -> Unreadable:
        return Unreadable("unreadable", self.key)


class _Scalar(Field[T]):
    """A value of a word or a number, which an explanation may follow."""

    _GOES_ON: ClassVar[tuple[str, ...]] = (",", ";", " - ")

    @abstractmethod
    def _mentions(self, text: str) -> set[str]:
        """What else in a text could be taken for a value."""

    def has_rival(self, text: str, value: object) -> bool:
        return bool(self._mentions(text) - {value})

    def _read(self, reply: Reply) -> T:
        text, objects, found = candidates(self, reply.text)
        if not found:
            if reply.cut_off or objects:
                raise self._unreadable()
            return self._from_whole_reply(text)
        if isinstance(found[-1].value, Unreadable) and not reply.cut_off:
            raise found[-1].value
        final = final_one(found, plain(text), self.has_rival)
        if final is None or isinstance(final.value, Unreadable):
            raise self._unreadable()
        # Past a cut, only a closing brace proves that the value is whole.
        whole = (c for c in found if c.kind == "object" and plain(text[c.end - 1]) == "}")
        if reply.cut_off and not any(candidate.value == final.value for candidate in whole):
            raise self._unreadable()
        return cast(T, final.value)

    def from_label(self, label: Labelled) -> T:
        rest = plain(_unfenced(label.rest))
        line, _, below = rest.lstrip(_WRAPPING).partition("\n")
        end = _END_OF_VALUE.search(line)
        value, remark = (line[: end.start()], line[end.start() :]) if end else (line, "")
        rivals = self._mentions(rest) - self._mentions(value)
        clause = remark.split(". ")[0]
        next_line = below.strip().partition("\n")[0].lstrip("- ")
        doubts = (
            label.in_prose and rivals,
            # "yes" may be the start of the choice "yes, in part".
            self._mentions(value) - self._mentions(rest),
            _HEDGE.match(remark) and rivals,
            _CONDITION.match(remark),
            # "5, 6" and "20 - 25" go on to a second value; so does a list, line by line.
            remark.startswith(self._GOES_ON) and self._mentions(clause) & rivals,
            self._mentions(next_line) & rivals and len(next_line.split()) == 1,
            # In "50 (times 2/3) = 33", the label heads a sum.
            self._mentions(" ".join(_RESULT.findall(remark)[-1:])) & rivals,
            # Under a heading, "1. Start from 50" opens a numbered list.
            value.isdigit() and remark.strip(". ") and not rest.split("\n")[0].strip(_WRAPPING),
        )
        if any(doubts):
            raise self._unreadable()
        return self.parse(value)


@dataclass(frozen=True)
class Choice(_Scalar[str]):
    """One of a few words, in any letter case. `aliases` maps other spellings to them."""

    options: tuple[str, ...]
    aliases: Mapping[str, str] = field(default_factory=dict)

    _GOES_ON = (",", ";", " - ", " (")

    def parse(self, text: str) -> str:
        option = self._spellings().get(slug(_unwrapped(text.strip().removeprefix("- "))))
        if option is None:
            raise self._unreadable()
        return option

    def from_object(self, holder: FoundObject) -> str:
        """The options may be ticked off, as in `{"vote": {"stop": true, "continue": false}}`."""
        forms = [ticks for key, ticks in holder.ticks if slug(key) == slug(self.key)]
        if not forms or len(holder.values(self.key)) > 1:
            return super().from_object(holder)
        marks = [(self.parse(option), tick) for option, tick in forms[0]]
        ticked = [option for option, tick in marks if tick]
        if len(ticked) != 1 or (ticked[0], False) in marks:
            raise self._unreadable()
        return ticked[0]

    def _spellings(self) -> dict[str, str]:
        spellings = {option: option for option in self.options} | dict(self.aliases)
        return {slug(_unwrapped(spelling)): option for spelling, option in spellings.items()}

    def _mentions(self, text: str) -> set[str]:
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
class Number(_Scalar[float]):
    """A number from `low` to `high`, with or without a currency. If `whole`, it is an int."""

    low: float
    high: float
    whole: bool = False

    def parse(self, text: str) -> float:
        match = _NUMBER.fullmatch(_unwrapped(text))
        if match is None:
            raise self._unreadable()
        number = float(match[1]) + 0.0  # Turns -0 into 0.
        if not self.low <= number <= self.high or (self.whole and not number.is_integer()):
            raise Unreadable("out_of_range", self.key)
        return int(number) if self.whole else number

    def _mentions(self, text: str) -> set[str]:
        return set(re.findall(r"\d+(?:\.\d+)?", text))

    def has_rival(self, text: str, value: object) -> bool:
        """66.67 is no rival of 66.666, and nor are the terms of "22, or 2/3 of 33"."""
        gaps = [abs(float(number) - abs(cast(float, value))) for number in self._mentions(text)]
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
            raise self._unreadable()
        return text.strip()

    def from_label(self, label: Labelled) -> str:
        rest = label.rest.strip()
        if label.in_prose:
            raise self._unreadable()
        if fenced := _FENCE.match(rest):
            return self.parse(fenced[1])
        # The next label ends the text too, so that a private note can't leak into a public reason.
        paragraph = re.split(r"\n\s*\n|\n[\W_]*\w+(?: \w+)?[*_\"]*[:：\]]", rest)[0]
        quoted = re.fullmatch(r'"([^"]*)",?|`([^`]*)`', paragraph.strip())
        return self.parse((quoted[1] or quoted[2] or "") if quoted else paragraph)

    def _from_whole_reply(self, text: str) -> str:
        if fenced := _FENCE.fullmatch(text.strip()):
            return self.parse(fenced[1])
        if self.bare and re.fullmatch(self.bare, text.strip(), re.IGNORECASE | re.DOTALL):
            return self.parse(text)
        raise self._unreadable()


def _is_final(field: Field[Any], holder: FoundObject, reply: Reply) -> bool:
    """False if the object is a draft that the reply goes on to correct."""
    with suppress(Unreadable):
        return bool(field.from_object(holder) == field.read(reply))
    return True


def _last_with(objects: list[FoundObject], key: str) -> FoundObject | None:
    return next((found for found in reversed(objects) if found.holds(key)), None)


def _gist(text: str) -> tuple[str, ...]:
    words = re.findall(r"\w+|\?", text.casefold())
    return tuple(word for word in words if word not in ("a", "the", "and", "but"))


def _unfenced(text: str) -> str:
    return _FENCE.sub(r"\1", text)


def _unwrapped(text: str) -> str:
    """Without the markup, brackets and full stop around a value."""
    bare = re.sub(r"^\W{0,3}\\boxed", "", plain(text).strip())
    return bare.lstrip(_WRAPPING + "[({").rstrip(_WRAPPING + "])}.!$✅✔✓\ufe0f")
