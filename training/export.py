"""Stage 5: one plain model that transformers and vLLM both load."""

import json

import torch

from rolecall.core.hardware import fastest_dtype
from rolecall.training.card import model_card, versions
from rolecall.training.run import Stage, TrainingFolder
from rolecall.training.storage import whole_folder
from rolecall.training.weights import load_merged, load_tokenizer


def export(run: TrainingFolder) -> None:
    stages: tuple[Stage, ...] = ("sft", "grpo") if run.recipe.grpo.steps else ("sft",)
    dtype = fastest_dtype()
    model = load_merged(run, stages).to(getattr(torch, dtype))
    model.config.use_cache = True  # Training switches it off.
    with whole_folder(run.folder("export")) as folder:
        model.save_pretrained(folder)
        load_tokenizer(run.recipe).save_pretrained(folder)
        (folder / "README.md").write_text(model_card(run), encoding="utf-8")
        report = {"teacher": run.recipe.teacher.model, "dtype": dtype, "versions": versions()}
        (folder / "report.json").write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
