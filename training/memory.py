"""The memory that training needs, and how many tokens at once fit into what is left."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from rolecall.training.recipe import Recipe

GIB = 2**30

_RUNTIME = 2 * GIB
"""The libraries' own, with CUDA's context and the buffers for talking to other cards."""
_FRAGMENTS = 1.1
_LOGITS_AT_ONCE = 2048
"""TRL computes them in chunks."""
_USABLE_SHARE = 0.9
_SPARE_ON_A_CPU = 2 * GIB
_MAX_TOKENS = {"sft": 8192, "grpo": 32_768}
"""Larger micro-batches mostly add padding. GRPO counts each reply at its greatest length."""


class Shape(NamedTuple):
    """The sizes of a decoder with gated feed-forward layers, such as Llama or Qwen."""

    hidden: int
    layers: int
    intermediate: int
    heads: int
    key_heads: int
    head: int
    vocabulary: int
    tied: bool = True

    @classmethod
    def of(cls, config: Any) -> "Shape":
        """From a model's configuration, with the names that transformers gives its attributes."""
        hidden, heads = config.hidden_size, getattr(config, "num_attention_heads", 1)
        return cls(
            hidden=hidden,
            layers=config.num_hidden_layers,
            intermediate=getattr(config, "intermediate_size", None) or 4 * hidden,
            heads=heads,
            key_heads=getattr(config, "num_key_value_heads", None) or heads,
            head=getattr(config, "head_dim", None) or hidden // heads,
            vocabulary=config.vocab_size,
            tied=getattr(config, "tie_word_embeddings", False),
        )

    @property
    def layer_width(self) -> int:
        """The summed widths of a layer's seven linear maps. The other side of each is `hidden`."""
        return 2 * self.head * (self.heads + self.key_heads) + 3 * self.intermediate

    @property
    def embeddings(self) -> int:
        return self.vocabulary * self.hidden * (1 if self.tied else 2)

    @property
    def parameters(self) -> int:
        return self.layers * self.hidden * self.layer_width + self.embeddings

    def in_adapters(self, rank: int) -> int:
        return self.layers * rank * (7 * self.hidden + self.layer_width)

    @property
    def cache_bytes(self) -> int:
        """The keys and values that generation keeps for each token."""
        return 4 * self.layers * self.key_heads * self.head

    @property
    def layer_bytes(self) -> int:
        """The activations of one layer for each token."""
        return 2 * (10 * self.hidden + 4 * self.intermediate + 4 * self.heads * self.head)


class Memory(NamedTuple):
    """In bytes, for one process."""

    states: float
    """The weights, their gradients and Adam's two moments."""
    activations: float
    generation: float

    @property
    def total(self) -> float:
        return (self.states + self.activations) * _FRAGMENTS + self.generation + _RUNTIME


def least_memory(recipe: Recipe, shape: Shape, stage: str, processes: int) -> Memory:
    """For the smallest micro-batch that the recipe allows, of sequences as long as it allows."""
    grpo, generation = recipe.grpo, 0.0
    shards = processes if recipe.shard else 1
    if recipe.lora:
        states = 2.0 * shape.parameters + 16 * shape.in_adapters(recipe.lora.rank)
    elif shards > 1:
        # A shard is gathered in bfloat16 when it is used, and its gradient is reduced in float32.
        gathered = shape.embeddings + 2 * shape.hidden * shape.layer_width
        states = 16 * shape.parameters / shards + 6 * gathered
    else:
        states = 18 * shape.parameters  # With a bfloat16 copy to compute with.
    length = recipe.sft.max_tokens
    if stage == "grpo":
        length = grpo.max_prompt_tokens + grpo.max_completion_tokens
        generation = grpo.vllm_gib * GIB or shape.cache_bytes * length * grpo.batch_size / processes
        if grpo.kl_weight and not recipe.lora:  # The penalty needs a copy of the SFT model.
            states += 4 * shape.parameters / shards
    tokens = length * (getattr(recipe, stage).micro_batch_size or 1)
    return Memory(states, tokens * _token_bytes(recipe, shape) + _logits(shape, tokens), generation)


def _token_bytes(recipe: Recipe, shape: Shape) -> int:
    """A token's activations. A GPU keeps only each layer's input, and computes the rest again."""
    layer = shape.layer_bytes * (2 if recipe.lora else 1)  # Adapters keep their inputs in float32.
    return 4 * shape.hidden * shape.layers + 2 * layer if recipe.gpus else shape.layers * layer


def _logits(shape: Shape, tokens: int) -> int:
    return 12 * shape.vocabulary * min(tokens, _LOGITS_AT_ONCE)


class TokenBudget(NamedTuple):
    """The tokens, with their padding, that one process may hold at once."""

    training: int
    generation: int


def token_budget(
    recipe: Recipe, shape: Shape, stage: str, processes: int, card_bytes: float
) -> TokenBudget:
    spare: float = _SPARE_ON_A_CPU
    if recipe.gpus:
        needs = least_memory(recipe, shape, stage, processes)
        left = (_USABLE_SHARE * card_bytes - needs.total) / _FRAGMENTS + needs.activations
        spare = max(0, left - _logits(shape, _LOGITS_AT_ONCE))
    return TokenBudget(
        training=min(int(spare / _token_bytes(recipe, shape)), _MAX_TOKENS[stage]),
        generation=int(spare / (shape.cache_bytes + 2 * shape.layer_bytes)),
    )


def batches_by_length(
    lengths: Sequence[int], tokens: int, size: int | None = None
) -> list[list[int]]:
    """The places of the sequences, longest first, in batches of `size` or else within `tokens`.

    A sequence that is longer than `tokens` is a batch of its own.
    """
    waiting = sorted(range(len(lengths)), key=lambda place: -lengths[place])
    batches = []
    while waiting:
        count = size or max(1, tokens // lengths[waiting[0]])
        batches.append(waiting[:count])
        del waiting[:count]
    return batches
