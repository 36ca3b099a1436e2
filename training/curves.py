"""The picture of a stage's history: the loss for SFT, and each reward for GRPO."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rolecall.training.run import Stage

_PANELS = {
    "sft": {"loss": "Loss on the completion"},
    "grpo": {
        "reward": "Weighted reward",
        "rewards/format/mean": "TAS format",
        "rewards/attribution/mean": "Right attribution",
        "rewards/answer/mean": "Right final answer",
    },
}


def draw_curves(stage: Stage, history: Sequence[Mapping[str, float]], path: Path) -> None:
    panels = _PANELS[stage]
    figure = Figure(figsize=(2 + 3 * len(panels), 3.2), layout="constrained")
    steps = [entry["step"] for entry in history]
    window = max(1, len(steps) // 5)
    for place, (key, title) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(1, len(panels), place)
        values = [entry[key] for entry in history]
        axes.plot(steps, values, ".", color="0.65", label="each step")
        if window > 1:
            smooth = np.convolve(values, np.ones(window) / window, mode="valid")
            axes.plot(steps[window - 1 :], smooth, label=f"mean of the last {window}")
        axes.set(title=title, xlabel=f"{stage.upper()} step")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
        if key.startswith("rewards/"):
            axes.set_ylim(-0.05, 1.05)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    figure.savefig(path, dpi=120)
