"""Stage 1: attempts with equally many of each label, from the training splits alone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from tqdm import tqdm

from rolecall.core.errors import InputError
from rolecall.core.tas.attempts import LABELS, ROLES, Attempt, Role, attempt
from rolecall.core.tas.problem import Benchmark, Problem
from rolecall.core.tas.retrieval import DEFAULT_TOP_K, retrieve
from rolecall.core.tas.variants import Variant, variant
from rolecall.datasets.tas import INJECTORS
from rolecall.solvers.prompts.tas import diagnosis_question, shown_attempt
from rolecall.training.folder import Report, TrainingFolder, read_rows, write_rows

Conversation = list[dict[str, str]]
Problems = dict[Benchmark, Sequence[Problem]]


@dataclass(frozen=True)
class TrainingCase:
    attempt: Attempt
    top_k: int
    prompts: Mapping[Role, Conversation]
    """What the tasks send under `method=tas`. A run keeps the prompts that it began with."""

    @property
    def id(self) -> str:
        return f"{self.attempt.problem.benchmark}/{self.attempt.problem.id}"


def worded_case(first: Attempt, top_k: int, wordings: Sequence[int], place: int) -> TrainingCase:
    """The case at this place of a dataset. With several wordings, the labels' order varies too."""
    wording = variant(wordings, place, 0) if len(wordings) > 1 else Variant(wordings[0], LABELS[0])
    prompts: dict[Role, Conversation] = {}
    for role in ROLES:
        messages = diagnosis_question(first, role, "tas", None, *wording).messages()
        prompts[role] = [{"role": message.role, "content": message.text} for message in messages]
    return TrainingCase(first, top_k, prompts)


def make_cases(run: TrainingFolder, problems: Problems) -> Report:
    settings = run.recipe.cases
    to_hold = settings.held_back * len(LABELS)
    limit = settings.per_label and settings.per_label * len(LABELS) + to_hold
    wordings = range(1, settings.wordings + 1)
    taught: list[TrainingCase] = []
    held_back: list[TrainingCase] = []
    datasets = {}
    for name, questions in problems.items():
        top_k = settings.top_k or DEFAULT_TOP_K[name]
        attempts = islice(INJECTORS[settings.attempts](questions, top_k, run.recipe.seed), limit)
        progress = tqdm(attempts, desc=f"Cases, {name}", total=limit, unit="case")
        cases = [worded_case(first, top_k, wordings, n) for n, first in enumerate(progress)]
        if not cases:
            raise InputError(
                f"The {len(questions)} {name} training questions give no case of each label "
                f"at cases.top_k={top_k}. Retrieval has to miss on some, and suffice on others."
            )
        if (kept := len(cases) - to_hold) <= 0:
            raise InputError(
                f"cases.held_back leaves none of the {len(cases)} {name} cases to train on."
            )
        taught += cases[:kept]
        held_back += cases[kept:]
        labels = Counter(case.attempt.label for case in cases[:kept])
        datasets[name] = {"questions": len(questions), "top_k": top_k, "labels": dict(labels)}
    write_rows(run.folder("cases") / "cases.jsonl", map(_row, taught))
    write_rows(run.folder("cases") / "held_back.jsonl", map(_row, held_back))
    return {"cases": len(taught), "held_back": len(held_back), "datasets": datasets}


def load_cases(
    run: TrainingFolder, problems: Problems, part: Literal["cases", "held_back"] = "cases"
) -> list[TrainingCase]:
    """The stored cases, joined to the data again so that actions can be carried out."""
    file = run.folder("cases") / f"{part}.jsonl"
    by_id = {f"{name}/{p.id}": p for name, split in problems.items() for p in split}
    cases = []
    for row in read_rows(file):
        problem = by_id.get(row["id"])
        first = problem and attempt(problem, retrieve(problem, row["top_k"]), row["answer"])
        if not first or not _is_unchanged(first, row):
            raise InputError(
                f"The case {row['id']} is no longer what {file} holds: the data or the prompts "
                "have changed. Use the --data-dir that started this run, or choose a new --output."
            )
        cases.append(TrainingCase(first, row["top_k"], row["prompts"]))
    return cases


def _is_unchanged(first: Attempt, row: Mapping[str, Any]) -> bool:
    """Compare the label, evidence, question, answer and result, and not the words around them."""
    shown = shown_attempt(first).partition("\n\nEvidence:")[2]
    return first.label == row["label"] and shown in row["prompts"]["actor"][-1]["content"]


def _row(case: TrainingCase) -> dict[str, object]:
    verdict = {"label": case.attempt.label, "answer": case.attempt.answer}
    return {"id": case.id, **verdict, "top_k": case.top_k, "prompts": case.prompts}
