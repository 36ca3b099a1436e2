"""What providers do with a request: their errors, their limits and their prompt caches."""

import re
from collections.abc import Awaitable, Callable, Hashable, Sequence
from logging import getLogger
from typing import TypeVar

from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelOutput, ModelUsage, StopReason
from inspect_ai.tool import ToolInfo
from inspect_ai.util import collect, warn_once

logger = getLogger(__name__)

_OLLAMA_CONTEXTS = (2048, 4096, 8192, 16384, 32768)
_CHARACTERS_PER_TOKEN = (3, 6)
"""The fewest and the most, in ordinary text."""
_REFUSALS: dict[StopReason, re.Pattern[str]] = {
    # vLLM and OpenAI's own wording, llama.cpp's code and text, and Qwen's.
    "model_length": re.compile(
        r"maximum (?:context|model) length|context_length_exceeded|exceed_context_size_error"
        r"|exceeds? (?:the available )?context (?:size|window)|Range of input length should be",
        re.IGNORECASE,
    ),
    # DeepSeek's and Qwen's.
    "content_filter": re.compile(r"Content Exists Risk|data_?inspection_?failed", re.IGNORECASE),
}


async def generate(
    model: Model, messages: list[ChatMessage], config: GenerateConfig, tools: Sequence[ToolInfo]
) -> ModelOutput:
    """The model's output, which is an empty one if the provider refuses just this prompt."""
    try:
        output = await model.generate(messages, tools, config=config)
    except Exception as error:  # Inspect's type for it is private.
        if (reason := _refusal_reason(error)) is None:
            raise
        output = ModelOutput.from_content(str(model), "", stop_reason=reason)
        output.usage = ModelUsage()
    else:
        _warn_of_limits(str(model), messages, output)
    return output


def _refusal_reason(error: Exception) -> StopReason | None:
    """None for any other error, such as a wrong key or model name, which has to stop the run."""
    if getattr(error, "status_code", None) != 400:
        return None
    # Inspect's own message holds the request too, and a prompt may well quote such an error.
    cause = error.__cause__ or error
    message = f"{cause} {getattr(cause, 'body', '')}"
    return next((reason for reason, words in _REFUSALS.items() if words.search(message)), None)


def _warn_of_limits(model: str, messages: Sequence[ChatMessage], output: ModelOutput) -> None:
    if "ollama" in model.split("/")[:2] and _may_be_cut(messages, output):
        warn_once(
            logger,
            f"Ollama may have cut a prompt for {model}: it drops what does not fit its context, "
            "and reports no error. Raise OLLAMA_CONTEXT_LENGTH on the server, and run again.",
        )
    details = output.choices[0].stop_details if output.choices else None
    if details and details.category == "reasoning_extraction":
        warn_once(
            logger,
            f"{model} refuses to write out its reasoning, so these answers count as refused. "
            "Choose a method that does not ask for it: not cot or tas.",
        )


def _may_be_cut(messages: Sequence[ChatMessage], output: ModelOutput) -> bool:
    """A long prompt of which few tokens were read, or just as many as a context holds."""
    characters = sum(len(message.text) for message in messages)
    fewest, most = _CHARACTERS_PER_TOKEN
    if characters < fewest * _OLLAMA_CONTEXTS[0]:
        return False
    usage = output.usage
    read = usage.input_tokens + (usage.input_tokens_cache_read or 0) if usage else 0
    return read * most < characters or any(size - 8 <= read <= size for size in _OLLAMA_CONTEXTS)


T = TypeVar("T")


async def in_cache_order(
    draw: Callable[[int], Awaitable[T]], variants: Sequence[tuple[Hashable, ...]]
) -> list[T]:
    """Each draw's result. A variant lists what varies in its prompts, from start to end.

    A cache is filled only once a reply has begun, so a draw waits for an earlier one that starts
    as it does. Draws that share no start have nothing to wait for.
    """
    seen: set[tuple[Hashable, ...]] = set()
    waves: dict[int, list[int]] = {}
    for number, variant in enumerate(variants):
        starts = {variant[: end + 1] for end in range(len(variant))}
        waves.setdefault(len(starts & seen), []).append(number)
        seen |= starts
    results: dict[int, T] = {}
    for _, wave in sorted(waves.items()):
        results.update(zip(wave, await collect(*map(draw, wave)), strict=True))
    return [results[number] for number in range(len(variants))]
