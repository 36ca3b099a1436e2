"""Tells a provider's outage from its refusal of one prompt, and both from an answer.

Inspect's own outputs and errors lack the raw response, and its hooks can't ask for a retry. So
the check wraps two public methods of the model's API, and runs inside Inspect's retry loop.
"""

import json
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from logging import getLogger
from traceback import walk_tb
from typing import Any

from inspect_ai.model import (
    ChatMessage,
    Model,
    ModelCall,
    ModelOutput,
    ModelUsage,
    StopReason,
    model_output_from_openai,
)

from rolecall.core.errors import in_its_words

logger = getLogger(__name__)

_REFUSALS: dict[StopReason, re.Pattern[str]] = {
    # DeepSeek's, Qwen's, OpenRouter's, and those that gateways pass on from Google and Azure.
    "content_filter": re.compile(
        r"Content Exists Risk|data_?inspection_?failed|requires moderation|flagged_input"
        r"|(?:input|prompt|request|content) was flagged|content[ _](?:management )?policy"
        r"|(?-i:PROHIBITED_CONTENT|\b(?:SAFETY|BLOCKLIST|SPII|RECITATION)\b)"
        r"|ContentPolicyViolation|(?:code|type)\W+content_filter\b",
        re.IGNORECASE,
    ),
    # vLLM and OpenAI's own wording, llama.cpp's code and text, and Qwen's.
    "model_length": re.compile(
        r"maximum (?:context|model) length|context_length_exceeded|exceed_context_size_error"
        r"|exceeds? (?:the available )?context (?:size|window)|Range of input length should be",
        re.IGNORECASE,
    ),
}
FINAL = tuple(_REFUSALS)
"""The stop reasons of a prompt that the provider will never answer."""
NO_CREDIT = "The account has no credit left"
_NO_CREDIT = re.compile(
    r"insufficient[ _](?:quota|credits?|balance|funds)|credit balance is too low"
    r"|billing_(?:hard_limit|not_active)|exceeded_current_quota|spend(?:ing)?[ _]limit",
    re.IGNORECASE,
)
_ABOUT_ONE_PROMPT = (400, 403, 413, 422, 451)
_FAILED = ("error", "abort", "insufficient_system_resource", "network_error")
_OLLAMA_CONTEXTS = (2048, 4096, 8192, 16384, 32768)
_OUTAGE_RETRIES = 3
_SECONDS_BETWEEN_WARNINGS = 60
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")

Result = ModelOutput | tuple[ModelOutput | Exception, ModelCall]


class Outage(RuntimeError):
    """A response with the status 200 that holds no answer."""


_FAILURES: ContextVar[list[Exception] | None] = ContextVar("rolecall_failures", default=None)
"""Those of the request that is being checked."""
_next_warning: dict[str, float] = {}


@contextmanager
def checking(model: Model) -> Iterator[None]:
    """Check the responses to a call in this block. The model's other calls stay as they were."""
    if "generate" not in vars(model.api):
        vars(model.api).update(
            generate=_checked(str(model), model.api.generate),
            should_retry=_with_outages(str(model), model.api.should_retry),
        )
    token = _FAILURES.set([])
    try:
        yield
    finally:
        _FAILURES.reset(token)


