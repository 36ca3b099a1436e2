"""The table of models from `rolecall train`, beside the models that they started from."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from rolecall.core.afb import CaseRecord
from rolecall.core.tas.records import Inquiry
from rolecall.studies.display import Column, Figures, Published, Table
from rolecall.studies.section import Run

Record = TypeVar("Record", CaseRecord, Inquiry)

_DATASETS = {"finqa": "FinQA", "spider": "Spider"}


def trained_models_table(
    title: str,
    runs: Sequence[Run[Record]],
    columns: Sequence[Column],
    figures: Callable[[Run[Record]], Figures],
    published: Sequence[Published] = (),
) -> Table:
    """A row for each run of a trained model or of its base model. Without any, it is empty."""
    trainings = [run.records[0].training for run in runs]
    bases = {training.base for training in trainings if training}
    rows: dict[tuple[str, ...], Figures] = {}
    for run, training in zip(runs, trainings, strict=True):
        if training:
            datasets = " and ".join(_DATASETS.get(name, name) for name in training.datasets)
            rows[run.model_name, training.ablation, datasets, run.method] = figures(run)
        elif any(run.model.endswith(f"/{base}") for base in bases):
            rows[run.model_name, "none", "–", run.method] = figures(run)
    caption = "Each model's training is read from its recipe."
    if any(training and training.teacher == "offline" for training in trainings):
        caption += " A model with the offline teacher learnt from templates, unlike the paper's."
    labels = ("Model", "Training", "Trained on", "Method")
    return Table(title, labels, columns, rows, caption, published)
