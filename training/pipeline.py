"""The five stages in order, after checking that this machine can run them.

A stage that is done is never run again.
"""

import os
import time
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

import click

from rolecall.core.errors import InputError
from rolecall.datasets.tas import load_split
from rolecall.training.card import summary
from rolecall.training.cases import Problems, TrainingCase, load_cases, make_cases
from rolecall.training.folder import DATA_STAGES, STAGES, Report, Stage, TrainingFolder
from rolecall.training.recipe import OFFLINE, Recipe
from rolecall.training.trajectories import make_trajectories, teacher_model

# Every process takes part in these. The leader does the others alone.
SHARED_STAGES: set[Stage] = {"sft", "grpo"}

_TRAIN_EXTRA = ("torch", "transformers", "accelerate", "peft", "trl")


def launched_processes() -> int:
    """How many processes a launcher such as accelerate started, or 0 if none did."""
    return int(os.environ.get("WORLD_SIZE", 1)) if "RANK" in os.environ else 0


def is_leader() -> bool:
    return int(os.environ.get("RANK", 0)) == 0


@dataclass
class Pipeline:
    run: TrainingFolder
    stages: Collection[Stage]
    data_dir: Path | None
    reuse: TrainingFolder | None
    processes: int
    max_connections: int | None

    def pending(self) -> set[Stage]:
        return {stage for stage in self.stages if not self.run.done(stage)}

    def check(self) -> None:
        """Find what would stop a later stage, before a folder is made or a teacher is paid."""
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
        self.run.check()
        recipe, pending = self.run.recipe, self.pending()
        if pending - DATA_STAGES:
            if missing := [name for name in _TRAIN_EXTRA if find_spec(name) is None]:
                raise InputError(
                    f"Training needs {', '.join(missing)}. Install the train extra: "
                    "pip install 'rolecall[train]', or in a checkout, pip install -e '.[train]'."
                )
            hide_unused_gpus(recipe, self.processes)
        if pending & SHARED_STAGES:
            recipe.check_processes(self.processes)
            if recipe.gpus:
                _require_gpus(self.processes)
        uses_vllm = "grpo" in pending and recipe.grpo.steps and recipe.grpo.vllm_gib
        if uses_vllm and find_spec("vllm") is None:
            raise InputError(
                "This recipe generates with vLLM: pip install 'rolecall[train,vllm]'. Or go "
                "without it, far more slowly, with --set grpo.vllm_gib=0."
            )
        if "cases" in pending and not self.reuse:
            _ = self._problems
        if "sft" in pending:
            from rolecall.training.weights import load_tokenizer

            load_tokenizer(recipe)

    def lead(self, stages: Collection[Stage]) -> None:
        """Run these of the stages, as the only process or the first of several."""
        with self.run.claimed():
            if self.reuse:
                copied = self.run.reuse(self.reuse)
                click.echo(f"Taken from {self.reuse.path}: {', '.join(copied) or 'nothing'}.")
            self._check_order()
            for stage in sorted(set(stages), key=STAGES.index):
                if self.run.done(stage):
                    click.echo(f"{stage} (done before): {summary(self.run, stage)}")
                    continue
                if stage in SHARED_STAGES:
                    self.run.folder(stage).mkdir(exist_ok=True)  # The sign for the others to join.
                if report := self._perform(stage):
                    self.run.finish(stage, report)
                click.echo(f"{stage}: {summary(self.run, stage)}")

    def follow(self) -> None:
        """Join the leader's training. A barrier would time out while the teacher is asked."""
        for stage in sorted(SHARED_STAGES.intersection(self.stages), key=STAGES.index):
            while not self.run.folder(stage).exists():
                time.sleep(0.5)
            if not self.run.done(stage):
                self._perform(stage)

    def _check_order(self) -> None:
        last = max(self.pending(), key=STAGES.index, default=STAGES[0])
        for earlier in STAGES[: STAGES.index(last)]:
            if earlier not in self.stages and not self.run.done(earlier):
                raise InputError(
                    f"The stage {last} needs {earlier}, which is not done in {self.run.path}. "
                    f"Add --stage {earlier}, or leave --stage out to run them all."
                )

    def _perform(self, stage: Stage) -> Report | None:
        """The stage's report. Export has none to give, as it writes its folder in one step."""
        if stage == "cases":
            return make_cases(self.run, self._problems)
        if stage == "trajectories":
            if self.run.recipe.teacher.model != OFFLINE:
                self._rehearse()
            return make_trajectories(self.run, self._cases, self.max_connections)
        if stage == "grpo" and not self.run.recipe.grpo.steps:
            return {"steps": 0}
        from rolecall.training import fitting, trainers, weights

        if stage == "export":
            weights.export(self.run)
            return None
        if stage == "sft":
            trainer, counts = trainers.sft_trainer(self.run, self.processes)
        else:
            trainer, counts = trainers.grpo_trainer(self.run, self.processes, self._cases)
        # Without held-back cases, SFT needs no benchmark data.
        held = self.run.recipe.cases.held_back
        held_back = load_cases(self.run, self._problems, "held_back") if held else []
        return counts | fitting.fit(trainer, self.run, stage, held_back)

    def _rehearse(self) -> None:
        teacher_model(self.run.recipe)  # A missing key need not wait for the rehearsal.
        if "sft" not in self.stages or launched_processes():
            click.echo("Training is not rehearsed first: that needs --stage sft, and no launcher.")
            return
        from rolecall.training.rehearsal import rehearse

        rehearse(self.run, self._cases, self.data_dir, self.processes)

    @cached_property
    def _problems(self) -> Problems:
        names = self.run.recipe.cases.datasets
        return {name: load_split(name, "train", self.data_dir).problems for name in names}

    @cached_property
    def _cases(self) -> list[TrainingCase]:
        return load_cases(self.run, self._problems)


def hide_unused_gpus(recipe: Recipe, processes: int) -> None:
    """A lone process would spread over every card that it sees, and so multiply its batch."""
    if not recipe.gpus:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    elif processes == 1:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES", "0")
        os.environ["CUDA_VISIBLE_DEVICES"] = visible.split(",")[0]


def _require_gpus(processes: int) -> None:
    import torch

    needed = int(os.environ.get("LOCAL_WORLD_SIZE", 1)) if launched_processes() else processes
    if (available := torch.cuda.device_count()) < needed:
        instead = "--recipe single-gpu" if available else "--recipe cpu"
        raise InputError(
            f"This recipe needs {needed} CUDA {'GPUs' if needed > 1 else 'GPU'}, and torch "
            f"{torch.__version__} finds {available}. Use {instead} here, or run --stage cases "
            "--stage trajectories here and take the folder to a machine with the GPUs."
        )
