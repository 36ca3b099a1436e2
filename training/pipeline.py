"""The five stages in order. A stage that is done is never run again."""

import os
import time
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

import click

from rolecall.core.errors import InputError
from rolecall.training.card import summary
from rolecall.training.cases import (
    Problems,
    TrainingCase,
    _held_back,
    load_cases,
    make_cases,
    training_problems,
)
from rolecall.training.machine import (
    hide_unused_gpus,
    is_leader,
    require_gpus,
    require_train_extra,
    require_vllm,
)
from rolecall.training.run import STAGES, Report, Stage, TrainingFolder
from rolecall.training.trajectories import make_trajectories

# Every process takes part in these. The leader does the others alone.
SHARED_STAGES: tuple[Stage, ...] = ("sft", "grpo")


class Pipeline:
    def __init__(
        self,
        run: TrainingFolder,
        stages: Collection[Stage] = STAGES,
        *,
        data_dir: Path | None = None,
        reuse: TrainingFolder | None = None,
        processes: int = 1,
        max_connections: int | None = None,
    ) -> None:
        self.run, self.stages = run, [stage for stage in STAGES if stage in stages]
        self.data_dir, self.reuse = data_dir, reuse
        self.processes, self.max_connections = processes, max_connections
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

    def pending(self) -> list[Stage]:
        return [stage for stage in self.stages if not self.run.done(stage)]

    def check(self) -> None:
        """Find what would stop a later stage, before a folder is made or a teacher is paid."""
        self.run.check()
        pending = set(self.pending())
        if pending - {"cases", "trajectories"}:
            require_train_extra()
            hide_unused_gpus(self.run.recipe, self.processes)
        if pending.intersection(SHARED_STAGES):
            self.run.recipe.check_processes(self.processes)
            require_gpus(self.run.recipe, self.processes)
        if "grpo" in pending:
            require_vllm(self.run.recipe)
        if "cases" in pending and not self.reuse:
            _ = self._problems
        if "sft" in pending:
            from rolecall.training.weights import load_tokenizer

            load_tokenizer(self.run.recipe)

    def train(self) -> None:
        if is_leader():
            self._lead()
        else:
            self._follow()

    def _lead(self) -> None:
        with self.run.claimed():
            if self.reuse:
                copied = self.run.reuse(self.reuse)
                click.echo(f"Taken from {self.reuse.path}: {', '.join(copied) or 'nothing'}.")
            self._check_order()
            for stage in self.stages:
                was_done = self.run.done(stage)
                if stage in SHARED_STAGES:
                    self.run.folder(stage).mkdir(exist_ok=True)  # The sign for the others to join.
                if not was_done and (report := self._perform(stage)) is not None:
                    self.run.finish(stage, report)
                click.echo(f"{stage}{' (done before)' * was_done}: {summary(self.run, stage)}")

    def _follow(self) -> None:
        """Waits on files, since a barrier would time out while the teacher is asked."""
        for stage in self.stages:
            if stage in SHARED_STAGES:
                while not self.run.folder(stage).exists():
                    time.sleep(0.5)
                if not self.run.done(stage):
                    self._perform(stage)

    def _check_order(self) -> None:
        for stage in self.pending():
            for earlier in STAGES[: STAGES.index(stage)]:
                if earlier not in self.stages and not self.run.done(earlier):
                    raise InputError(
                        f"The stage {stage} needs {earlier}, which is not done in {self.run.path}. "
                        f"Add --stage {earlier}, or leave --stage out to run them all."
                    )

    def _perform(self, stage: Stage) -> Report | None:
        """The stage's report. Export has none to give, as it writes its folder in one step."""
        if stage == "cases":
            return make_cases(self.run, self._problems)
        if stage == "trajectories":
            return make_trajectories(self.run, self._cases, self.max_connections)
        if stage == "sft":
            from rolecall.training.sft import train_sft

            return train_sft(self.run, self.processes, self._held_back)
        if stage == "grpo":
            if not self.run.recipe.grpo.steps:
                return {"steps": 0}
            from rolecall.training.grpo import train_grpo

            return train_grpo(self.run, self._cases, self.processes, self._held_back)
        from rolecall.training.export import export

        export(self.run)
        return None

    @cached_property
    def _problems(self) -> Problems:
        return training_problems(self.run.recipe.cases.datasets, self.data_dir)

    @cached_property
    def _cases(self) -> list[TrainingCase]:
        return load_cases(self.run, self._problems)

    @cached_property
    def _held_back(self) -> list[TrainingCase]:
        return _held_back(self.run, self._problems) if self.run.recipe.cases.held_back else []
