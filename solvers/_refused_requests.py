"""The 400s that are about one prompt, and not about the run. Inspect knows only some providers'."""

import re

from inspect_ai.model import ModelOutput, StopReason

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
