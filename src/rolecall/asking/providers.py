"""Warnings of what a provider does to a request without failing it."""

import re
from collections.abc import Sequence
from logging import getLogger

from inspect_ai.model import ChatMessage, ModelOutput, StopReason
from inspect_ai.util import warn_once

logger = getLogger(__name__)

_OLLAMA_CONTEXTS = (2048, 4096, 8192, 16384, 32768)
_CHARACTERS_PER_TOKEN = (3, 6)
"""The fewest and the most, in ordinary text."""


def warn_of_limits(model: str, messages: Sequence[ChatMessage], output: ModelOutput) -> None:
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
    characters, (fewest, most) = sum(len(each.text) for each in messages), _CHARACTERS_PER_TOKEN
    if characters < fewest * _OLLAMA_CONTEXTS[0]:
        return False
    usage = output.usage
    read = usage.input_tokens + (usage.input_tokens_cache_read or 0) if usage else 0
    return read * most < characters or any(size - 8 <= read <= size for size in _OLLAMA_CONTEXTS)


_REASONS: dict[StopReason, re.Pattern[str]] = {
    # vLLM and OpenAI's own wording, llama.cpp's code and text, and Qwen's.
    "model_length": re.compile(
        r"maximum (?:context|model) length|context_length_exceeded|exceed_context_size_error"
        r"|exceeds? (?:the available )?context (?:size|window)|Range of input length should be",
        re.IGNORECASE,
    ),
    # DeepSeek's and Qwen's.
    "content_filter": re.compile(r"Content Exists Risk|data_?inspection_?failed", re.IGNORECASE),
}


def as_output(error: Exception, model: str) -> ModelOutput | None:
    """None for any other error, such as a wrong key or model name, which has to stop the run."""
    if getattr(error, "status_code", None) != 400:
        return None
    # Inspect's own message holds the request too, and a prompt may well quote such an error.
    cause = error.__cause__ or error
    said = f"{cause} {getattr(cause, 'body', '')}"
    reason = next((reason for reason, words in _REASONS.items() if words.search(said)), None)
    return ModelOutput.from_content(model, "", stop_reason=reason) if reason else None
