"""A recipe as the configurations of TRL and PEFT."""

from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig
from trl import GRPOConfig, SFTConfig

from rolecall.core.hardware import fastest_dtype
from rolecall.training.recipe import Grpo, Recipe, Sft
from rolecall.training.rewards import REWARDS

WARMUP_SHARE = 0.05

_CARD = 80 * 2**30
_FSDP = {"version": 2, "reshard_after_forward": True, "state_dict_type": "FULL_STATE_DICT"}


def lora_config(recipe: Recipe) -> Any:
    if recipe.lora is None:
        return None
    return LoraConfig(
        r=recipe.lora.rank,
        lora_alpha=recipe.lora.alpha,
        target_modules="all-linear",
        task_type="CAUSAL_LM",
    )


def sft_config(recipe: Recipe, folder: Path, processes: int) -> Any:
    return SFTConfig(
        **_shared(recipe, recipe.sft, folder, processes),
        num_train_epochs=recipe.sft.epochs,
        completion_only_loss=True,
        # TRL would cut the end off a long example. We have dropped and counted those.
        max_length=None,
        # With few distinct shapes, a CPU's compiled kernels and freed memory get used again.
        pad_to_multiple_of=32,
    )


def grpo_config(recipe: Recipe, folder: Path, processes: int) -> Any:
    grpo = recipe.grpo
    return GRPOConfig(
        **_shared(recipe, grpo, folder, processes),
        max_steps=grpo.steps,
        num_generations=grpo.group_size,
        max_completion_length=grpo.max_completion_tokens,
        temperature=grpo.temperature,
        beta=grpo.kl_weight,
        reward_weights=[getattr(grpo.rewards, name) for name in REWARDS],
        **(_vllm(grpo) if grpo.vllm_gib else {}),
    )


def _vllm(grpo: Grpo) -> dict[str, Any]:
    """Inside each training process, so that there is no server and no port."""
    card = torch.cuda.get_device_properties().total_memory if torch.cuda.is_available() else _CARD
    return {
        "use_vllm": True,
        "vllm_mode": "colocate",
        "vllm_gpu_memory_utilization": grpo.vllm_gib * 2**30 / card,
        # By default it would need room for the model's whole context.
        "vllm_max_model_length": grpo.max_prompt_tokens + grpo.max_completion_tokens,
    }


def _shared(recipe: Recipe, section: Sft | Grpo, folder: Path, processes: int) -> dict[str, Any]:
    return {
        "output_dir": str(folder),
        "seed": recipe.seed,
        "use_cpu": not recipe.gpus,
        "bf16": fastest_dtype() == "bfloat16",
        "learning_rate": section.learning_rate,
        "warmup_steps": WARMUP_SHARE,
        "per_device_train_batch_size": section.micro_batch_size,
        "gradient_accumulation_steps": section.accumulation(processes),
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
