"""Stages 3 and 4: a recipe's SFT and GRPO as TRL's trainers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from datasets import Dataset, disable_progress_bars
from peft import LoraConfig
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from rolecall.core.errors import InputError
from rolecall.core.hardware import fastest_dtype
from rolecall.core.seeds import seeded
from rolecall.core.tas.attempts import ROLES
from rolecall.training.cases import Conversation, TrainingCase
from rolecall.training.folder import Report, Stage, TrainingFolder, read_rows
from rolecall.training.recipe import Recipe
from rolecall.training.rewards import REWARDS
from rolecall.training.weights import count_tokens, load_for_training, load_tokenizer

WARMUP_SHARE = 0.05

_FSDP = {"version": 2, "reshard_after_forward": True, "state_dict_type": "FULL_STATE_DICT"}

# The bars for tokenising would bury the one for training.
disable_progress_bars()


def sft_trainer(run: TrainingFolder, processes: int) -> tuple[Any, Report]:
    """Fine-tuning on the trajectories, with the loss on the completion alone, and its counts."""
    tokenizer, limit = load_tokenizer(run.recipe), run.recipe.sft.max_tokens
    examples = read_rows(run.folder("trajectories") / "examples.jsonl")
    lengths = [count_tokens(tokenizer, row["prompt"] + row["completion"]) for row in examples]
    kept = [row for row, length in zip(examples, lengths, strict=True) if length <= limit]
    if not kept:
        raise InputError(
            f"All {len(examples)} examples are longer than sft.max_tokens ({limit}). They have "
            f"{min(lengths)} to {max(lengths)} tokens."
        )
    trainer = SFTTrainer(
        args=sft_config(run, processes),
        model=load_for_training(run, ()),
        train_dataset=Dataset.from_list(kept).select_columns(["prompt", "completion"]),
        processing_class=tokenizer,
        peft_config=lora_config(run.recipe),
    )
    return trainer, {"examples": len(kept), "too_long": len(examples) - len(kept)}


def grpo_trainer(
    run: TrainingFolder, processes: int, cases: Sequence[TrainingCase]
) -> tuple[Any, Report]:
    """GRPO from the SFT weights, on every case in both roles, and its counts."""
    tokenizer, grpo = load_tokenizer(run.recipe), run.recipe.grpo
    rows = [{"case": case.id, "prompt": case.prompts[role]} for case in cases for role in ROLES]
    kept = [row for row in rows if count_tokens(tokenizer, row["prompt"]) <= grpo.max_prompt_tokens]
    if len(kept) < (needed := grpo.batch_size // grpo.group_size):
        raise InputError(
            f"A GRPO step needs {needed} prompts, and {len(kept)} of {len(rows)} are within "
            f"grpo.max_prompt_tokens ({grpo.max_prompt_tokens})."
        )
    by_id = {case.id: case for case in cases}
    trainer = GRPOTrainer(
        args=grpo_config(run, processes),
        model=load_for_training(run, ("sft",)),
        reward_funcs=[batch_reward(name, by_id, grpo.shuffle_rewards) for name in REWARDS],
        train_dataset=Dataset.from_list(kept),
        processing_class=tokenizer,
        peft_config=lora_config(run.recipe),
    )
    return trainer, {"prompts": len(kept), "too_long": len(rows) - len(kept)}


def batch_reward(
    name: str, cases: Mapping[str, TrainingCase], shuffled: bool
) -> Callable[..., list[float]]:
    """One of our rewards as TRL calls it, on a batch of completions and their cases' ids."""

    def reward(completions: Sequence[Conversation], case: Sequence[str], **_: Any) -> list[float]:
        pairs = list(zip(completions, case, strict=True))
        if shuffled:  # In the same way for each reward.
            seeded(pairs).shuffle(pairs)
        return [REWARDS[name](reply[-1].get("content") or "", cases[id_]) for reply, id_ in pairs]

    reward.__name__ = name  # TRL logs each reward under its function's name.
    return reward


def lora_config(recipe: Recipe) -> Any:
    if recipe.lora is None:
        return None
    rank, alpha = recipe.lora.rank, recipe.lora.alpha
    return LoraConfig(r=rank, lora_alpha=alpha, target_modules="all-linear", task_type="CAUSAL_LM")


def sft_config(run: TrainingFolder, processes: int) -> Any:
    return SFTConfig(
        **_shared_options(run, "sft", processes),
        num_train_epochs=run.recipe.sft.epochs,
        completion_only_loss=True,
        # TRL would cut the end off a long example. We have dropped and counted those.
        max_length=None,
        # With few distinct shapes, a CPU's compiled kernels and freed memory get used again.
        pad_to_multiple_of=32,
    )


def grpo_config(run: TrainingFolder, processes: int) -> Any:
    grpo, options = run.recipe.grpo, _shared_options(run, "grpo", processes)
    if grpo.vllm_gib:
        card_gib = torch.cuda.get_device_properties().total_memory / 2**30
        options |= {
            "use_vllm": True,
            "vllm_mode": "colocate",
            "vllm_gpu_memory_utilization": grpo.vllm_gib / card_gib,
            # By default it would need room for the model's whole context.
            "vllm_max_model_length": grpo.max_prompt_tokens + grpo.max_completion_tokens,
        }
    return GRPOConfig(
        **options,
        max_steps=grpo.steps,
        num_generations=grpo.group_size,
        max_completion_length=grpo.max_completion_tokens,
        temperature=grpo.temperature,
        beta=grpo.kl_weight,
        reward_weights=[getattr(grpo.rewards, name) for name in REWARDS],
    )


def _shared_options(run: TrainingFolder, stage: Stage, processes: int) -> dict[str, Any]:
    recipe, section = run.recipe, getattr(run.recipe, stage)
    return {
        "output_dir": str(run.folder(stage)),
        "seed": recipe.seed,
        "use_cpu": not recipe.gpus,
        "bf16": fastest_dtype() == "bfloat16",
        "learning_rate": section.learning_rate,
        "warmup_steps": WARMUP_SHARE,
        "per_device_train_batch_size": section.micro_batch_size,
        "gradient_accumulation_steps": section.batch_size // (section.micro_batch_size * processes),
        # Recomputing activations saves a card's memory, and only costs time on a CPU.
        "activation_checkpointing": bool(recipe.gpus),
        "dataloader_pin_memory": bool(recipe.gpus),
        "ddp_find_unused_parameters": False,
        "save_steps": section.save_steps,
        # The older one is still whole when a kill interrupts the newer.
        "save_total_limit": 2,
        "logging_steps": 1,
        "report_to": "none",
        "disable_tqdm": True,
        **({"fsdp": True, "fsdp_config": dict(_FSDP)} if recipe.shard and processes > 1 else {}),
    }
