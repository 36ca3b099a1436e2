"""Running a trainer: resuming from a whole checkpoint, progress, and the saved history."""

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate.utils import wait_for_everyone
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from tqdm import tqdm
from transformers import PrinterCallback, TrainerCallback

from rolecall.core.errors import InputError
from rolecall.training.cases import TrainingCase
from rolecall.training.cpu_speed import speed_up
from rolecall.training.folder import Report, Stage, TrainingFolder, write_json, write_rows
from rolecall.training.validation import Validator

# Written into a checkpoint last. It holds the time spent so far, and the number of processes.
_WHOLE = "whole.json"
_CURVES = {
    "sft": {"loss": "Loss on the completion"},
    "grpo": {
        "reward": "Weighted reward",
        "rewards/format/mean": "TAS format",
        "rewards/attribution/mean": "Right attribution",
        "rewards/answer/mean": "Right final answer",
    },
}


def fit(
    trainer: Any, run: TrainingFolder, stage: Stage, held_back: Sequence[TrainingCase]
) -> Report:
    """Train to the end from wherever the stage stood, and save its weights.

    With held-back cases those are the best checkpoint's weights, and without them the last's.
    """
    folder, processes, on_cpu = run.folder(stage), trainer.args.world_size, trainer.args.use_cpu
    markers = folder.glob(f"checkpoint-*/{_WHOLE}")
    step = max((int(path.parent.name.removeprefix("checkpoint-")) for path in markers), default=0)
    checkpoint = folder / f"checkpoint-{step}"
    before = json.loads((checkpoint / _WHOLE).read_bytes()) if step else {}
    if before.get("processes", processes) != processes:
        raise InputError(
            f"{stage} was started with {before['processes']} processes, and can't go on with "
            f"{processes}. Use as many again, or delete {folder} to restart the stage."
        )
    if on_cpu:
        speed_up(trainer)
    # cuDNN plans attention afresh for each length, which made generation three times slower.
    torch.backends.cuda.enable_cudnn_sdp(False)
    if held_back:  # It comes before `Progress`, so that a whole checkpoint has been validated.
        trainer.add_callback(validator := Validator(trainer, run.recipe, stage, held_back))
    trainer.add_callback(progress := Progress(folder, stage, before.get("seconds", 0)))
    trainer.remove_callback(PrinterCallback)
    trainer.train(resume_from_checkpoint=str(checkpoint) if step else None)
    device = f"{torch.get_num_threads()}-thread CPU" if on_cpu else torch.cuda.get_device_name()
    report: Report = {
        "steps": trainer.state.global_step,
        "resumed_from_step": step or None,
        "seconds": round(time.monotonic() - progress.began),
        "processes": processes,
        "device": device,
    }
    if stage == "grpo":  # A group whose completions all earn the same teaches nothing.
        uniform = (entry.get("frac_reward_zero_std", 1) for entry in trainer.state.log_history)
        report["steps_with_varied_rewards"] = sum(share < 1 for share in uniform)
    if held_back:
        report |= validator.keep_the_best()
    else:
        trainer.save_model(str(folder / "weights"))
    wait_for_everyone()
    return report


class Progress(TrainerCallback):  # type: ignore[misc]
    """Shows a progress bar. At each checkpoint it saves the history, and marks it as whole."""

    def __init__(self, folder: Path, stage: Stage, seconds_before: float) -> None:
        self.folder, self.stage = folder, stage
        self.began = time.monotonic() - seconds_before

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar = tqdm(
            desc=self.stage.upper(),
            total=state.max_steps,
            initial=state.global_step,
            unit="step",
            disable=not state.is_world_process_zero,
        )

    def on_log(self, args: Any, state: Any, control: Any, logs: Any, **_: Any) -> None:
        if (shown := next(iter(_CURVES[self.stage]))) in logs:
            self.bar.set_postfix({shown: f"{logs[shown]:.3f}"}, refresh=False)
            self.bar.update(state.global_step - self.bar.n)

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        wait_for_everyone()  # Each process saves its own random state.
        if state.is_world_process_zero:
            history = [entry for entry in state.log_history if "loss" in entry]
            write_rows(self.folder / "history.jsonl", history)
            _curves(self.stage, history).savefig(self.folder / "curves.png", dpi=120)
            marker = {"seconds": time.monotonic() - self.began, "processes": args.world_size}
            write_json(self.folder / f"checkpoint-{state.global_step}" / _WHOLE, marker)

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.close()


def _curves(stage: Stage, history: Sequence[Report]) -> Figure:
    """The picture of a stage's history: the loss for SFT, and each reward for GRPO."""
    panels = _CURVES[stage]
    figure = Figure(figsize=(2 + 3 * len(panels), 3.2), layout="constrained")
    steps = [entry["step"] for entry in history]
    window = max(1, len(steps) // 5)
    for place, (key, title) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(
            1, len(panels), place, title=title, xlabel=f"{stage.upper()} step"
        )
        values = [entry[key] for entry in history]
        axes.plot(steps, values, ".", color="0.65", label="each step")
        if window > 1:
            smooth = np.convolve(values, np.ones(window) / window, mode="valid")
            axes.plot(steps[window - 1 :], smooth, label=f"mean of the last {window}")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
        if key.startswith("rewards/"):
            axes.set_ylim(-0.05, 1.05)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure
