"""Scoring a model on held-back cases as it learns, to keep the best checkpoint and not the last."""

import shutil
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from transformers import TrainerCallback

from rolecall.core.tas.attempts import LABELS, ROLES
from rolecall.training.cases import TrainingCase
from rolecall.training.folder import (
    Report,
    Stage,
    TrainingFolder,
    read_rows,
    whole_folder,
    write_rows,
)
from rolecall.training.recipe import Rewards
from rolecall.training.rewards import REWARDS, committed_diagnosis

_PROMPTS_AT_ONCE = 16


def completions(
    model: Any, tokenizer: Any, cases: Sequence[TrainingCase], max_tokens: int, **sampling: Any
) -> list[str]:
    """A reply to each case in each role, which is greedy unless `sampling` has settings."""
    prompts = [case.prompts[role] for case in cases for role in ROLES]
    replies: list[str] = []
    was_training = model.training
    model.eval()
    for start in range(0, len(prompts), _PROMPTS_AT_ONCE):
        texts = tokenizer.apply_chat_template(
            prompts[start : start + _PROMPTS_AT_ONCE], add_generation_prompt=True, tokenize=False
        )
        inputs = tokenizer(
            texts, padding=True, padding_side="left", add_special_tokens=False, return_tensors="pt"
        ).to(model.device)
        outputs = model.generate(
            input_ids=inputs["input_ids"],
            attention_mask=inputs["attention_mask"],
            max_new_tokens=max_tokens,
            do_sample=bool(sampling),
            **sampling,
            use_cache=True,
            pad_token_id=tokenizer.pad_token_id,
        )
        new_tokens = outputs[:, inputs["input_ids"].shape[1] :]
        replies += tokenizer.batch_decode(new_tokens, skip_special_tokens=True)
    model.train(was_training)
    return replies


def scores(weights: Rewards, cases: Sequence[TrainingCase], replies: Sequence[str]) -> Report:
    """The mean rewards of `completions`, how often the roles disagree, and the labels given."""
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
        self, trainer: Any, run: TrainingFolder, stage: Stage, cases: Sequence[TrainingCase]
    ) -> None:
        self.trainer, self.recipe, self.stage, self.cases = trainer, run.recipe, stage, cases
        self.folder = run.folder(stage)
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
        replies = completions(
            trainer.model, trainer.processing_class, self.cases, grpo.max_completion_tokens
        )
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
