"""Loading the model as some stages of a run left it, and stage 5: exporting it."""

from collections.abc import Sequence
from typing import Any

import torch
from peft import PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer

from rolecall.core.errors import InputError
from rolecall.core.hardware import fastest_dtype
from rolecall.training.card import model_card, versions
from rolecall.training.folder import Stage, TrainingFolder, whole_folder, write_json
from rolecall.training.memory import Shape, TokenBudget, token_budget
from rolecall.training.recipe import Recipe


def load_tokenizer(recipe: Recipe) -> Any:
    try:
        tokenizer = AutoTokenizer.from_pretrained(recipe.model)
    except (OSError, ValueError) as error:
        raise InputError(f"model: {recipe.model} can't be loaded. {error}") from None
    if not tokenizer.chat_template:
        raise InputError(f"model: {recipe.model} has no chat template. Name an instruct model.")
    return tokenizer


def count_tokens(tokenizer: Any, messages: Any) -> int:
    unanswered = messages[-1]["role"] != "assistant"
    encoded = tokenizer.apply_chat_template(messages, add_generation_prompt=unanswered)
    return len(encoded["input_ids"])


def load_merged(run: TrainingFolder, stages: Sequence[Stage]) -> Any:
    """One plain model in float32. A stage leaves an adapter under LoRA, or else a whole model."""
    learnt = [run.folder(stage) / "weights" for stage in stages]
    if learnt and run.recipe.lora is None:
        return AutoModelForCausalLM.from_pretrained(learnt[-1], dtype=torch.float32)
    model = AutoModelForCausalLM.from_pretrained(run.recipe.model, dtype=torch.float32)
    for adapter in learnt:
        model = PeftModel.from_pretrained(model, adapter, torch_device="cpu").merge_and_unload()
    return model


def load_for_training(run: TrainingFolder, stages: Sequence[Stage]) -> Any:
    """Weights that are trained stay in float32, since bfloat16 would round small updates away."""
    model = load_merged(run, stages)
    if run.recipe.lora is not None:
        dtype = getattr(torch, fastest_dtype())
        # `model.to` would also round the rotary frequencies, which inference keeps in float32.
        for parameter in model.parameters():
            parameter.data = parameter.data.to(dtype)
    return model


def card_bytes() -> int:
    """The memory of the smallest card, so that every process works out the same sizes."""
    cards = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    return int(min((card.total_memory for card in cards), default=0))


def budget_here(recipe: Recipe, model: Any, stage: Stage, processes: int) -> TokenBudget:
    shape = Shape.of(model.config.get_text_config())
    return token_budget(recipe, shape, stage, processes, card_bytes())


def export(run: TrainingFolder) -> None:
    """Write one plain model that transformers and vLLM both load, with its report."""
    stages: tuple[Stage, ...] = ("sft", "grpo") if run.recipe.grpo.steps else ("sft",)
    dtype = fastest_dtype()
    model = load_merged(run, stages).to(getattr(torch, dtype))
    model.config.use_cache = True  # Training switches it off.
    with whole_folder(run.folder("export")) as folder:
        model.save_pretrained(folder)
        load_tokenizer(run.recipe).save_pretrained(folder)
        (folder / "README.md").write_text(model_card(run), encoding="utf-8")
        report = {"teacher": run.recipe.teacher.model, "dtype": dtype, "versions": versions()}
        write_json(folder / "report.json", report)
