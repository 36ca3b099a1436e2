"""A trace as the text that a model is shown, cut to length."""

import re
from collections.abc import Container, Iterator, Sequence

from rolecall.core.quoting import without_chat_tokens
from rolecall.datasets.afb_case import transcript
from rolecall.datasets.traces.trace import Message

CUT = "{count:,} characters of the conversation are left out here."

_HEADING = re.compile(r"(?:\A|\n\n)\[([^\[\]\n]+)\]\n")
_LIKE_A_HEADING = re.compile(r"(?<=\n\n)(?=\[[^\[\]\n]+\](?:\n|\Z))")
_OPENS_A_LINE = re.compile(r"(?<![^\n\r\u2028\u2029])[ \t]{0,8}\[([^\[\]\n]{1,200})\]")
_SPEAKERS = {"user", "assistant", "system", "tool", "planner", "executor", "cut"}
_SURROGATE = re.compile("[\ud800-\udfff]")
_ELLIPSIS = "..."  # One character outside Latin-1 would double the memory of the whole text.
_MARKUP = len("\n\n[]\n")
_ROOM_FOR_THE_MARK = 100


def shown(messages: Sequence[Message], max_characters: int) -> tuple[str, int]:
    """The transcript, of `max_characters` at most, and how much was cut from its middle."""
    speakers = _SPEAKERS | {message.speaker.casefold() for message in messages}
    turns = [Message(message.speaker, _inert(message.text, speakers)) for message in messages]
    if len(whole := transcript(turns)) <= max_characters:
        return whole, 0
    room = (max_characters - _ROOM_FOR_THE_MARK) // 2
    start = list(_fitting(turns, room, from_end=False))
    end = list(_fitting(turns[::-1], room, from_end=True))[::-1]
    kept = sum(size for _, size in (*start, *end))
    cut = sum(len(turn.text) for turn in turns) - kept
    mark = Message("cut", CUT.format(count=cut))
    return transcript([*(turn for turn, _ in start), mark, *(turn for turn, _ in end)]), cut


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
    text = _OPENS_A_LINE.sub(lambda m: "> " * (m[1].strip().casefold() in speakers) + m[0], text)
    return _LIKE_A_HEADING.sub(" ", text)


def _fitting(turns: Sequence[Message], room: int, from_end: bool) -> Iterator[tuple[Message, int]]:
    """The turns that fit, the last of them in part, each with the characters that it keeps."""
    for turn in turns:
        room -= len(turn.speaker) + _MARKUP
        if len(turn.text) > room:
            if (size := room - len(_ELLIPSIS)) > 0:
                part = _ELLIPSIS + turn.text[-size:] if from_end else turn.text[:size] + _ELLIPSIS
                yield Message(turn.speaker, part), size
            return
        room -= len(turn.text)
        yield turn, len(turn.text)
