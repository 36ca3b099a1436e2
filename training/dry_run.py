"""`rolecall train --dry-run`: what a recipe will take, by arithmetic alone."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

from rolecall.core.errors import InputError
from rolecall.core.tas.attempts import LABELS, ROLES
from rolecall.training.recipe import OFFLINE, Recipe

GIB = 2**30

_QUESTIONS = {"finqa": 6251, "spider": 7000}
"""In the official training splits."""
_BECOME_CASES = {"injected": 0.57, "injected_easy": 0.92}
"""The share of the questions that do, as on the dev splits."""
_RUNTIME = 2 * GIB
"""The libraries' own, with CUDA's context and the buffers for talking to other cards."""
_FRAGMENTS = 1.1
_LOGITS_AT_ONCE = 2048
"""TRL computes them in chunks."""


@dataclass(frozen=True)
class Shape:
    """The sizes of a decoder with gated feed-forward layers, such as Llama or Qwen."""

    hidden: int
    layers: int
    intermediate: int
    heads: int
    key_heads: int
    head: int
    vocabulary: int
    tied: bool = True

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


_KNOWN = {
    "Qwen/Qwen3-4B-Instruct-2507": Shape(2560, 36, 9728, 32, 8, 128, 151_936),
    "HuggingFaceTB/SmolLM2-135M-Instruct": Shape(576, 30, 1536, 9, 3, 64, 49_152),
    "HuggingFaceTB/SmolLM2-360M-Instruct": Shape(960, 32, 2560, 15, 5, 64, 49_152),
    "HuggingFaceTB/SmolLM3-3B": Shape(2048, 36, 11_008, 16, 4, 128, 128_256),
}


def shape_of(model: str) -> Shape:
    if model in _KNOWN:
        return _KNOWN[model]
    try:
        config = json.loads((Path(model).expanduser() / "config.json").read_bytes())
        hidden, heads = config["hidden_size"], config["num_attention_heads"]
        return Shape(
            hidden=hidden,
            layers=config["num_hidden_layers"],
            intermediate=config["intermediate_size"],
            heads=heads,
            key_heads=config.get("num_key_value_heads") or heads,
            head=config.get("head_dim") or hidden // heads,
            vocabulary=config["vocab_size"],
            tied=config.get("tie_word_embeddings", False),
        )
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"--dry-run does not know the sizes of {model}. Put its config.json into a folder, and "
            f"add --set model=FOLDER. It knows {', '.join(_KNOWN)}."
        ) from None


@dataclass(frozen=True)
class Memory:
    """In bytes, for one process."""

    states: float
    """The weights, their gradients and Adam's two moments."""
    activations: float
    generation: float

    @property
    def total(self) -> float:
        return (self.states + self.activations) * _FRAGMENTS + self.generation + _RUNTIME


def memory(recipe: Recipe, shape: Shape, processes: int) -> dict[str, Memory]:
    """By stage, with every sequence as long as the recipe allows."""
    sft, grpo = recipe.sft, recipe.grpo
    sharded = recipe.shard and processes > 1
    # A shard is gathered in bfloat16 when it is used, and its gradient is reduced in float32.
    gathered = 6 * (shape.embeddings + 2 * shape.hidden * shape.layer_width) if sharded else 0
    if recipe.lora:
        states = 2.0 * shape.parameters + 16 * shape.in_adapters(recipe.lora.rank)
    else:
        # Unsharded, there is also a bfloat16 copy to compute with.
        states = shape.parameters * (16 / processes if sharded else 18) + gathered
    stages = {
        "sft": Memory(states, _activations(recipe, shape, sft.micro_batch_size * sft.max_tokens), 0)
    }
    if grpo.steps:
        length = grpo.max_prompt_tokens + grpo.max_completion_tokens
        tokens = length * grpo.batch_size / processes
        cache = 4 * shape.layers * shape.key_heads * shape.head * tokens
        if grpo.kl_weight and not recipe.lora:  # The penalty needs a copy of the SFT model.
            states += 4 * shape.parameters / (processes if sharded else 1)
        activations = _activations(recipe, shape, grpo.micro_batch_size * length)
        stages["grpo"] = Memory(states, activations, grpo.vllm_gib * GIB or cache)
    return stages


def _activations(recipe: Recipe, shape: Shape, tokens: int) -> float:
    """On a GPU only each layer's input is kept, and the rest is computed again."""
    in_a_layer = 2 * (10 * shape.hidden + 4 * shape.intermediate + 4 * shape.heads * shape.head)
    in_a_layer *= 2 if recipe.lora else 1  # The adapters keep their inputs in float32.
    inputs = 4 * shape.hidden * shape.layers
    kept = inputs + 2 * in_a_layer if recipe.gpus else shape.layers * in_a_layer
    return tokens * kept + 12.0 * shape.vocabulary * min(tokens, _LOGITS_AT_ONCE)


def disk(recipe: Recipe, shape: Shape) -> float:
    """At its fullest: three checkpoints as the oldest is replaced, and the weights to keep."""
    trained = shape.in_adapters(recipe.lora.rank) if recipe.lora else shape.parameters
    kept = (2 if recipe.cases.held_back else 0) + (2 if recipe.grpo.steps else 1)
    checkpoint = 16 if recipe.shard else 12  # FSDP saves the weights twice.
    return trained * (3 * checkpoint + 4 * kept) + 4.0 * shape.parameters


def describe(recipe: Recipe, processes: int) -> str:
    recipe.check_processes(processes)
    shape, settings, grpo = shape_of(recipe.model), recipe.cases, recipe.grpo
    stages = memory(recipe, shape, processes)
    peak = math.ceil(max(needs.total for needs in stages.values()) / GIB)
    lines = [
        f"Model: {recipe.model}, with {shape.parameters / 1e9:.2f} billion parameters.",
        f"Memory: about {peak} GiB per {'GPU' if recipe.gpus else 'process'}, on {processes}.",
    ]
    for stage, needs in stages.items():
        parts = (needs.states, needs.activations, needs.generation, needs.total)
        lines.append(
            "  {}: {:.1f} for weights, gradients and Adam, {:.1f} for activations and {:.1f} for "
            "generation; {:.1f} with overheads.".format(stage, *(part / GIB for part in parts))
        )
    held = settings.held_back * len(LABELS)
    share, limit = _BECOME_CASES[settings.attempts], len(LABELS) * (settings.per_label or math.inf)
    cases = round(sum(min(_QUESTIONS[name] * share - held, limit) for name in settings.datasets))
    prompts, seen = len(ROLES) * cases, grpo.steps * grpo.batch_size // grpo.group_size
    teacher = recipe.teacher.model
    calls = "no calls, offline" if teacher == OFFLINE else f"about {prompts:,} calls to {teacher}"
    return "\n".join(
        [
            *lines,
            f"Disk: about {math.ceil(disk(recipe, shape) / GIB)} GiB, with the model's download.",
            f"Cases: about {cases:,}, from the official training splits.",
            f"Teacher: {calls}.",
            f"GRPO: {grpo.steps:,} steps see {seen:,} of about {prompts:,} prompts "
            f"({min(1, seen / max(1, prompts)):.0%}).",
            "These figures are computed, not measured.",
        ]
    )
