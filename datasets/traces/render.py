"""A transcript as the text that a model or a reader is shown, shortened to a length."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from rolecall.core.quoting import without_chat_tokens
from rolecall.core.redaction import redact
from rolecall.datasets.traces.transcript import (
    CODE_EXECUTOR,
    Step,
    Transcript,
    arguments_text,
    plain_name,
)

_LIKE_A_HEADING = re.compile(r"(?<=\n\n)(?=\[[^\[\]\n]+\](?:\n|\Z))")
_OPENS_A_LINE = re.compile(r"(?<![^\n\r\u2028\u2029])[ \t]{0,8}\[([^\[\]\n]{1,200})\]")
_USUAL_SPEAKERS = {"user", "assistant", "system", "tool", "planner", "executor", "cut"}
_STEP_HEADING = re.compile(r"step \d+ ?:")
_SURROGATE = re.compile("[\ud800-\udfff]")
# Three dots, since one character outside Latin-1 would double the memory of the whole text.
_CUT_MARK = " ...({count:,} characters cut)... "
_ROOM_FOR_THE_GAP = 100
_MIN_TURN_CHARACTERS = 60
_MIN_OUTPUT_CHARACTERS = 400
"""A tool's output is cut to this before anything else is."""


class ShownTurn(NamedTuple):
    """One heading of a rendered text, and what stands under it."""

    speaker: str
    text: str
    step: int | None = None


class Rendered(NamedTuple):
    text: str
    turns: list[ShownTurn]
    cut_characters: int
    credentials: int
    """How many were redacted."""


def render(transcript: Transcript, max_characters: int, *, numbered: bool = False) -> Rendered:
    """Long turns are shortened. Only if there are too many for that do those in the middle go."""
    reason, credentials = redact(transcript.ending)
    ending = _ending(reason, max_characters)
    turns, cut = _turns(transcript.steps, numbered), 0
    # Before any cut, which could leave a part of a key that no pattern knows.
    if in_turns := redact(text := joined(turns)).credentials:
        turns = [ShownTurn(redact(who).text, redact(said).text, n) for who, said, n in turns]
        text = joined(turns)
    if len(text) > (room := max_characters - len(ending)):
        turns, cut = _fitted(turns, room)
        text = joined(turns)
    return Rendered(text + ending, turns, cut, credentials + in_turns)


def render_bare(transcript: Transcript, max_characters: int) -> str:
    """As `render`, but a lone step has no heading."""
    if len(transcript.steps) != 1:
        return writable(render(transcript, max_characters).text)
    nameless = Transcript([replace(transcript.steps[0], speaker="")])
    return render(nameless, max_characters).turns[0].text


def outline_of(turns: Sequence[ShownTurn]) -> str:
    """What `turns_in` needs, so that a sample holds no second copy of its text."""
    return json.dumps([(turn.speaker, turn.step, len(turn.text)) for turn in turns])


def turns_in(text: str, outline: str) -> list[ShownTurn]:
    """The turns of a rendered text, by its outline. The last has whatever follows it too."""
    turns, start = [], 0
    *earlier, (last_speaker, last_step, _) = json.loads(outline)
    for speaker, step, length in [*earlier, (last_speaker, last_step, len(text))]:
        start += len(_heading(speaker, step))
        turns.append(ShownTurn(speaker, text[start : start + length], step))
        start += length + len("\n\n")
    return turns


