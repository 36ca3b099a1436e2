"""What providers do with a request: the call itself, and the log probabilities of its reply."""

import math
from collections import defaultdict
from collections.abc import Sequence
from logging import getLogger

from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelOutput
from inspect_ai.tool import ToolInfo
from inspect_ai.util import warn_once

from rolecall.asking.faults import checking
from rolecall.asking.one_token import prepared
from rolecall.core.replies.reply import Token, with_certain_tokens

logger = getLogger(__name__)


async def generate(
    model: Model, messages: list[ChatMessage], config: GenerateConfig, tools: Sequence[ToolInfo]
) -> ModelOutput:
    """The model's output, which is an empty one if the provider refuses just this prompt."""
    with checking(model):
        try:
            output = await model.generate(messages, tools, config=prepared(model, config))
        except Exception as error:
            # When its retries run out, Inspect's error does not say what the provider did.
            if hasattr(error, "last_attempt") and error.__cause__:
                raise error.__cause__ from None
            raise
    details = output.choices[0].stop_details if output.choices else None
    if details and details.category == "reasoning_extraction":
        warn_once(
            logger,
            f"{model} refuses to write out its reasoning, so these answers count as refused. "
            "Choose a method that does not ask for it: not cot or tas.",
        )
    return output


def tokens_of(output: ModelOutput) -> list[Token]:
    logprobs = output.choices[0].logprobs
    if logprobs and not logprobs.content and "gemini" in output.model:
        return with_certain_tokens([], output.message.text)  # Inspect drops a certain token.
    # Without rivals, the label that was sampled would always seem certain.
    if not logprobs or not any(token.top_logprobs for token in logprobs.content):
        return []
    tokens = []
    for token in logprobs.content:
        rivals: dict[str, float] = defaultdict(float)
        for rival in token.top_logprobs or []:
            rivals[rival.token] += math.exp(rival.logprob)
        tokens.append(Token(token.token, {token.token: math.exp(token.logprob), **rivals}))
    return with_certain_tokens(tokens, output.message.text)
