"""Uses a provider's prompt cache only for text that will be read back.

Claude, and OpenAI's models from gpt-5.6 on, charge a quarter more for what they write to it.
"""

import re
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from os.path import commonprefix
from typing import TypeVar

from inspect_ai.model import ChatMessage, ContentText
from inspect_ai.util import collect

from rolecall.asking.hooks import running_task

T = TypeVar("T")

_SHORTEST = 2000
"""In characters. A shorter start is not cached, and a mark on it costs nothing."""
_SIGHTINGS = 3
"""How often a start must have been sent before it is expected again."""
_TAKES_MARKS = re.compile(r"anthropic/|openai/gpt-(?:5\.[6-9]|[6-9])")

_SHARED: ContextVar[str] = ContextVar("rolecall_shared_start", default="")


@contextmanager
def sharing_start(text: str) -> Iterator[None]:
    """Cache this text for the calls in this block whose messages, joined, start with it."""
    token = _SHARED.set(text)
    try:
        yield
    finally:
        _SHARED.reset(token)


async def in_cache_order(
    draw: Callable[[int], Awaitable[T]], variants: Sequence[tuple[Hashable, ...]]
) -> list[T]:
    """Each draw's result. A variant lists what varies in its prompts, or their turns, in order.

    A cache is filled only once a reply has begun, so a draw waits for an earlier one that starts
    as it does. Draws that share no start have nothing to wait for.
    """
    texts = ["".join(getattr(part, "text", "") for part in variant) for variant in variants]
    seen: set[Hashable] = set()
    waves: dict[int, list[int]] = {}
    for number, variant in enumerate(variants):
        starts: set[Hashable] = {variant[: end + 1] for end in range(len(variant))}
        head = {texts[number][:_SHORTEST]} if len(texts[number]) >= _SHORTEST else set()
        waves.setdefault(len(starts & seen) or len(head & seen), []).append(number)
        seen |= starts | head

    async def with_shared_start(number: int) -> T:
        alike = [text for text in texts if text[:_SHORTEST] == texts[number][:_SHORTEST]]
        start = commonprefix(alike) if len(alike) > 1 else ""  # noqa: RUF071
        with sharing_start(start or _SHARED.get()):
            return await draw(number)

    results: dict[int, T] = {}
    for _, wave in sorted(waves.items()):
        results.update(zip(wave, await collect(*map(with_shared_start, wave)), strict=True))
    return [results[number] for number in range(len(variants))]


def for_the_cache(model: str, messages: list[ChatMessage]) -> tuple[list[ChatMessage], bool | None]:
    """The messages with a mark after the start that other calls share, and `cache_prompt`."""
    if not _TAKES_MARKS.match(model):
        if "claude" not in model:
            return messages, None
        # Other routes to Claude write all of a prompt, or none.
        return messages, 2 * _shared(model, messages) > sum(len(m.text) for m in messages)
    if (shared := _shared(model, messages)) >= _SHORTEST:
        return _marked(messages, shared), True
    # OpenAI's cache has no switch, but it writes nothing beyond a mark.
    if model.startswith("openai/") and sum(len(m.text) for m in messages) >= _SHORTEST:
        return _marked(messages, min(_SHORTEST, len(messages[0].text))), True
    return messages, False


def _shared(model: str, messages: Sequence[ChatMessage]) -> int:
    """How many characters at the start other draws have too, or earlier calls often had."""
    sightings, start, length, shared = _sightings(running_task().eval_id), hash(model), 0, 0
    for message in messages:
        start, length = hash((start, message.role, message.text)), length + len(message.text)
        if sightings[start] >= _SIGHTINGS:
            shared = length
        sightings[start] += 1
    of_draws = _SHARED.get()
    # A draw may also call a judge, whose prompt starts otherwise.
    is_draw = "".join(message.text for message in messages).startswith(of_draws)
    return len(of_draws) if is_draw and len(of_draws) - shared >= _SHORTEST else shared


@lru_cache(maxsize=16)
def _sightings(eval_id: str) -> Counter[int]:
    return Counter()


def _marked(messages: list[ChatMessage], characters: int) -> list[ChatMessage]:
    """The same text, with a breakpoint at the last end of a line or message within so many."""
    marked = messages
    for index, message in enumerate(messages):
        text = message.text
        end = len(text) if characters >= len(text) else text.rfind("\n", 0, characters) + 1
        head, rest = (text[:end], text[end:]) if text[end:].strip() else (text, "")
        plain = message.role in ("system", "user") and isinstance(message.content, str)
        if plain and head.strip():
            parts = [ContentText(text=head, cache_breakpoint=True), ContentText(text=rest)]
            split = message.model_copy(update={"content": parts if rest else parts[:1]})
            marked = [*messages[:index], split, *messages[index + 1 :]]
        if (characters := characters - len(text)) <= 0:
            break
    return marked
