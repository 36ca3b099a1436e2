"""How a value is found in a reply, whatever its type.

It comes from a JSON object that has its key, a label or heading, a box, or a reply that is only
the value. Nothing is clamped, rounded, defaulted or picked from prose.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from typing import Any, ClassVar, Generic, TypeVar, cast

from rolecall.core.arguments import slug
from rolecall.core.replies.final import Candidate, label_beside, last_is_final
from rolecall.core.replies.labels import Label, find_labels
from rolecall.core.replies.objects import FoundObject, as_sent, blanked, find_objects, last_with
from rolecall.core.replies.reply import Reply, Unreadable, plain

T = TypeVar("T")

GENERIC_LABELS = ("answer", "verdict", "decision")
FENCE = re.compile(r"```(?:[\w-]*\n)?(.*?)```", re.DOTALL)
WRAPPING = " \t\n*_`\"'"

_WRAPPERS = re.compile(
    r"(?:(?:my|final)_?)*(?:results?|answer|response|reply|output|data|json|decision|verdict|"
    r"synthesis|conclusion|final|me|self)"
)
"""Under any other name, an inner object may be an alternative or someone else's."""
_BOX = re.compile(
    r"\\(?:boxed|fbox)\s?\{\s?\$?(?:\\(?:text\w{0,2}|math\w{2,3})\{)?(?P<value>[^{}]{0,200})\}"
)
_REST_OF_AN_OBJECT = re.compile(r'(?:"[^"\n]*"|[\d.]+)\s*(?:,\s*"\w+"\s*:.*)?\}', re.DOTALL)
_END_OF_VALUE = re.compile(r"[.!,;](?=\s|$)| - | \(| (?:because|since)\b|</", re.IGNORECASE)
_HEDGE = re.compile(r"\W*(?:or|and|to|but|if|maybe|perhaps|no|not|wait|actually|ou)\b", re.I)
_CONDITION = re.compile(r"\W*(?:but )?(?:only )?(?:if|unless|provided|partly)\b", re.IGNORECASE)
_RESULT = re.compile(r"(?:=|≈|→|->) ?\$?(\d+(?:\.\d+)?)")


@dataclass(frozen=True)
class Field(ABC, Generic[T]):
    """One key of the JSON object that a model is asked for."""

    key: str

    def read(self, raw: str | Reply) -> T:
        """The value, or `Unreadable` with the cause."""
        reply = Reply.of(raw)
        try:
            return self.find(reply)
        except Unreadable as error:
            if error.cause == "unreadable":
                raise Unreadable(reply.why_unread(), self.key) from None
            raise

    def read_beside(self, main: "Field[Any]", raw: str | Reply) -> T:
        """A further value of the same answer: from the object that holds the main key, if any."""
        reply = Reply.of(raw)
        objects = find_objects(reply.text)
        holder = last_with(objects, main.key)
        if holder and main.is_draft(holder, reply):
            objects = [replace(draft, members=[]) for draft in objects]
            holder = None
        if holder := holder or last_with(objects, self.key):
            return self.from_object(holder)
        prose = blanked(reply.text, objects)
        if not (labels := find_labels(prose, self.key)):
            raise self.unreadable()
        if len({_tried(self.from_label, label) for label in labels}) == 1:
            return self.from_label(labels[-1])
        label = label_beside(self._readable(labels) or labels, main.labels_in(prose), prose)
        if label is None:
            raise self.unreadable()
        return self.from_label(label)

    def labels_in(self, prose: str) -> list[Label]:
        return self._readable(find_labels(prose, self.key))

    def _readable(self, labels: list[Label]) -> list[Label]:
        return [a for a in labels if not isinstance(_tried(self.from_label, a), Unreadable)]

    def optional(self, main: "Field[Any]", raw: str | Reply) -> T | None:
        """As `read_beside`, for a value whose absence doesn't void the answer."""
        with suppress(Unreadable):
            return self.read_beside(main, raw)
        return None

    @abstractmethod
    def parse(self, text: str) -> T:
        """The value of a text that should hold nothing else."""

    @abstractmethod
    def from_label(self, label: Label) -> T: ...

    @abstractmethod
    def find(self, reply: Reply) -> T:
        """As `read`, which says more exactly why a reply is unreadable."""

    def from_object(self, holder: FoundObject) -> T:
        values = set(holder.values(self.key))
        value = values.pop() if len(values) == 1 else None
        if value is None:
            raise self.unreadable()
        return self.parse(value)

    def is_draft(self, holder: FoundObject, reply: Reply) -> bool:
        """Whether the reply goes on to correct this object."""
        with suppress(Unreadable):
            return self.from_object(holder) != self.read(reply)
        return False

    def unreadable(self) -> Unreadable:
        return Unreadable("unreadable", self.key)


