"""Loading the model as some stages of a run left it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import datasets
import torch
from peft import PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer

from rolecall.core.errors import InputError
from rolecall.core.hardware import fastest_dtype
from rolecall.training.cases import Conversation
from rolecall.training.recipe import Recipe
from rolecall.training.run import Stage, TrainingFolder

# The bars for tokenising would bury the one for training.
datasets.disable_progress_bars()


def weights_folder(run: TrainingFolder, stage: Stage) -> Path:
    """What a stage learnt: an adapter under LoRA, or else the whole model."""
    return run.folder(stage) / "weights"


def load_tokenizer(recipe: Recipe) -> Any:
    try:
        tokenizer = AutoTokenizer.from_pretrained(recipe.model)
    except (OSError, ValueError) as error:
        raise InputError(f"model: {recipe.model} can't be loaded. {error}") from None
    if not tokenizer.chat_template:
        raise InputError(f"model: {recipe.model} has no chat template. Name an instruct model.")
    return tokenizer


def count_tokens(tokenizer: Any, messages: Conversation) -> int:
    unanswered = messages[-1]["role"] != "assistant"
    encoded = tokenizer.apply_chat_template(
        messages, add_generation_prompt=unanswered, return_dict=True
    )
    return len(encoded["input_ids"])


def load_merged(run: TrainingFolder, stages: Sequence[Stage]) -> Any:
    """One plain model in float32, with what the stages learnt."""
    if run.recipe.lora is None and stages:
        source = weights_folder(run, stages[-1])
        return AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    model = AutoModelForCausalLM.from_pretrained(run.recipe.model, dtype=torch.float32)
    for stage in stages:
        adapted = PeftModel.from_pretrained(model, weights_folder(run, stage), torch_device="cpu")
        model = adapted.merge_and_unload()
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
