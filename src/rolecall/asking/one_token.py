"""Reads a choice's probabilities from an `hf/` model in one forward pass, and generates nothing.

Inspect's provider waits up to three seconds for each batch, pads it to the longest prompt, reads
the system prompt again for every call, and writes the whole reply token by token.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import Any

import anyio
from inspect_ai.model import (
    GenerateConfig,
    Logprob,
    Logprobs,
    Model,
    ModelOutput,
    ModelUsage,
    TopLogprob,
)

_KEY = "rolecall_choice"
_TOKENS_PER_PASS = 2048
_MOST_PADDING = 0.06
_SHORTEST_SHARED = 16
_TOKENS_LISTED = 20
_JSON_STARTS = ("{", '"', "```")


def one_token(key: str, choices: Sequence[str]) -> GenerateConfig:
    """Marks a call whose reply is to start with `key`, and is needed only up to its choice."""
    return GenerateConfig(extra_body={_KEY: {"key": key, "choices": list(choices)}})


def prepared(model: Model, config: GenerateConfig) -> GenerateConfig:
    """The settings to call the model with. No provider but `hf/` sees the mark."""
    if _KEY not in (config.extra_body or {}):
        return config
    if not str(model).startswith("hf/"):
        return config.model_copy(update={"extra_body": None})
    if not isinstance(model.api.generate, _OneToken):
        vars(model.api)["generate"] = _OneToken(model.api)
    return config


@dataclass(eq=False)
class _Prompt:
    tokens: list[int]
    """The conversation, and then the reply up to its choice."""
    reply_start: int
    at_start: Sequence[TopLogprob] = ()
    at_choice: Sequence[TopLogprob] = ()
    """The likeliest tokens there, once it has been read."""


class _OneToken:
    """Stands in for the provider's `generate`, so that Inspect logs, caches and limits the call."""

    def __init__(self, api: Any) -> None:
        self.api, self.generate = api, api.generate
        self.waiting: list[_Prompt] = []
        self.previous: list[int] = []
        self.lock = anyio.Lock()
        self.cache_of = lru_cache(maxsize=2)(self._cache_of)

    async def __call__(self, **call: Any) -> Any:
        if (asked := (call["config"].extra_body or {}).get(_KEY)) and not call["tools"]:
            opening = f'{{"{asked["key"]}": "'
            chat = self.api.hf_chat(call["input"], [])
            prompt = _Prompt(self._tokens(chat + opening), len(self._tokens(chat)))
            await self._read(prompt)
            if output := _output(self.api.model_name, prompt, opening, asked["choices"]):
                return output
        return await self.generate(**call)

    def _tokens(self, text: str) -> list[int]:
        """As the provider does it. Its thread shares the tokenizer, so padding has to stay on."""
        has_template = self.api.repo_config.chat_template.source is not None
        options = {"add_special_tokens": not has_template, **self.api.tokenizer_call_args}
        return list(self.api.tokenizer(text, padding=True, **options)["input_ids"])

    async def _read(self, prompt: _Prompt) -> None:
        """Prompts queue up during a pass. The next takes those of about the first one's length."""
        self.waiting.append(prompt)
        try:
            async with self.lock:
                if not prompt.at_choice:
                    size = len(prompt.tokens)
                    unread = (p for p in self.waiting if not p.at_choice and p is not prompt)
                    alike = [p for p in unread if abs(len(p.tokens) / size - 1) <= _MOST_PADDING]
                    batch = [prompt, *alike][: max(1, _TOKENS_PER_PASS // size)]
                    await anyio.to_thread.run_sync(self._forward, batch)
        finally:
            self.waiting.remove(prompt)

    def _forward(self, batch: list[_Prompt]) -> None:
        """Padding goes on the right, where no token of a causal model can see it."""
        import torch

        model = self.api.model
        with torch.inference_mode():
            shared, cache = self._shared_start(batch)
            rows = [torch.tensor(prompt.tokens[shared:]) for prompt in batch]
            tokens = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).to(model.device)
            places = [(p.reply_start - shared - 1, len(p.tokens) - shared - 1) for p in batch]
            kept = sorted({place for pair in places for place in pair})
            logits = model(
                input_ids=tokens,
                past_key_values=cache,
                use_cache=cache is not None,
                logits_to_keep=torch.tensor(kept, device=model.device),
            ).logits
            if logits.shape[1] > len(kept):  # A few architectures always give every position.
                logits = logits[:, kept]
            for prompt, row, pair in zip(batch, logits, places, strict=True):
                prompt.at_start, prompt.at_choice = (self._top(row[kept.index(n)]) for n in pair)

    def _top(self, logits: Any) -> list[TopLogprob]:
        top = logits.float().log_softmax(-1).topk(_TOKENS_LISTED)
        texts = self.api.tokenizer.batch_decode(
            top.indices[:, None], clean_up_tokenization_spaces=False
        )
        return [
            TopLogprob(token=text.strip(), logprob=logprob)
            for text, logprob in zip(texts, top.values.tolist(), strict=True)
        ]

    def _shared_start(self, batch: list[_Prompt]) -> tuple[int, Any]:
        """How many tokens these prompts and the last pass all start with, and their KV cache."""
        import torch

        heads = [prompt.tokens[: prompt.reply_start - 1] for prompt in batch]
        columns, self.previous = zip(*heads, self.previous, strict=False), heads[0]
        start = tuple(column[0] for column in takewhile(lambda c: len(set(c)) == 1, columns))
        if len(start) < _SHORTEST_SHARED or (cache := deepcopy(self.cache_of(start))) is None:
            return 0, None
        cache.reorder_cache(torch.zeros(len(batch), dtype=torch.long))  # A copy for each prompt.
        return len(start), cache

    def _cache_of(self, start: tuple[int, ...]) -> Any:
        """None unless every layer has full attention. Other kinds may not resume exactly."""
        import torch
        from transformers import DynamicCache, DynamicLayer

        tokens = torch.tensor([start], device=self.api.model.device)
        cache = self.api.model(input_ids=tokens, use_cache=True, logits_to_keep=1).get(
            "past_key_values"
        )
        plain = type(cache) is DynamicCache and {*map(type, cache.layers)} == {DynamicLayer}
        return cache if plain else None


def _output(model: str, prompt: _Prompt, opening: str, choices: list[str]) -> ModelOutput | None:
    """None if the model would name no choice, or rather start in another way, as a refusal does."""
    starts: dict[str, float] = defaultdict(float)
    for top in prompt.at_start:
        starts["{" if top.token.startswith(_JSON_STARTS) else top.token] += math.exp(top.logprob)
    best = prompt.at_choice[0]
    named = [choice for choice in choices if choice.lower().startswith(best.token.lower())]
    if len(named) != 1 or max(starts, key=starts.__getitem__) != "{":
        return None
    output = ModelOutput.from_content(
        model, f'{opening}{best.token}{named[0][len(best.token) :]}"}}'
    )
    chosen = Logprob(token=best.token, logprob=best.logprob, top_logprobs=list(prompt.at_choice))
    output.choices[0].logprobs = Logprobs(content=[Logprob(token=opening, logprob=0), chosen])
    read = len(prompt.tokens)
    output.usage = ModelUsage(input_tokens=read, output_tokens=1, total_tokens=read + 1)
    return output
