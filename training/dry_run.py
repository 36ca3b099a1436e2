"""`rolecall train --dry-run`: what a recipe will take, by arithmetic alone."""

import json
import math
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

from rolecall.core.errors import InputError
from rolecall.core.tas.attempts import LABELS, ROLES
from rolecall.training.memory import GIB, Shape, least_memory, token_budget
from rolecall.training.recipe import OFFLINE, Recipe

_QUESTIONS = {"finqa": 6251, "spider": 7000}
"""In the official training splits."""
_BECOME_CASES = {"injected": 0.57, "injected_easy": 0.92}
"""The share of the questions that do, as on the dev splits."""
_KNOWN = {
    "Qwen/Qwen3-4B-Instruct-2507": Shape(2560, 36, 9728, 32, 8, 128, 151_936),
    "HuggingFaceTB/SmolLM2-135M-Instruct": Shape(576, 30, 1536, 9, 3, 64, 49_152),
    "HuggingFaceTB/SmolLM2-360M-Instruct": Shape(960, 32, 2560, 15, 5, 64, 49_152),
    "HuggingFaceTB/SmolLM3-3B": Shape(2048, 36, 11_008, 16, 4, 128, 128_256),
}


class Speed(NamedTuple):
    """Seconds for each sequence, as measured with LoRA on a model of so many parameters."""

    parameters: float
    sft: float
    grpo_update: float
    unbatched: float
    reply: float
    """Through transformers."""
    basis: str


_H100 = Speed(
    parameters=4.02e9,
    sft=4.9 / 32,
    grpo_update=5.3 / 32,
    unbatched=17 / 32,
    reply=35 / 32,
    basis="steps timed on an H100, with a Qwen3-4B shape, prompts of 500 tokens and replies of "
    "400. It assumes that vLLM writes 32 replies in 5 s, and that a large batch of validation "
    "takes as long as one of 32",
)
_CPU = Speed(
    parameters=135e6,
    sft=1.8,
    grpo_update=1.8,
    unbatched=0,
    reply=1.75,
    basis="SFT and generation timed on one core of an AMD EPYC, in bfloat16, with SmolLM2-135M",
)
_H100_BYTES = 79 * GIB
_VLLM_REPLY_SECONDS = 5 / 32
_PROMPT_TOKENS = 500


def shape_of(model: str) -> Shape:
    if model in _KNOWN:
        return _KNOWN[model]
    try:
        config = json.loads((Path(model).expanduser() / "config.json").read_bytes())
        return Shape.of(SimpleNamespace(**config))
    except (OSError, ValueError, AttributeError, TypeError):
        raise InputError(
            f"--dry-run does not know the sizes of {model}. Put its config.json into a folder, and "
            f"add --set model=FOLDER. It knows {', '.join(_KNOWN)}."
        ) from None


def disk(recipe: Recipe, shape: Shape) -> float:
    """At its fullest: three checkpoints as the oldest is replaced, and the weights to keep."""
    trained = shape.in_adapters(recipe.lora.rank) if recipe.lora else shape.parameters
    kept = (2 if recipe.cases.held_back else 0) + (2 if recipe.grpo.steps else 1)
    checkpoint = 16 if recipe.shard else 12  # FSDP saves the weights twice.
    return trained * (3 * checkpoint + 4 * kept) + 4.0 * shape.parameters


def hours(recipe: Recipe, shape: Shape, processes: int, prompts: int) -> dict[str, float]:
    """For each part of training, on H100s or on a core for each process."""
    sft, grpo, speed = recipe.sft, recipe.grpo, _H100 if recipe.gpus else _CPU
    # Training every weight adds a pass to LoRA's three: forward, recomputed and backward.
    passes = 1 if recipe.lora else 4 / 3
    example = passes * max(speed.sft, speed.unbatched / (sft.micro_batch_size or math.inf))
    update = passes * max(speed.grpo_update, speed.unbatched / (grpo.micro_batch_size or math.inf))
    reply = _VLLM_REPLY_SECONDS if grpo.vllm_gib else speed.reply
    batched_reply = speed.reply
    if recipe.gpus:
        tokens = token_budget(recipe, shape, "sft", processes, _H100_BYTES).generation
        batched_reply *= 32 / max(1, tokens // (_PROMPT_TOKENS + grpo.max_completion_tokens))
    sft_rounds = math.ceil(prompts * sft.epochs / sft.batch_size / sft.validate_steps)
    grpo_rounds = grpo.steps and 1 + math.ceil(grpo.steps / grpo.validate_steps)
    held = recipe.cases.held_back * len(LABELS) * len(ROLES) * len(recipe.cases.datasets)
    seconds = {
        "SFT": prompts * sft.epochs * example / processes,
        "GRPO": grpo.steps * grpo.batch_size * (update + reply) / processes,
        "validation": held * (sft_rounds * batched_reply + grpo_rounds * min(reply, batched_reply)),
    }
    return {part: n * shape.parameters / speed.parameters / 3600 for part, n in seconds.items()}


def describe(recipe: Recipe, processes: int) -> str:
    recipe.check_processes(processes)
    shape, settings, grpo = shape_of(recipe.model), recipe.cases, recipe.grpo
    names = ("sft", "grpo") if grpo.steps else ("sft",)
    stages = {stage: least_memory(recipe, shape, stage, processes) for stage in names}
    peak = math.ceil(max(needs.total for needs in stages.values()) / GIB)
    lines = [
        f"Model: {recipe.model}, with {shape.parameters / 1e9:.2f} billion parameters.",
        f"Memory: about {peak} GiB per {'GPU' if recipe.gpus else 'process'}, on {processes}.",
    ]
    for stage, needs in stages.items():
        sizes = (needs.states, needs.activations, needs.generation, needs.total)
        lines.append(
            "  {}: {:.1f} for weights, gradients and Adam, {:.1f} for activations and {:.1f} for "
            "generation; {:.1f} with overheads.".format(stage, *(size / GIB for size in sizes))
        )
    held = settings.held_back * len(LABELS)
    share, limit = _BECOME_CASES[settings.attempts], len(LABELS) * (settings.per_label or math.inf)
    cases = round(sum(min(_QUESTIONS[name] * share - held, limit) for name in settings.datasets))
    prompts, seen = len(ROLES) * cases, grpo.steps * grpo.batch_size // grpo.group_size
    parts = hours(recipe, shape, processes, prompts)
    listed = ", ".join(f"{length:.1f} for {part}" for part, length in parts.items())
    teacher = recipe.teacher.model
    calls = "no calls, offline" if teacher == OFFLINE else f"about {prompts:,} calls to {teacher}"
    lines += [
        f"Disk: about {math.ceil(disk(recipe, shape) / GIB)} GiB, with the model's download.",
        f"Cases: about {cases:,}, from the official training splits.",
        f"Teacher: {calls}.",
        f"GRPO: {grpo.steps:,} steps see {seen:,} of about {prompts:,} prompts "
        f"({min(1, seen / max(1, prompts)):.0%}).",
        f"Time: about {sum(parts.values()):.1f} hours ({listed}), besides the teacher.",
        f"  It is scaled by the model's size from {(_H100 if recipe.gpus else _CPU).basis}.",
        "These figures are computed, not measured.",
    ]
    return "\n".join(lines)
