"""Fitting a conversation into a length by its bulk, so that every turn stays."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace

from rolecall.datasets.traces.trace import Message

_MARK = " ...({count:,} characters cut)... "
_LEAST = 60
"""The fewest characters that a turn is cut to, with its mark."""
_LEAST_OUTPUT = 400
"""A tool's output is cut to this before anything else is."""
_PART_FOR_THE_TASK = 4


def shortened(turns: Sequence[Message], room: int, whole: int) -> tuple[list[Message], list[int]]:
    """To `room` for their texts, of `whole` in all, with the characters cut from each.

    Very many turns may still not fit.
    """
    task = next((n for n, turn in enumerate(turns) if turn._sets_the_task), -1)
    sizes = [len(turn.text) for turn in turns]

    def outputs_at(most: int) -> list[int]:
        return [min(s, most) if t._is_output else s for t, s in zip(turns, sizes, strict=True)]

    def all_at(most: int) -> list[int]:
        for_the_task = max(most, whole // _PART_FOR_THE_TASK)
        spared = outputs_at(_LEAST_OUTPUT)
        return [min(size, for_the_task if n == task else most) for n, size in enumerate(spared)]

    def longest(lengths: Callable[[int], list[int]], least: int) -> list[int]:
        fitting = bisect_right(
            range(least, max(least, room) + 1), room, key=lambda n: sum(lengths(n))
        )
        return lengths(least + max(0, fitting - 1))

    lengths = longest(outputs_at, _LEAST_OUTPUT)
    if sum(lengths) > room:
        lengths = longest(all_at, _LEAST)
    cuts = [_cut(turn, length) for turn, length in zip(turns, lengths, strict=True)]
    return [turn for turn, _ in cuts], [count for _, count in cuts]


def _cut(turn: Message, length: int) -> tuple[Message, int]:
    """A turn says what it does at its start, and how that went at its end."""
    if len(text := turn.text) <= length:
        return turn, 0
    kept = length - len(_MARK.format(count=len(text)))
    end = kept // 4
    mark = _MARK.format(count=len(text) - kept)
    return replace(turn, text=text[: kept - end] + mark + text[len(text) - end :]), len(text) - kept
