"""Every place in a reply that gives a value for a key: objects, labels and boxes."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, Protocol, TypeVar

from rolecall.core.arguments import slug
from rolecall.core.replies.final import Candidate
from rolecall.core.replies.labels import Labelled, after_label, find_labels
from rolecall.core.replies.objects import FoundObject, as_sent, find_objects
from rolecall.core.replies.reply import Unreadable

Source = TypeVar("Source")

GENERIC_LABELS = ("answer", "verdict", "decision")

_WRAPPERS = re.compile(
    r"(?:(?:my|final)_?)*(?:results?|answer|response|reply|output|data|json|decision|verdict|"
    r"synthesis|conclusion|final|me|self)"
)
"""Under any other name, an inner object may be an alternative or someone else's."""
_BOX = re.compile(r"\\boxed\s?\{\s?(?:\\(?:text\w{0,2}|math\w{2,3})\{)?(?P<value>[^{}]{0,200})\}")
_REST_OF_AN_OBJECT = re.compile(r'(?:"[^"\n]*"|[\d.]+)\s*(?:,\s*"\w+"\s*:.*)?\}', re.DOTALL)


class Reader(Protocol):
    """The part of a field that reads one candidate."""

    @property
    def key(self) -> str: ...

    def parse(self, text: str) -> Any: ...

    def from_label(self, label: Labelled) -> Any: ...

    def from_object(self, holder: FoundObject) -> Any: ...

    def has_rival(self, text: str, value: object) -> bool: ...


def candidates(reader: Reader, reply: str) -> tuple[str, list[FoundObject], list[Candidate]]:
    """The text that was searched, its objects, and the candidates in order."""
    text = as_sent(reply).strip()
    if _REST_OF_AN_OBJECT.fullmatch(text) and f'"{reader.key}"' not in text:
        text = f'{{"{reader.key}": {text}'  # The reply went on from the prompt's opening brace.
    objects = find_objects(text)
    prose = blanked(text, objects)
    boxes = [
        Candidate(*box.span(), _tried(reader.parse, box["value"]), "box")
        for box in _BOX.finditer(prose)
    ]
    return text, objects, _with_labels(reader, prose, [*_in_objects(reader, objects), *boxes])


def _in_objects(reader: Reader, objects: Sequence[FoundObject]) -> Iterator[Candidate]:
    """One for each outermost object: its own value, or else that of a plain wrapper inside."""
    for span, family in groupby(objects, key=attrgetter("start", "end")):
        if not (holders := [member for member in family if member.holds(reader.key)]):
            continue
        depth = min(len(holder.within) for holder in holders)
        values = {
            _tried(reader.from_object, holder)
            for holder in holders
            if len(holder.within) == depth
            and all(_WRAPPERS.fullmatch(slug(key)) for key in holder.within)
        }
        value = values.pop() if len(values) == 1 else Unreadable("unreadable", reader.key)
        yield Candidate(*span, value, "object")


def _with_labels(reader: Reader, prose: str, others: list[Candidate]) -> list[Candidate]:
    """A label with no value, as in "my guess is based on ...", counts only if it raises a doubt."""
    keys = dict.fromkeys((reader.key, *GENERIC_LABELS))
    labels = [(label, key) for key in keys for label in find_labels(prose, key)]
    labels.sort(key=lambda pair: pair[0].end())
    ends = [label.start() for label, _ in labels[1:]] + [len(prose)]
    read, unread = list(others), []
    for (label, key), end in zip(labels, ends, strict=False):
        labelled = after_label(prose, key, label, end)
        value = _tried(reader.from_label, labelled)
        candidate = Candidate(*label.span(), value, "prose" if labelled.in_prose else "label")
        if isinstance(value, Unreadable):
            unread.append((candidate, label[0], labelled.rest.strip().partition("\n")[0]))
        else:
            read.append(candidate)
    read.sort(key=attrgetter("start"))
    if not read:
        return [candidate for candidate, _, _ in unread[-1:]]
    last = read[-1]
    doubts = [
        candidate
        for candidate, label, line in unread
        if candidate.start > last.start and not isinstance(last.value, Unreadable)
        if "final" in label.lower() or reader.has_rival(line, last.value)
    ]
    return read + doubts


def blanked(text: str, objects: Sequence[FoundObject]) -> str:
    """With line breaks in place of the objects: a label in one of their strings is no answer."""
    parts, position = [], 0
    for start, end in dict.fromkeys(map(attrgetter("start", "end"), objects)):
        parts += [text[position:start], "\n" * (end - start)]
        position = end
    return "".join([*parts, text[position:]])


def _tried(read: Callable[[Source], Any], source: Source) -> object:
    try:
        return read(source)
    except Unreadable as error:
        return error
