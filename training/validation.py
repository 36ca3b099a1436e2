"""Scoring a model on held-back cases as it learns, to keep the best checkpoint and not the last."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from transformers import TrainerCallback

from rolecall.core.tas.attempts import LABELS, ROLES
from rolecall.training.cases import TrainingCase
from rolecall.training.folder import Report, Stage, read_rows, whole_folder, write_rows
from rolecall.training.memory import batches_by_length
from rolecall.training.recipe import Recipe, Rewards
from rolecall.training.rewards import REWARDS, committed_diagnosis
from rolecall.training.weights import budget_here


def completions(
    model: Any,
    tokenizer: Any,
    prompts: Sequence[list[int]],
    max_tokens: int,
    tokens_at_once: int,
    **sampling: Any,
) -> list[str]:
    """A reply to each prompt, which is greedy unless `sampling` has settings."""
    replies: dict[int, str] = {}
    was_training = model.training
    model.eval()
    for places in batches_by_length([len(ids) + max_tokens for ids in prompts], tokens_at_once):
        batch = {"input_ids": [prompts[place] for place in places]}
        inputs = tokenizer.pad(batch, padding_side="left", return_tensors="pt").to(model.device)
        outputs = model.generate(
            **inputs,
            max_new_tokens=max_tokens,
            do_sample=bool(sampling),
            **sampling,
            use_cache=True,
            pad_token_id=tokenizer.pad_token_id,
        )
        new_tokens = outputs[:, inputs["input_ids"].shape[1] :]
        texts = tokenizer.batch_decode(new_tokens, skip_special_tokens=True)
        replies.update(zip(places, texts, strict=True))
    model.train(was_training)
    return [replies[place] for place in range(len(prompts))]


def vllm_completions(trainer: Any, prompts: Sequence[list[int]], max_prompt: int) -> list[str]:
    """Greedy replies from GRPO's own vLLM. A prompt that it has no room for gets an empty one."""
    vllm = trainer.vllm_generation
    vllm.sync_weights()
    temperature, vllm.temperature = vllm.temperature, 0
    fitting = [ids for ids in prompts if len(ids) <= max_prompt]
    _, new_tokens, *_ = vllm.generate(prompts=fitting, images=None, num_generations=1)
    vllm.temperature = temperature
    texts = iter(trainer.processing_class.batch_decode(new_tokens, skip_special_tokens=True))
    return [next(texts) if len(ids) <= max_prompt else "" for ids in prompts]


def encoded_prompts(tokenizer: Any, cases: Sequence[TrainingCase]) -> list[list[int]]:
    """Each case in each role."""
    prompts = [case.prompts[role] for case in cases for role in ROLES]
    return list(tokenizer.apply_chat_template(prompts, add_generation_prompt=True)["input_ids"])


def scores(weights: Rewards, cases: Sequence[TrainingCase], replies: Sequence[str]) -> Report:
    """The mean rewards of the replies, how often the roles disagree, and the labels given."""
    pairs = list(zip(replies, (case for case in cases for _ in ROLES), strict=True))
    means = {name: fmean(reward(*pair) for pair in pairs) for name, reward in REWARDS.items()}
    labels = [
        diagnosis and diagnosis.attribution for diagnosis in map(committed_diagnosis, replies)
    ]
    return {
        "reward": sum(getattr(weights, name) * mean for name, mean in means.items()),
        **means,
        "flip": fmean(one != other for one, other in zip(labels[::2], labels[1::2], strict=True)),
        "labels": {label: labels.count(label) for label in LABELS},
    }


def best_of(history: Sequence[Report]) -> Report:
    """One answer to everything can earn a fair reward, so the labels in use count first."""
    return max(history, key=lambda row: (sum(map(bool, row["labels"].values())), row["reward"]))


class Validator(TrainerCallback):  # type: ignore[misc]
    """Every process validates, since a sharded model needs them all to generate."""

    def __init__(
        self, trainer: Any, recipe: Recipe, stage: Stage, cases: Sequence[TrainingCase]
    ) -> None:
        self.trainer, self.recipe, self.stage, self.cases = trainer, recipe, stage, cases
        self.folder = Path(trainer.args.output_dir)
        self.file = self.folder / "validation.jsonl"
        self.history: list[Report] = []

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if state.global_step and self.file.exists():
            self.history = [row for row in read_rows(self.file) if row["step"] <= state.global_step]
        elif self.stage == "grpo" and not state.global_step:
            self.validate(0)  # GRPO has to beat the model that it starts from.

    def on_step_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # Only now is the last checkpoint whole. The one before it may have had another best.
        if self.history and state.is_world_process_zero:
            for folder in self.folder.glob("best-*"):
                if folder.name != f"best-{best_of(self.history)['step']}":
                    shutil.rmtree(folder)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        control.should_save |= self._is_due(state)

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._is_due(state):
            self.validate(state.global_step)

    def _is_due(self, state: Any) -> bool:
        interval = getattr(self.recipe, self.stage).validate_steps
        return bool(state.global_step % interval == 0 or state.global_step >= state.max_steps)

    def validate(self, step: int) -> None:
        trainer, grpo = self.trainer, self.recipe.grpo
        model, tokenizer = trainer.model, trainer.processing_class
        prompts = encoded_prompts(tokenizer, self.cases)
        if self.stage == "grpo" and grpo.vllm_gib:
            replies = vllm_completions(trainer, prompts, grpo.max_prompt_tokens)
        else:
            tokens = budget_here(self.recipe, model, self.stage, trainer.args.world_size).generation
            replies = completions(model, tokenizer, prompts, grpo.max_completion_tokens, tokens)
        self.history.append({"step": step, **scores(grpo.rewards, self.cases, replies)})
        if best_of(self.history)["step"] == step:
            trainer.save_model(str(self.folder / f"best-{step}"))
        if trainer.is_world_process_zero():
            write_rows(self.file, self.history)

    def keep_the_best(self) -> Report:
        best = best_of(self.history)
        if self.trainer.is_world_process_zero():
            with whole_folder(self.folder / "weights") as weights:
                shutil.copytree(self.folder / f"best-{best['step']}", weights)
        return {"best": best, "last": self.history[-1]}
