"""Stages 3 and 4: a recipe's SFT and GRPO as TRL's trainers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from accelerate.utils import set_seed
from datasets import Dataset, disable_progress_bars
from peft import LoraConfig
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from rolecall.core.errors import InputError
from rolecall.core.hardware import fastest_dtype
from rolecall.core.seeds import seeded
from rolecall.core.tas.attempts import ROLES
from rolecall.training import weights
from rolecall.training.cases import Conversation, TrainingCase
from rolecall.training.folder import Report, Stage, TrainingFolder, read_rows
from rolecall.training.launch import keep_vllm_on_loopback
from rolecall.training.memory import GIB, batches_by_length
from rolecall.training.recipe import Recipe
from rolecall.training.rewards import REWARDS

WARMUP_SHARE = 0.05
PAD_TO = 32
"""With few distinct shapes, compiled kernels and freed memory get used again."""

_FSDP = {"version": 2, "reshard_after_forward": True, "state_dict_type": "FULL_STATE_DICT"}

# The bars for tokenising would bury the one for training.
disable_progress_bars()


class MicroBatchingSFTTrainer(SFTTrainer):  # type: ignore[misc]
    """Takes a step's whole batch, and learns it in micro-batches of examples of like length.

    Which examples share a step is left to chance, so the gradient is that of any other split.
    """

    def __init__(self, tokens: int, micro_batch_size: int | None, **options: Any) -> None:
        super().__init__(**options)
        self.tokens, self.micro_batch_size = tokens, micro_batch_size

    def training_step(self, model: Any, inputs: Any, num_items_in_batch: Any = None) -> Any:
        lengths = [n + -n % PAD_TO for n in inputs["attention_mask"].sum(dim=1).tolist()]
        batches = batches_by_length(lengths, self.tokens, self.micro_batch_size)
        # The processes exchange data in every pass, so each has to make equally many.
        passes = self.accelerator.gather(torch.tensor([len(batches)], device=self.args.device))
        for _ in range(int(passes.max()) - len(batches)):
            batches.append([max(batches, key=len).pop()])
        loss = 0
        for rows in batches:
            self.accelerator.sync_gradients = rows is batches[-1]  # DeepSpeed steps when it is set.
            trimmed = {name: tensor[rows, : lengths[rows[0]]] for name, tensor in inputs.items()}
            loss += super().training_step(model, trimmed, num_items_in_batch)
        return loss


def sft_trainer(run: TrainingFolder, processes: int) -> tuple[Any, Report]:
    """Fine-tuning on the trajectories, with the loss on the completion alone, and its counts."""
    tokenizer, limit = weights.load_tokenizer(run.recipe), run.recipe.sft.max_tokens
    examples = read_rows(run.folder("trajectories") / "examples.jsonl")
    lengths = [weights.count_tokens(tokenizer, e["prompt"] + e["completion"]) for e in examples]
    kept = [row for row, length in zip(examples, lengths, strict=True) if length <= limit]
    if not kept:
        raise InputError(
            f"All {len(examples)} examples are longer than sft.max_tokens ({limit}). They have "
            f"{min(lengths)} to {max(lengths)} tokens."
        )
    model = weights.load_for_training(run, ())
    trainer = MicroBatchingSFTTrainer(
        tokens=weights.budget_here(run.recipe, model, "sft", processes).training,
        micro_batch_size=run.recipe.sft.micro_batch_size,
        args=sft_config(run, processes),
        model=model,
        train_dataset=Dataset.from_list(kept).select_columns(["prompt", "completion"]),
        processing_class=tokenizer,
        peft_config=lora_config(run.recipe),
    )
    return trainer, {"examples": len(kept), "too_long": len(examples) - len(kept)}


def grpo_trainer(
    run: TrainingFolder, processes: int, cases: Sequence[TrainingCase]
) -> tuple[Any, Report]:
    """GRPO from the SFT weights, on every case in both roles, and its counts."""
    tokenizer, grpo = weights.load_tokenizer(run.recipe), run.recipe.grpo
    rows = [{"case": case.id, "prompt": case.prompts[role]} for case in cases for role in ROLES]
    lengths = [weights.count_tokens(tokenizer, row["prompt"]) for row in rows]
    kept = [row for row, n in zip(rows, lengths, strict=True) if n <= grpo.max_prompt_tokens]
    if len(kept) < (needed := grpo.batch_size // grpo.group_size):
        raise InputError(
            f"A GRPO step needs {needed} prompts, and {len(kept)} of {len(rows)} are within "
            f"grpo.max_prompt_tokens ({grpo.max_prompt_tokens})."
        )
    by_id = {case.id: case for case in cases}
    model = weights.load_for_training(run, ("sft",))
    longest = max(n for n in lengths if n <= grpo.max_prompt_tokens) + grpo.max_completion_tokens
    fitting = weights.budget_here(run.recipe, model, "grpo", processes).training // longest
    if grpo.vllm_gib:
        keep_vllm_on_loopback()
    trainer = GRPOTrainer(
        args=grpo_config(run, processes, fitting),
        model=model,
        reward_funcs=[batch_reward(name, by_id, grpo.shuffle_rewards) for name in REWARDS],
        train_dataset=Dataset.from_list(kept),
        processing_class=tokenizer,
        peft_config=lora_config(run.recipe),
    )
    # vLLM samples from the global generators, and has just seeded them with the process's rank.
    set_seed(run.recipe.seed, device_specific=True)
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
        per_device_train_batch_size=run.recipe.sft.batch_size // processes,
        num_train_epochs=run.recipe.sft.epochs,
        completion_only_loss=True,
        # TRL would cut the end off a long example. We have dropped and counted those.
        max_length=None,
        pad_to_multiple_of=PAD_TO,
    )


def grpo_config(run: TrainingFolder, processes: int, fitting: int) -> Any:
    """`fitting` sequences fit in memory. TRL sorts a step's by length, and needs equal parts."""
    grpo, options = run.recipe.grpo, _shared_options(run, "grpo", processes)
    rows = grpo.batch_size // processes
    divisors = (size for size in range(1, fitting + 1) if rows % size == 0)
    micro_batch_size = grpo.micro_batch_size or max(divisors, default=1)
    if grpo.min_completion_tokens:
        name = "min_tokens" if grpo.vllm_gib else "min_new_tokens"
        options["generation_kwargs"] = {name: grpo.min_completion_tokens}
    if grpo.vllm_gib:
        options |= {
            "use_vllm": True,
            "vllm_mode": "colocate",
            "vllm_gpu_memory_utilization": grpo.vllm_gib * GIB / weights.card_bytes(),
            # By default it would need room for the model's whole context.
            "vllm_max_model_length": grpo.max_prompt_tokens + grpo.max_completion_tokens,
        }
    return GRPOConfig(
        **options,
        per_device_train_batch_size=micro_batch_size,
        gradient_accumulation_steps=rows // micro_batch_size,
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
