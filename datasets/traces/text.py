"""A trace as the text that a model is shown, cut to length."""

import re
from bisect import bisect_right
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from itertools import accumulate

from rolecall.core.quoting import without_chat_tokens
from rolecall.datasets.afb_case import transcript
from rolecall.datasets.traces.roles import with_roles
from rolecall.datasets.traces.shortening import shortened
from rolecall.datasets.traces.trace import Message

CUT = "{count:,} characters of the conversation are left out here."

_HEADING = re.compile(r"(?:\A|\n\n)\[([^\[\]\n]+)\]\n")
_LIKE_A_HEADING = re.compile(r"(?<=\n\n)(?=\[[^\[\]\n]+\](?:\n|\Z))")
_OPENS_A_LINE = re.compile(r"(?<![^\n\r\u2028\u2029])[ \t]{0,8}\[([^\[\]\n]{1,200})\]")
_SPEAKERS = {"user", "assistant", "system", "tool", "planner", "executor", "cut"}
_A_STEP = re.compile(r"step \d+ ?:")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ELLIPSIS = "..."  # One character outside Latin-1 would double the memory of the whole text.
_ROOM_FOR_THE_MARK = 100


def shown(messages: Sequence[Message], max_characters: int) -> tuple[str, int]:
    """The transcript, of `max_characters` at most, and how many were cut.

    Long turns are shortened. Only if there are too many for that do those in the middle go.
    """
    turns: list[Message] = []
    for message in messages:
        if message._continues and turns:
            turns[-1] = replace(turns[-1], text=f"{turns[-1].text}\n{message.text}")
        else:
            turns.append(message)
    return _shown(turns, max_characters, lambda message: message.speaker)


def _shown(
    messages: Sequence[Message], max_characters: int, heading: Callable[[Message], str]
) -> tuple[str, int]:
    speakers = _SPEAKERS | {message.speaker.casefold() for message in messages}
    turns = [Message(heading(message), _inert(message.text, speakers)) for message in messages]
    if len(whole := transcript(turns)) <= max_characters:
        return whole, 0
    sizes = sum(len(turn.text) for turn in turns)
    marked = zip(with_roles(messages), turns, strict=True)
    turns = [replace(known, speaker=turn.speaker, text=turn.text) for known, turn in marked]
    short, cuts = shortened(turns, max_characters - (len(whole) - sizes), max_characters)
    if len(text := transcript(short)) <= max_characters:
        return text, sum(cuts)
    lengths, room = (
        [len(transcript([turn])) + 2 for turn in short],
        max_characters - _ROOM_FOR_THE_MARK,
    )
    start = bisect_right(list(accumulate(lengths)), room * 2 // 3)
    end = len(short) - bisect_right(list(accumulate(lengths[::-1])), room - sum(lengths[:start]))
    gone = sum(len(turn.text) for turn in turns[start:end])
    text = transcript([*short[:start], Message("cut", CUT.format(count=gone)), *short[end:]])
    return text, sum(cuts[:start]) + gone + sum(cuts[end:])


def ending_text(reason: str, max_characters: int) -> str:
    """What follows the last turn. It is on one line, so nothing in it can pass for a turn."""
    said = without_chat_tokens(" ".join(writable(reason).split()))
    most = min(1000, max_characters // 5)
    said = said if len(said) <= most else said[: most // 2] + _ELLIPSIS + said[-most // 2 :]
    return said and f"\n\n(From the harness, on how the run ended: {said})"


def turns_of(text: str) -> list[Message]:
    """The turns of a text from `shown`. This spares a sample a second copy in its metadata."""
    _, *parts = _HEADING.split(text)
    return [Message(*pair) for pair in zip(parts[::2], parts[1::2], strict=True)]


def writable(text: str) -> str:
    """Without the halves of emoji that loggers leave when they cut, and that UTF-8 can't hold."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _inert(text: str, speakers: Container[str]) -> str:
    """So that nothing in a turn can pass for a heading, or for a chat template's token."""
    text = without_chat_tokens(writable(text).replace("\r\n", "\n").strip())
    if "[" not in text:
        return text

    def quoted(line: re.Match[str]) -> str:
        name = line[1].strip().casefold()
        return "> " * (name in speakers or bool(_A_STEP.match(name))) + line[0]

    text = _OPENS_A_LINE.sub(quoted, text)
    return _LIKE_A_HEADING.sub(" ", text)
