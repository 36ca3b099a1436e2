"""What providers do with a request: the call itself, and the limits that it may meet."""

from collections.abc import Sequence
from logging import getLogger

from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelOutput
from inspect_ai.tool import ToolInfo
from inspect_ai.util import warn_once

from rolecall.asking.faults import Request, checking

logger = getLogger(__name__)

_OLLAMA_CONTEXTS = (2048, 4096, 8192, 16384, 32768)
_CHARACTERS_PER_TOKEN = (3, 6)
"""The fewest and the most, in ordinary text."""


async def generate(
    model: Model,
    messages: list[ChatMessage],
    config: GenerateConfig,
    tools: Sequence[ToolInfo],
    request: Request,
) -> ModelOutput:
    """The model's output, which is an empty one if the provider refuses just this prompt."""
    with checking(model, request):
        try:
            output = await model.generate(messages, tools, config=config)
        except Exception as error:
            # When its retries run out, Inspect's error does not say what the provider did.
            if hasattr(error, "last_attempt") and error.__cause__:
                raise error.__cause__ from None
            raise
    _warn_of_limits(str(model), messages, output)
    return output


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
