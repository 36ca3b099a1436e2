"""A trace that is too long for one call, as parts that together hold all of it."""

from collections.abc import Iterator, Sequence

from rolecall.datasets.traces.render import ShownTurn, joined
from rolecall.datasets.traces.transcript import PERSON, plain_name

_SHARE_OF_AN_EXCERPT = 8
"""The task, the instructions and the last step each get at most this fraction of a part."""


def in_parts(turns: Sequence[ShownTurn], room: int) -> list[list[ShownTurn]]:
    """Each fits in `room` characters, with excerpts of how the run began and how it ended."""
    if len(joined(turns)) <= room:
        return [list(turns)]
    size = room // _SHARE_OF_AN_EXCERPT
    instructions = "\n".join(turn.text for turn in turns if turn.speaker == "system")
    starts = {"the instructions": instructions, "the task": task_of(turns)}
    opening = [ShownTurn(f"from {k}", excerpt(text, size)) for k, text in starts.items() if text]
    closing = ShownTurn("from the last step", excerpt(turns[-1].text, size))
    room -= len(joined([*opening, closing]))
    parts, left = list[list[ShownTurn]](), 0
    for piece in (piece for turn in turns for piece in _pieces(turn, room)):
        if _length(piece) > left:
            parts.append([])
            left = room
        parts[-1].append(piece)
        left -= _length(piece)
    return [
        [*(opening if number else []), *part, *([] if part is parts[-1] else [closing])]
        for number, part in enumerate(parts)
    ]


def task_of(turns: Sequence[ShownTurn]) -> str:
    """The task, or else the first words of a person, or else of anyone."""
    spoken = [turn for turn in turns if turn.speaker != "system"]
    asked = (t for t in spoken if t.speaker == "task" or PERSON.fullmatch(plain_name(t.speaker)))
    return next((turn.text for turn in (*asked, *spoken)), "")


def excerpt(text: str, size: int, around: str = "") -> str:
    """At most `size` characters: those near the words `around`, or else the start and the end."""
    if len(text) <= size:
        return text
    half = (size - len("......")) // 2
    if around and (place := text.find(around)) >= 2 * half - len(around):
        return f"...{text[max(0, place - half) : place + half]}..."
    if around and around in text:
        return f"{text[: 2 * half]}..."
    return f"{text[:half]} ... {text[-half:]}"


def _length(turn: ShownTurn) -> int:
    return len(joined([turn])) + len("\n\n")


def _pieces(turn: ShownTurn, room: int) -> Iterator[ShownTurn]:
    """A turn that is longer than a part goes on in the next, after a line or a word if it can."""
    size, start = max(1, room - _length(turn._replace(text=""))), 0
    while len(turn.text) - start > size:
        breaks = (turn.text.rfind(mark, start + size // 2, start + size) + 1 for mark in "\n ")
        end = next(filter(None, breaks), start + size)
        yield turn._replace(text=turn.text[start:end])
        start = end
    yield turn._replace(text=turn.text[start:])
