"""Two steps of every later stage, on offline trajectories, before a teacher is paid."""

import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import click
import yaml

from rolecall.training.cases import TrainingCase
from rolecall.training.folder import TrainingFolder, read_rows, write_json, write_rows
from rolecall.training.recipe import Recipe
from rolecall.training.trajectories import make_trajectories
from rolecall.training.weights import count_tokens, load_tokenizer

STEPS = 2
"""Adam's state takes its memory only after the first."""


def rehearse(
    run: TrainingFolder, cases: Sequence[TrainingCase], data_dir: Path | None, processes: int
) -> None:
    """Run the real command in a process of its own, which gives all of its memory back."""
    if (passed := run.path / "rehearsal.json").exists():
        return
    click.echo(f"Rehearsing {STEPS} steps of each stage before {run.recipe.teacher.model} is paid.")
    began, trial = time.monotonic(), TrainingFolder(run.path / "rehearsal", _shortened(run.recipe))
    shutil.rmtree(trial.path, ignore_errors=True)
    try:
        with trial.claimed():
            shutil.copytree(run.folder("cases"), trial.folder("cases"))
            _write_hardest_data(trial, cases)
        recipe = trial.path / "recipe.yaml"
        recipe.write_text(yaml.safe_dump(trial.recipe.model_dump(mode="json")), encoding="utf-8")
        options = {"recipe": recipe, "output": trial.path, "data-dir": data_dir}
        given = [f"--{name}={value}" for name, value in options.items() if value]
        command = [sys.executable, "-m", "rolecall.cli.train", *given, f"--processes={processes}"]
        status = subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode
    finally:
        shutil.rmtree(trial.path, ignore_errors=True)
    if status:
        raise click.ClickException(
            f"The rehearsal failed with status {status}, so the teacher has not been called. Its "
            "message is above. If memory ran out, add --set sft.micro_batch_size=1 --set "
            "grpo.micro_batch_size=1, or start a new --output with lower token limits."
        )
    write_json(passed, {"seconds": round(time.monotonic() - began), "processes": processes})


def _shortened(recipe: Recipe) -> Recipe:
    settings = recipe.model_dump(exclude={"teacher"})  # The default is the offline one.
    settings["sft"]["epochs"] = 1
    settings["grpo"]["steps"] = min(recipe.grpo.steps, STEPS)
    settings["grpo"]["min_completion_tokens"] = recipe.grpo.max_completion_tokens
    return Recipe.model_validate(settings)


def _write_hardest_data(trial: TrainingFolder, cases: Sequence[TrainingCase]) -> None:
    """Keep the longest prompts, and repeat each trajectory up to the length of a long reply."""
    sft, grpo, tokenizer = trial.recipe.sft, trial.recipe.grpo, load_tokenizer(trial.recipe)
    lengths = {c.id: max(count_tokens(tokenizer, p) for p in c.prompts.values()) for c in cases}
    limit = min(grpo.max_prompt_tokens, sft.max_tokens - grpo.max_completion_tokens)
    # The longest within the limit come first, and then the shortest beyond it.
    order = sorted(lengths, key=lambda id_: (lengths[id_] > limit, abs(lengths[id_] - limit)))
    chosen = order[: max(sft.batch_size, grpo.batch_size // grpo.group_size)]  # In both roles.
    file = trial.folder("cases") / "cases.jsonl"
    write_rows(file, [row for row in read_rows(file) if row["id"] in chosen])
    report = make_trajectories(trial, [case for case in cases if case.id in chosen], None)
    trial.finish("trajectories", report)
    examples = read_rows(file := trial.folder("trajectories") / "examples.jsonl")
    for example in examples:
        room = min(grpo.max_completion_tokens, sft.max_tokens - lengths[example["id"]])
        (reply,) = example["completion"]
        repeats = room // count_tokens(tokenizer, [{"role": "user", "content": reply["content"]}])
        reply["content"] = "\n".join([reply["content"]] * max(1, repeats))
    write_rows(file, examples)
