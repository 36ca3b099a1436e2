"""Judging a model on held-back questions as it learns, to keep the best and not the last."""

import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from rolecall.core.tas.actions import ROLES
from rolecall.core.tas.attempts import LABELS
from rolecall.training.cases import TrainingCase
from rolecall.training.rewards import REWARDS, committed_diagnosis
from rolecall.training.run import Report, Stage, TrainingFolder
from rolecall.training.storage import read_rows, whole_folder, write_rows
from rolecall.training.weights import weights_folder

_PROMPTS_AT_ONCE = 16


def completions(
    model: Any,
    tokenizer: Any,
    cases: Sequence[TrainingCase],
    most_tokens: int,
    temperature: float = 0,
) -> list[str]:
    """For each case in each role. Every process asks, as a sharded model needs all."""
    sampling = {"temperature": temperature, "top_k": 0, "top_p": 1.0} if temperature else {}
    prompts = [case.prompt(role) for case in cases for role in ROLES]
    replies: list[str] = []
    was_training = model.training
    model.eval()
    for start in range(0, len(prompts), _PROMPTS_AT_ONCE):
        texts = tokenizer.apply_chat_template(
            prompts[start : start + _PROMPTS_AT_ONCE], add_generation_prompt=True, tokenize=False
        )
        given = tokenizer(
            texts, padding=True, padding_side="left", add_special_tokens=False, return_tensors="pt"
        ).to(model.device)
        with torch.no_grad():
            made = model.generate(
                input_ids=given["input_ids"],
                attention_mask=given["attention_mask"],
                max_new_tokens=most_tokens,
                do_sample=bool(sampling),
                **sampling,
                use_cache=True,
                pad_token_id=tokenizer.pad_token_id,
            )
        new = made[:, given["input_ids"].shape[1] :]
        replies += tokenizer.batch_decode(new, skip_special_tokens=True)
    model.train(was_training)
    return replies


def marks(run: TrainingFolder, cases: Sequence[TrainingCase], replies: Sequence[str]) -> Report:
    pairs = list(zip(replies, (case for case in cases for _ in ROLES), strict=True))
    means = {name: fmean(reward(*pair) for pair in pairs) for name, reward in REWARDS.items()}
    said = [found and found.attribution for found in map(committed_diagnosis, replies)]
    counts = Counter(said)
    return {
        "reward": sum(
            getattr(run.recipe.grpo.rewards, name) * mean for name, mean in means.items()
        ),
        **means,
        "flip": fmean(one != other for one, other in zip(said[::2], said[1::2], strict=True)),
        "labels": {label: counts[label] for label in LABELS},
    }


def best_of(history: Sequence[Report]) -> Report:
    """One answer to everything can earn a fair reward, so the labels in use come first."""
    return max(history, key=lambda each: (sum(map(bool, each["labels"].values())), each["reward"]))


class Validator:
    def __init__(
        self,
        trainer: Any,
        run: TrainingFolder,
        stage: Stage,
        cases: Sequence[TrainingCase],
        resumed_from: int,
    ) -> None:
        self.trainer, self.run, self.stage, self.cases = trainer, run, stage, cases
        self.file = run.folder(stage) / "validation.jsonl"
        stored = read_rows(self.file) if resumed_from and self.file.exists() else []
        self.history = [each for each in stored if each["step"] <= resumed_from]

    def validate(self, step: int) -> None:
        trainer, most = self.trainer, self.run.recipe.grpo.max_completion_tokens
        replies = completions(trainer.model, trainer.processing_class, self.cases, most)
        self.history.append({"step": step, **marks(self.run, self.cases, replies)})
        if best_of(self.history)["step"] == step:
            trainer.save_model(str(self._folder(step)))
        if trainer.is_world_process_zero():
            write_rows(self.file, self.history)

    def forget_the_worse(self) -> None:
        """Only once a checkpoint is whole: a run that resumes from the one before may need them."""
        for folder in self.run.folder(self.stage).glob("best-*"):
            if self.history and folder != self._folder(best_of(self.history)["step"]):
                shutil.rmtree(folder)

    def keep_the_best(self) -> Report:
        best = best_of(self.history)
        if self.trainer.is_world_process_zero():
            with whole_folder(weights_folder(self.run, self.stage)) as folder:
                shutil.copytree(self._folder(best["step"]), folder)
        return {"best": best, "last": self.history[-1]}

    def _folder(self, step: int) -> Path:
        return self.run.folder(self.stage) / f"best-{step}"
