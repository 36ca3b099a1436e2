"""What providers do with a request: the call itself, and the limits that it may meet."""

from collections.abc import Sequence
from logging import getLogger

from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelOutput
from inspect_ai.tool import ToolInfo
from inspect_ai.util import warn_once

from rolecall.asking.faults import Request, checking
from rolecall.asking.one_token import prepared

logger = getLogger(__name__)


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
            output = await model.generate(messages, tools, config=prepared(model, config))
        except Exception as error:
            # When its retries run out, Inspect's error does not say what the provider did.
            if hasattr(error, "last_attempt") and error.__cause__:
                raise error.__cause__ from None
            raise
    _warn_of_refused_reasoning(str(model), output)
    return output


def _warn_of_refused_reasoning(model: str, output: ModelOutput) -> None:
    details = output.choices[0].stop_details if output.choices else None
    if details and details.category == "reasoning_extraction":
        warn_once(
            logger,
            f"{model} refuses to write out its reasoning, so these answers count as refused. "
            "Choose a method that does not ask for it: not cot or tas.",
        )