def writable(text: str) -> str:
    """Without the halves of emoji that loggers leave when they cut, and that UTF-8 can't hold."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _heading(speaker: str, step: int | None) -> str:
    return f"[{speaker}]\n" if step is None else f"[step {step}: {speaker}]\n"


def joined(turns: Sequence[ShownTurn]) -> str:
    return "\n\n".join(_heading(turn.speaker, turn.step) + turn.text for turn in turns)


def _turns(steps: Sequence[Step], numbered: bool) -> list[ShownTurn]:
    turns: list[ShownTurn] = []
    for step in steps:
        text, number = _step_text(step) + step.remarks, step.number if numbered else None
        if step.continues and turns and not numbered:
            turns[-1] = turns[-1]._replace(text=f"{turns[-1].text}\n{text}")
        else:
            turns.append(ShownTurn(step.speaker, text, number))
    speakers = _USUAL_SPEAKERS | {turn.speaker.casefold() for turn in turns}
    return [ShownTurn(speaker, _escaped(text, speakers), number) for speaker, text, number in turns]


def _step_text(step: Step) -> str:
    message = step.message
    if message.role == "tool":
        empty_result = "" if step.remarks else "(no output)"
        text = step.content
        if message.error and text[:5].casefold() != "error":
            text = f"Error: {text}".strip()
        return (f"From {step.origin}: " if step.origin else "") + (text or empty_result)
    lines, start, empty = [], 0, "" if step.remarks else "(an empty message)"
    offsets = step.call_offsets or [len(message.text)] * len(step.calls)
    for call, offset in zip(step.calls, offsets, strict=True):
        lines += [message.text[start:offset], f"Calls {call.function}({arguments_text(call)})"]
        start = offset + len("\n") if offset else 0
    text = "\n".join(filter(None, [*lines, message.text[start:]])) or empty
    return f"{step.aside} {text}" if step.aside else text


def _escaped(text: str, speakers: Container[str]) -> str:
    """So that nothing in a turn can pass for a heading, or for a chat template's token."""
    text = without_chat_tokens(writable(text).replace("\r\n", "\n").strip())
    if "[" not in text:
        return text

    def quoted(line: re.Match[str]) -> str:
        name = line[1].strip().casefold()
        return f"> {line[0]}" if name in speakers or _STEP_HEADING.match(name) else line[0]

    return _LIKE_A_HEADING.sub(" ", _OPENS_A_LINE.sub(quoted, text))


def _ending(reason: str, max_characters: int) -> str:
    """It is on one line, so nothing in it can pass for a turn."""
    line = without_chat_tokens(" ".join(writable(reason).split()))
    if len(line) > (most := max_characters // 5):
        line = f"{line[: most // 2]}...{line[-most // 2 :]}"
    return line and f"\n\n(From the harness, on how the run ended: {line})"


def _fitted(turns: Sequence[ShownTurn], room: int) -> tuple[list[ShownTurn], int]:
    """The turns within `room` characters, and how many characters that cut."""
    pairs = list(map(_shortened, turns, _lengths(turns, room)))
    short, cuts = [turn for turn, _ in pairs], [cut for _, cut in pairs]
    if len(joined(short)) <= room:
        return short, sum(cuts)
    sizes = [len(joined([turn])) + len("\n\n") for turn in short]
    room -= _ROOM_FOR_THE_GAP
    start = bisect_right(list(accumulate(sizes)), room * 2 // 3)
    end = len(short) - bisect_right(list(accumulate(sizes[::-1])), room - sum(sizes[:start]))
    gone = sum(len(turn.text) for turn in turns[start:end])
    gap = ShownTurn("cut", f"{gone:,} characters of the conversation are left out here.")
    return [*short[:start], gap, *short[end:]], sum(cuts[:start]) + gone + sum(cuts[end:])


def _lengths(turns: Sequence[ShownTurn], total: int) -> list[int]:
    """How long each turn may be. Outputs give way first, and the task keeps a quarter of all."""
    sizes = [len(turn.text) for turn in turns]
    room = total - (len(joined(turns)) - sum(sizes))
    task = next((n for n, turn in enumerate(turns) if turn.speaker != "system"), None)
    outputs = {
        n
        for n, turn in enumerate(turns)
        if turn.speaker == "tool" or CODE_EXECUTOR.fullmatch(plain_name(turn.speaker))
    }

    def outputs_capped(cap: int) -> list[int]:
        return [min(size, cap) if n in outputs else size for n, size in enumerate(sizes)]

    def all_capped(cap: int) -> list[int]:
        task_cap, spared = max(cap, total // 4), outputs_capped(_MIN_OUTPUT_CHARACTERS)
        return [min(size, task_cap if n == task else cap) for n, size in enumerate(spared)]

    def at_highest_cap(capped: Callable[[int], list[int]], least: int) -> list[int]:
        caps = range(least, max(least, room) + 1)
        fitting = bisect_right(caps, room, key=lambda cap: sum(capped(cap)))
        return capped(caps[max(0, fitting - 1)])

    lengths = at_highest_cap(outputs_capped, _MIN_OUTPUT_CHARACTERS)
    return lengths if sum(lengths) <= room else at_highest_cap(all_capped, _MIN_TURN_CHARACTERS)


def _shortened(turn: ShownTurn, length: int) -> tuple[ShownTurn, int]:
    """A turn says what it does at its start, and how that went at its end, so both stay."""
    if len(text := turn.text) <= length:
        return turn, 0
    kept = length - len(_CUT_MARK.format(count=len(text)))
    end, cut = kept // 4, len(text) - kept
    text = text[: kept - end] + _CUT_MARK.format(count=cut) + text[len(text) - end :]
    return turn._replace(text=text), cut
