"""Reading a runaway reply takes time in proportion to its length."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rolecall.core.replies import Number, Unreadable
from tests.benchmarks.measure import Check

_PIECES = (
    "{a: 1} ",
    '{"a": "b\n\n',
    '{"guess": 1} ',
    "Guess: 1\n",
    "<think>x</think>",
    "\\boxed{1",
)
_MEGABYTE = 2**20


def checks(folder: Path) -> Iterator[Check]:
    times = [(_seconds(each, _MEGABYTE // 4), _seconds(each, _MEGABYTE)) for each in _PIECES]
    growth = max(large / small for small, large in times)
    yield Check("the slowest kind of 1 MB reply", max(large for _, large in times), 10, "s")
    yield Check("1 MB against a quarter of it (16 if quadratic)", growth, 6, "times")


def _seconds(piece: str, length: int) -> float:
    reply, started = piece * (length // len(piece)), time.process_time()
    with suppress(Unreadable):
        Number("guess", 0, 100).read(reply)
    return time.process_time() - started
