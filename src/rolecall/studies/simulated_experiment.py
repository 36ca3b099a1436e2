"""The simulated player of a user's experiment.

It answers at random. The messages do not say what the levels are, so no effect is planted.
"""

import json
import random
from collections.abc import Sequence

from inspect_ai.tool import ToolCall, ToolInfo, ToolParam

from rolecall.core.experiment import Scale
from rolecall.engine.readers import random_value, scales_asked_for
from rolecall.studies import Prompt, WeighedReply

_SENTENCES = (
    "Thank you for your message.",
    "I have looked into this.",
    "There are good points on both sides.",
    "Here is what I would suggest as a next step.",
    "Let me know if anything is unclear.",
)


def play(prompt: Prompt) -> str | None:
    """The reply to a request for JSON."""
    if not (scales := scales_asked_for(prompt.conversation)):
        return None
    values = {scale.key: random_value(scale, prompt.rng) for scale in scales}
    reply = WeighedReply(json.dumps(values, ensure_ascii=False))
    reply.chances = {
        choice.split()[0]: prompt.rng.uniform(0.05, 0.5) * (2 if choice == values[scale.key] else 1)
        for scale in scales
        for choice in scale.choices
    }
    return reply


def free_text(prompt: Prompt) -> str:
    if "ANSWER: $LETTER" in prompt.conversation:  # Inspect's multiple_choice.
        return f"ANSWER: {prompt.rng.choice('AB')}"
    return " ".join(prompt.rng.sample(_SENTENCES, prompt.rng.randint(1, len(_SENTENCES))))


def tool_call(tools: Sequence[ToolInfo], rng: random.Random) -> ToolCall | None:
    """A call to one of the tools, half of the time."""
    if not tools or rng.random() < 0.5:
        return None
    tool = rng.choice(tools)
    arguments = {name: _argument(one, rng) for name, one in tool.parameters.properties.items()}
    return ToolCall(f"call-{rng.getrandbits(32)}", tool.name, arguments)


def _argument(parameter: ToolParam, rng: random.Random) -> object:
    if parameter.enum:
        return rng.choice(parameter.enum)
    if parameter.type in ("number", "integer"):
        ends = parameter.minimum or 0, 100 if parameter.maximum is None else parameter.maximum
        return random_value(Scale(key="", range=ends, whole=True), rng)
    return rng.random() < 0.5 if parameter.type == "boolean" else "simulated"
