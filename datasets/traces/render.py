"""A transcript as text."""

from collections.abc import Sequence
from dataclasses import replace

from rolecall.datasets.traces.text import shown, turns_of, writable
from rolecall.datasets.traces.trace import Message

__all__ = ["render_bare", "turns_in", "writable"]


def turns_in(text: str, outline: str) -> list[Message]:
    return turns_of(text)


def render_bare(turns: Sequence[Message], room: int) -> str:
    if len(turns) == 1:
        return writable(shown([replace(turns[0], speaker="")], room)[0].replace("[]\n", "", 1))
    return writable(shown(turns, room)[0])