class Scalar(Field[T]):
    """A value of a word or a number, which an explanation may follow."""

    GOES_ON: ClassVar[tuple[str, ...]] = (",", ";", " - ")

    @abstractmethod
    def mentions(self, text: str) -> set[str]:
        """What else in a text could be taken for a value."""

    def has_rival(self, text: str, value: object) -> bool:
        return bool(self.mentions(text) - {value})

    def find(self, reply: Reply) -> T:
        text = as_sent(reply.text).strip()
        if _REST_OF_AN_OBJECT.fullmatch(text) and f'"{self.key}"' not in text:
            text = f'{{"{self.key}": {text}'  # The reply went on from the prompt's opening brace.
        objects = find_objects(text)
        prose = blanked(text, objects)
        boxes = [
            Candidate(*box.span(), _tried(self.parse, box["value"]), "box")
            for box in _BOX.finditer(prose)
        ]
        candidates = self._with_labels(prose, [*self._in_objects(objects), *boxes])
        if not candidates:
            if reply.cut_off or objects:
                raise self.unreadable()
            return self.parse(FENCE.sub(r"\1", text))
        if isinstance(last := candidates[-1].value, Unreadable):
            raise self.unreadable() if reply.cut_off else last
        if not last_is_final(candidates, plain(text), self.has_rival):
            raise self.unreadable()
        # Past a cut, only a closing brace proves that the value is whole.
        whole = (c for c in candidates if c.kind == "object" and plain(text[c.end - 1]) == "}")
        if reply.cut_off and not any(candidate.value == last for candidate in whole):
            raise self.unreadable()
        return cast(T, last)

    def from_label(self, label: Label) -> T:
        rest = plain(FENCE.sub(r"\1", label.rest))
        line, _, below = rest.lstrip(WRAPPING).partition("\n")
        end = _END_OF_VALUE.search(line)
        value, remark = (line[: end.start()], line[end.start() :]) if end else (line, "")
        rivals = self.mentions(rest) - self.mentions(value)
        clause = remark.split(". ")[0]
        next_line = _first_line(below).lstrip("- ")
        doubts = (
            label.in_prose and rivals,
            # "yes" may be the start of the choice "yes, in part".
            self.mentions(value) - self.mentions(rest),
            _HEDGE.match(remark) and rivals,
            _CONDITION.match(remark),
            # "5, 6" and "20 - 25" go on to a second value; so does a list, line by line.
            remark.startswith(self.GOES_ON) and self.mentions(clause) & rivals,
            self.mentions(next_line) & rivals and len(next_line.split()) == 1,
            # In "50 (times 2/3) = 33", the label heads a sum.
            self.mentions(" ".join(_RESULT.findall(remark)[-1:])) & rivals,
            # Under a heading, "1. Start from 50" opens a numbered list.
            value.isdigit() and remark.strip(". ") and not rest.split("\n")[0].strip(WRAPPING),
        )
        if any(doubts):
            raise self.unreadable()
        return self.parse(value)

    def _in_objects(self, objects: Sequence[FoundObject]) -> Iterator[Candidate]:
        """One for each outermost object: its own value, or else that of a plain wrapper inside."""
        for span, family in groupby(objects, key=attrgetter("start", "end")):
            if not (holders := [member for member in family if member.holds(self.key)]):
                continue
            depth = min(len(holder.within) for holder in holders)
            values = {
                _tried(self.from_object, holder)
                for holder in holders
                if len(holder.within) == depth
                and all(_WRAPPERS.fullmatch(slug(key)) for key in holder.within)
            }
            value = values.pop() if len(values) == 1 else self.unreadable()
            yield Candidate(*span, value, "object")

    def _with_labels(self, prose: str, others: list[Candidate]) -> list[Candidate]:
        """A label with no value, as in "my guess is based on", counts only if it raises a doubt."""
        read, unread = list(others), []
        for label in find_labels(prose, *dict.fromkeys((self.key, *GENERIC_LABELS))):
            value = _tried(self.from_label, label)
            candidate = Candidate(*label.span, value, "prose" if label.in_prose else "label")
            if isinstance(value, Unreadable):
                unread.append((candidate, label))
            else:
                read.append(candidate)
        read.sort(key=attrgetter("start"))
        if not read:
            return [candidate for candidate, _ in unread[-1:]]
        last = read[-1]
        doubts = [
            candidate
            for candidate, label in unread
            if candidate.start > last.start and not isinstance(last.value, Unreadable)
            if "final" in label.text.lower() or self.has_rival(_first_line(label.rest), last.value)
        ]
        return read + doubts


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0]


def _tried(read: Callable[[T], Any], source: T) -> object:
    try:
        return read(source)
    except Unreadable as error:
        return error
