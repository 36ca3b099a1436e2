"""`rolecall train --dry-run`: what a recipe will take, by arithmetic alone."""

import math
from dataclasses import dataclass

from rolecall.core.tas.actions import ROLES
from rolecall.core.tas.attempts import LABELS
from rolecall.training.recipe import OFFLINE, Recipe
from rolecall.training.shapes import Shape, shape_of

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
    gathered = 6 * (shape.embeddings + 2 * shape.in_a_layer) * sharded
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
        cache = (
            4 * shape.layers * shape.key_heads * shape.head * length * grpo.batch_size / processes
        )
        reference = 4 * shape.parameters / (processes if sharded else 1)
        stages["grpo"] = Memory(
            states + reference * bool(grpo.kl_weight and not recipe.lora),
            _activations(recipe, shape, grpo.micro_batch_size * length),
            grpo.vllm_gib * GIB or cache,
        )
    return stages


def _activations(recipe: Recipe, shape: Shape, tokens: int) -> float:
    """On a GPU only each layer's input is kept, and the rest is computed again."""
    in_a_layer = 2 * (10 * shape.hidden + 4 * shape.intermediate + 4 * shape.heads * shape.head)
    in_a_layer *= 2 if recipe.lora else 1  # The adapters keep their inputs in float32.
    kept = (
        4 * shape.hidden * shape.layers + 2 * in_a_layer
        if recipe.gpus
        else shape.layers * in_a_layer
    )
    return tokens * kept + 12.0 * shape.vocabulary * min(tokens, _LOGITS_AT_ONCE)


def disk(recipe: Recipe, shape: Shape) -> float:
    """At its fullest: three checkpoints as the oldest is replaced, and the weights to keep."""
    trained = shape.in_adapters(recipe.lora.rank) if recipe.lora else shape.parameters
    kept = (2 if recipe.cases.held_back else 0) + (2 if recipe.grpo.steps else 1)
    checkpoint = 16 if recipe.shard else 12  # FSDP saves the weights twice.
    return trained * (3 * checkpoint + 4 * kept) + 4.0 * shape.parameters


def described(recipe: Recipe, processes: int) -> str:
    recipe.check_processes(processes)
    shape, settings, grpo = shape_of(recipe.model), recipe.cases, recipe.grpo
    stages = memory(recipe, shape, processes)
    most = math.ceil(max(each.total for each in stages.values()) / GIB)
    lines = [
        f"Model: {recipe.model}, with {shape.parameters / 1e9:.2f} billion parameters.",
        f"Memory: about {most} GiB per {'GPU' if recipe.gpus else 'process'}, on {processes}.",
    ]
    for stage, each in stages.items():
        parts = (each.states, each.activations, each.generation, each.total)
        lines.append(
            "  {}: {:.1f} for weights, gradients and Adam, {:.1f} for activations and {:.1f} for "
            "generation; {:.1f} with overheads.".format(stage, *(part / GIB for part in parts))
        )
    held = settings.held_back * len(LABELS)
    every = (
        _QUESTIONS[name] * _BECOME_CASES[settings.attempts] - held for name in settings.datasets
    )
    cases = round(sum(min(n, len(LABELS) * (settings.per_label or math.inf)) for n in every))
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
