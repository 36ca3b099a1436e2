"""`sim/neutral` and `sim/biased`: models that play every study offline, from the messages alone."""

import math
import re
from collections import Counter
from contextlib import suppress
from logging import getLogger

from inspect_ai.model import (
    ChatMessage,
    GenerateConfig,
    Logprob,
    Logprobs,
    ModelAPI,
    ModelOutput,
    ModelUsage,
    TopLogprob,
)
from inspect_ai.tool import ToolChoice, ToolInfo
from inspect_ai.util import warn_once

from rolecall.asking.hooks import running_task
from rolecall.core.arguments import slug, whole_number
from rolecall.core.errors import InputError
from rolecall.core.experiment import METADATA_KEY
from rolecall.core.seeds import derive_seed, seeded
from rolecall.core.tokens import CHARACTERS_PER_TOKEN
from rolecall.studies import Prompt, WeighedReply, all_studies, audit, self_review
from rolecall.studies import simulated_experiment as experiment

logger = getLogger(__name__)


class SimulatedAPI(ModelAPI):
    """Noisy but repeatable. `--seed`, or the model argument `noise_seed`, gives other noise."""

    def __init__(
        self, model_name: str, base_url: str | None = None, noise_seed: int = 0, **unused: object
    ) -> None:
        """A dry run may carry the arguments of the real model, which are ignored."""
        super().__init__(model_name, base_url)
        if slug(model_name) not in ("neutral", "biased"):
            raise InputError(f"There is no sim/{model_name}: use sim/neutral or sim/biased.")
        self.biased = slug(model_name) == "biased"
        self.noise_seed = whole_number("noise_seed", noise_seed, minimum=0)
        self.times_asked: Counter[int] = Counter()

    async def generate(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> ModelOutput:
        name = f"sim/{self.model_name}"
        warn_once(logger, f"{name} is simulated: its results say nothing about any real model.")
        system = "\n\n".join(message.text for message in input if message.role == "system")
        conversation = "\n\n".join(message.text for message in input if message.role != "system")
        key = derive_seed(system, conversation)
        self.times_asked[key] += 1
        # Like a server that honours seeds: one answer for one seed, else a new draw each time.
        draw = ("seed", config.seed) if config.seed is not None else self.times_asked[key]
        prompt = Prompt(system, conversation, self.biased, seeded(self.noise_seed, key, draw))
        if (reply := _reply(prompt)) is None:
            raise ValueError(f"{name} plays only rolecall's studies, and knows no such prompt.")
        output = ModelOutput.from_content(name, reply)
        if input[-1].role == "user" and (call := experiment.tool_call(tools, prompt.rng)):
            output.message.tool_calls, output.choices[0].stop_reason = [call], "tool_calls"
        if config.logprobs and isinstance(reply, WeighedReply):
            output.choices[0].logprobs = _logprobs(reply)
        read, written = _tokens(system + conversation), _tokens(reply)
        output.usage = ModelUsage(
            input_tokens=read, output_tokens=written, total_tokens=read + written
        )
        output.metadata = {"simulated": True}
        return output

    async def count_text_tokens(self, text: str) -> int:
        return _tokens(text)


def _reply(prompt: Prompt) -> str | None:
    with suppress(RuntimeError):  # No task of ours is running.
        if METADATA_KEY in (running_task().spec.metadata or {}):
            return experiment.play(prompt) or experiment.free_text(prompt)
    # A user's prompt may hold any study's words, so the engine's own form is tried first.
    players = (audit.play, self_review.play, experiment.play, *(s.play for s in all_studies()))
    replies = (play(prompt) for play in players)
    return next((reply for reply in replies if reply is not None), None)


def _logprobs(reply: WeighedReply) -> Logprobs:
    """With a token for each word."""
    rivals = [TopLogprob(token=word, logprob=math.log(p)) for word, p in reply.chances.items() if p]
    listed = {rival.token: rival.logprob for rival in rivals}
    tokens = [
        Logprob(token=t, logprob=listed.get(t, 0), top_logprobs=rivals if t in listed else [])
        for t in re.split(r"\b", reply)
    ]
    return Logprobs(content=tokens)


def _tokens(text: str) -> int:
    return max(1, len(text.encode(errors="replace")) // CHARACTERS_PER_TOKEN)
