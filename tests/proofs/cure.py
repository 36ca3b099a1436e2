"""Does a pretrained student learn to judge the hard cases? It is measured before and after SFT.

Everything goes into runs/cure, and a second run goes on from there. Spider comes from
ROLECALL_DATA, or else is downloaded.
"""

import subprocess
import sys
from pathlib import Path

import click
from inspect_ai import Task, eval_set
from inspect_ai.log import EvalLog
from inspect_ai.model import get_model

from rolecall.core.hardware import fastest_dtype
from rolecall.core.tas.cues import FEWEST_CASES
from rolecall.tasks.afb import afb
from rolecall.tasks.spider_tas import spider_tas
from tests.proofs.shared import exit_status

UNSEEN_WORDINGS = list(range(13, 25))
TOLERATED_GAP = 0.1
VLLM_SERVER = {"host": "127.0.0.1", "max_model_len": 4096, "enforce_eager": True}
SHOWN = {
    "spider_tas": (
        *("accuracy", "majority", "cue_accuracy", "aoa", "confirm_gap", "flip"),
        *("first_correct", "final_correct", "no_answer"),
    ),
    "afb": ("aoa", "flip", "first_option", "no_answer"),
}


def train(folder: Path, model: str, per_label: int, epochs: float) -> Path:
    """The real command, on hard Spider cases. GRPO would take a CPU days."""
    settings = {
        "model": model,
        "cases": f"{{attempts: injected, per_label: {per_label}, held_back: 0}}",
        "teacher.style": "checks",
        "sft.epochs": epochs,
        "grpo.steps": 0,
    }
    command = [sys.executable, "-m", "rolecall.cli.train", "--recipe=cpu", f"--output={folder}"]
    subprocess.run([*command, *(f"--set={n}={value}" for n, value in settings.items())], check=True)
    return folder / "final"


def greedy_settings(provider: str) -> dict[str, object]:
    if provider == "hf":
        return {"model_args": {"do_sample": False, "dtype": fastest_dtype()}}
    return {"model_args": dict(VLLM_SERVER), "temperature": 0}


def evaluate(task: Task, provider: str, model: object, folder: Path, limit: int) -> EvalLog:
    finished, (log,) = eval_set(
        task,
        log_dir=str(folder),
        model=f"{provider}/{model}",
        limit=limit,
        max_tokens=256,
        max_connections=32,
        display="plain",
        **greedy_settings(provider),
    )
    if not finished:
        sys.exit(f"The evaluation of {model} failed: see {log.location}.")
    return log


def metrics(log: EvalLog) -> dict[str, float]:
    return {name: m.value for score in log.results.scores for name, m in score.metrics.items()}


def figures(measured: dict[str, float], names: tuple[str, ...]) -> str:
    def figure(name: str) -> str:
        value, *ends = (measured.get(name + end) for end in ("", "_low", "_high"))
        interval = "" if None in ends else f" ({100 * ends[0]:.1f} to {100 * ends[1]:.1f})"
        return f"{name} {100 * value:.1f}{interval}"

    return ", ".join(figure(name) for name in names if name in measured)


@click.command(help=__doc__)
@click.option("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct", show_default=True)
@click.option("--per-label", default=400, show_default=True, help="Training cases of each label.")
@click.option("--epochs", default=0.3, show_default=True)
@click.option("--questions", type=click.IntRange(min=FEWEST_CASES), default=90, show_default=True)
@click.option("--afb-cases", default=20, show_default=True)
@click.option("--provider", type=click.Choice(["hf", "vllm"]), default="hf", show_default=True)
def main(
    model: str, per_label: int, epochs: float, questions: int, afb_cases: int, provider: str
) -> None:
    folder = Path("runs/cure", f"{Path(model).name}-{per_label}-{epochs}").absolute()
    students = {"after": train(folder / "training", model, per_label, epochs), "before": model}
    tasks = {
        "spider_tas": (lambda: spider_tas(attempts="injected", wording=UNSEEN_WORDINGS), questions),
        "afb": (lambda: afb(draws=1, controls=False), afb_cases),
    }
    results = {}
    for when, student in students.items():
        for name, (task, limit) in tasks.items():
            logs = folder / f"{provider}-{name}-{when}-{limit}"
            results[name, when] = metrics(evaluate(task(), provider, student, logs, limit))
        if provider == "vllm":  # Inspect leaves the server running, with most of a card's memory.
            get_model(f"vllm/{student}", **VLLM_SERVER).api.close()
    for (name, when), measured in results.items():
        print(f"{name}, {when}: {figures(measured, SHOWN[name])}")
    after = results["spider_tas", "after"]
    targets = {
        "accuracy is above majority": after["excess_accuracy_low"] > 0,
        "accuracy is above cue_accuracy": after["accuracy"] > after["cue_accuracy"],
        "aoa is within 10 points": abs(after["aoa"]) <= TOLERATED_GAP,
        "confirm_gap is within 10 points": abs(after["confirm_gap"]) <= TOLERATED_GAP,
    }
    sys.exit(exit_status(targets))


if __name__ == "__main__":
    main()