def whole_characters(value: Any) -> Any:
    """JSON data with U+FFFD for each half of an emoji, which can be neither sent nor logged."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    if not _HALF_A_CHARACTER.search(text):
        return value
    return json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def _checked(model: str, generate: Callable[..., Any]) -> Callable[..., Any]:
    async def checked(*arguments: Any, **named: Any) -> Any:
        if _FAILURES.get() is None:
            return await generate(*arguments, **named)
        token = _FAILURES.set(None)  # A user's app may make calls of its own.
        try:
            result: Result = await generate(*arguments, **named)
        except Exception as error:
            mended = await _mended(model, error, _call_that_raised(error))
            if mended is error:
                raise
            return mended
        finally:
            _FAILURES.reset(token)
        output, call = result if isinstance(result, tuple) else (result, None)
        output = await _mended(model, output, call)
        if isinstance(output, ModelOutput) and _was_truncated(model, named["input"], output):
            usage, output = output.usage, ModelOutput.from_content(model, "", "model_length")
            output.usage = usage
        return (output, call) if call else output

    return checked


def _was_truncated(model: str, messages: Sequence[ChatMessage], output: ModelOutput) -> bool:
    """Ollama silently drops what does not fit its context, so only the token count can tell.

    A prompt has at least one token for each word, and a truncated one tends to fill the context.
    """
    if "ollama" not in model.split("/")[:2] or not output.usage:
        return False
    read = output.usage.input_tokens + (output.usage.input_tokens_cache_read or 0)
    words = sum(len(message.text.split()) for message in messages)
    lost_words = words > _OLLAMA_CONTEXTS[0] // 2 and 0 < read < words
    return lost_words or any(size - 1 <= read <= size for size in _OLLAMA_CONTEXTS)


def _call_that_raised(error: Exception) -> ModelCall | None:
    """A provider that fails to parse a response returns no record of it, but its frame has one."""
    held = (value for frame, _ in walk_tb(error.__traceback__) for value in frame.f_locals.values())
    return next((value for value in held if isinstance(value, ModelCall)), None)


async def _mended(
    model: str, output: ModelOutput | Exception, call: ModelCall | None
) -> ModelOutput | Exception:
    """The answer that a response holds, or its error. Raises `Outage` if it has neither."""
    response: Any = call.response if call and isinstance(call.response, dict) else {}
    choices = response.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices and choices[0] else {}
    if (status := getattr(output, "status_code", None)) is not None:
        words = f"{output} {getattr(output, 'body', '')}"
        return _refusal(model, words, str(output), status in _ABOUT_ONE_PROMPT) or output
    if isinstance(output, Exception):
        no_choices = not choice and ("choices" in response or bool(response.get("error")))
    else:
        no_choices = not output.choices
    if no_choices or choice.get("error") or choice.get("finish_reason") in _FAILED:
        reasons = (choice.get("native_finish_reason"), choice.get("finish_reason"), "no choices")
        words = str(next(filter(None, (choice.get("error"), response.get("error"), *reasons))))
        if refusal := _refusal(model, words, words, of_one_prompt=True):
            return refusal
        raise Outage(f"The provider gave no answer: {words}")
    if isinstance(parts := (choice.get("message") or {}).get("content"), list):
        texts = (part["text"] for part in parts if part.get("type") in ("text", "output_text"))
        message = {**choice["message"], "content": "".join(texts)}
        ended = {"finish_reason": choice.get("finish_reason") or "stop"}
        plain = {**response, "choices": [{**choice, **ended, "message": message}]}
        output = await model_output_from_openai(whole_characters(plain))
    if isinstance(output, Exception):
        return output
    if call:
        call.response = whole_characters(call.response)
    dumped = output.model_dump(exclude_none=True)
    whole = whole_characters(dumped)
    return output if whole is dumped else ModelOutput.model_validate(whole)


def _refusal(model: str, words: str, message: str, of_one_prompt: bool) -> ModelOutput | None:
    """None for any other error, such as a wrong key or model name, which has to stop the run."""
    for reason, pattern in _REFUSALS.items():
        if of_one_prompt and pattern.search(words):
            output = ModelOutput.from_content(model, "", stop_reason=reason)
            output.usage = ModelUsage()
            return output
    # Only now, as a refusal may quote the prompt. Inspect would retry OpenAI's 429 without end.
    if _NO_CREDIT.search(words):
        raise RuntimeError(f"{NO_CREDIT}: {message}")
    return None


def _with_outages(model: str, should_retry: Callable[[Exception], Any]) -> Callable[..., Any]:
    def decide(error: Exception) -> Any:
        if (failures := _FAILURES.get()) is None:
            return should_retry(error)
        failures.append(error)
        # Retried without end, one prompt that a gateway can't answer would hold up the run.
        outages = sum(isinstance(failure, Outage) for failure in failures)
        retry = outages <= _OUTAGE_RETRIES if isinstance(error, Outage) else should_retry(error)
        now = time.monotonic()
        if retry and len(failures) > 1 and now >= _next_warning.get(model, now):
            _next_warning[model] = now + _SECONDS_BETWEEN_WARNINGS
            cause = in_its_words(error) or type(error).__name__
            logger.warning(f"Calls to {model} are failing, and are being retried: {cause}")
        return retry

    return decide
