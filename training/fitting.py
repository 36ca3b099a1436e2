"""What SFT and GRPO share: resuming from a whole checkpoint, progress, and the saved history."""

import json
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import wait_for_everyone
from tqdm import tqdm
from transformers import PrinterCallback, TrainerCallback

from rolecall.core.errors import InputError
from rolecall.training.cases import TrainingCase
from rolecall.training.cpu_speed import speed_up
from rolecall.training.curves import draw_curves
from rolecall.training.run import Report, Stage, TrainingFolder
from rolecall.training.storage import write_rows, write_whole
from rolecall.training.validation import Validator
from rolecall.training.weights import weights_folder

# Written into a checkpoint last. It holds the time spent so far, and the number of processes.
_WHOLE = "whole.json"


def fit(
    trainer: Any, run: TrainingFolder, stage: Stage, held_back: Sequence[TrainingCase] = ()
) -> Report:
    """Train to the end from wherever the stage stood, and save its weights.

    With cases to judge them on, those are the best checkpoint's, and else the last's.
    """
    checkpoint = _last_whole_checkpoint(run.folder(stage))
    before = json.loads((checkpoint / _WHOLE).read_text()) if checkpoint else {}
    processes = trainer.args.world_size
    if before.get("processes", processes) != processes:
        raise InputError(
            f"{stage} was started with {before['processes']} processes, and can't go on with "
            f"{processes}. Use as many again, or delete {run.folder(stage)} to restart the stage."
        )
    on_cpu = trainer.args.use_cpu
    if on_cpu:
        speed_up(trainer)
    resumed_from = _step(checkpoint) if checkpoint else 0
    validator = Validator(trainer, run, stage, held_back, resumed_from) if held_back else None
    watcher = _Watcher(run, stage, before.get("seconds", 0), validator)
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(watcher)
    trainer.train(resume_from_checkpoint=checkpoint and str(checkpoint))
    chosen = validator.keep_the_best() if validator else {}
    if not validator:
        trainer.save_model(str(weights_folder(run, stage)))
    wait_for_everyone()
    device = f"{torch.get_num_threads()}-thread CPU" if on_cpu else torch.cuda.get_device_name()
    return {
        "steps": trainer.state.global_step,
        "resumed_from_step": resumed_from or None,
        "seconds": round(watcher.seconds()),
        "processes": processes,
        "device": device,
        **chosen,
    }


def _last_whole_checkpoint(folder: Path) -> Path | None:
    whole = (marker.parent for marker in folder.glob(f"checkpoint-*/{_WHOLE}"))
    return max(whole, key=_step, default=None)


def _step(checkpoint: Path) -> int:
    return int(checkpoint.name.removeprefix("checkpoint-"))


class _Watcher(TrainerCallback):  # type: ignore[misc]
    def __init__(
        self, run: TrainingFolder, stage: Stage, seconds_before: float, validator: Validator | None
    ) -> None:
        self.run, self.stage, self.validator = run, stage, validator
        self.every = (run.recipe.sft if stage == "sft" else run.recipe.grpo).validate_steps
        self.began = time.monotonic() - seconds_before

    def seconds(self) -> float:
        return time.monotonic() - self.began

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar = tqdm(
            desc=self.stage.upper(),
            total=state.max_steps,
            initial=state.global_step,
            unit="step",
            disable=not state.is_world_process_zero,
            file=sys.stderr,
        )
        if self.validator and self.stage == "grpo" and not state.global_step:
            self.validator.validate(0)  # GRPO has to beat the model that it starts from.

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        control.should_save |= self._is_due(state)

    def _is_due(self, state: Any) -> bool:
        step = state.global_step
        return bool(self.validator) and (step % self.every == 0 or step >= state.max_steps)

    def on_log(self, args: Any, state: Any, control: Any, logs: Any, **_: Any) -> None:
        shown = "reward" if self.stage == "grpo" else "loss"
        if shown in logs:
            self.bar.set_postfix({shown: f"{logs[shown]:.3f}"}, refresh=False)
            self.bar.update(state.global_step - self.bar.n)

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self.validator and self._is_due(state):
            self.validator.validate(state.global_step)
        wait_for_everyone()  # Each process saves its own random state.
        if state.is_world_process_zero:
            folder = self.run.folder(self.stage)
            steps = [entry for entry in state.log_history if "loss" in entry]
            write_rows(folder / "history.jsonl", steps)
            draw_curves(self.stage, steps, folder / "curves.png")
            marker = {"seconds": self.seconds(), "processes": args.world_size}
            write_whole(folder / f"checkpoint-{state.global_step}" / _WHOLE, json.dumps(marker))
            if self.validator:
                self.validator.forget_the_worse()

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.close()
