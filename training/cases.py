"""Stage 1: attempts with equally many of each label, from the training splits alone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from tqdm import tqdm

from rolecall.core.errors import InputError
from rolecall.core.tas.actions import ROLES, Role
from rolecall.core.tas.attempts import LABELS, Attempt, attempt
from rolecall.core.tas.problem import Benchmark, Problem
from rolecall.core.tas.retrieval import DEFAULT_TOP_K, retrieve
from rolecall.core.tas.variants import Variant, variant
from rolecall.core.wordings import every_wording
from rolecall.datasets.finqa import load_finqa
from rolecall.datasets.spider import load_spider
from rolecall.datasets.tas import INJECTORS
from rolecall.solvers.prompts.tas import diagnosis_question, shown_attempt
from rolecall.training.run import Report, TrainingFolder
from rolecall.training.storage import read_rows, write_rows

Conversation = list[dict[str, str]]
Problems = dict[Benchmark, Sequence[Problem]]

_FIRST = Variant(1, LABELS[0])
_LOADERS = {"finqa": load_finqa, "spider": load_spider}


@dataclass(frozen=True)
class TrainingCase:
    attempt: Attempt
    top_k: int
    _put: Variant = _FIRST
    _saved: Mapping[Role, Conversation] | None = field(default=None, compare=False)
    """A run keeps the prompts that it began with."""

    @property
    def id(self) -> str:
        return f"{self.attempt.problem.benchmark}/{self.attempt.problem.id}"

    def prompt(self, role: Role) -> Conversation:
        """What the tasks send under `method=tas`."""
        if self._saved:
            return self._saved[role]
        messages = diagnosis_question(self.attempt, role, "tas", None, *self._put).messages()
        return [{"role": message.role, "content": message.text} for message in messages]


def training_problems(benchmarks: Sequence[Benchmark], data_dir: Path | None) -> Problems:
    return {name: _LOADERS[name]("train", data_dir).problems for name in benchmarks}


def make_cases(run: TrainingFolder, problems: Problems) -> Report:
    settings = run.recipe.cases
    held = settings.held_back * len(LABELS)
    most = settings.per_label and settings.per_label * len(LABELS) + held
    wordings = every_wording(settings.wordings)
    rows, report = [], {}
    held_rows: list[dict[str, object]] = []
    for benchmark, questions in problems.items():
        top_k = settings.top_k or DEFAULT_TOP_K[benchmark]
        attempts = islice(INJECTORS[settings.attempts](questions, top_k, run.recipe.seed), most)
        shown = tqdm(attempts, desc=f"Cases, {benchmark}", total=most, unit="case")
        cases = [
            TrainingCase(
                made, top_k, variant(wordings, place, 0) if settings.wordings > 1 else _FIRST
            )
            for place, made in enumerate(shown)
        ]
        if 0 < len(cases) <= held:
            raise InputError(
                f"cases.held_back leaves none of the {len(cases)} {benchmark} cases to train on."
            )
        kept = len(cases) - held
        cases, held_rows = cases[:kept], [*held_rows, *map(_row, cases[kept:])]
        if not cases:
            raise InputError(
                f"The {len(questions)} {benchmark} training questions give no case of each label "
                f"at cases.top_k={top_k}. Retrieval has to miss on some, and suffice on others."
            )
        rows += [_row(case) for case in cases]
        labels = Counter(case.attempt.label for case in cases)
        report[benchmark] = {"questions": len(questions), "top_k": top_k, "labels": dict(labels)}
    write_rows(_file(run), rows)
    write_rows(_file(run, "held_back"), held_rows)
    return {"cases": len(rows), "held_back": len(held_rows), "datasets": report}


def load_cases(run: TrainingFolder, problems: Problems) -> list[TrainingCase]:
    """The stored cases, joined to the data again so that actions can be carried out."""
    return _joined(_file(run), problems)


def _held_back(run: TrainingFolder, problems: Problems) -> list[TrainingCase]:
    return _joined(_file(run, "held_back"), problems)


def _joined(file: Path, problems: Problems) -> list[TrainingCase]:
    known = {f"{name}/{each.id}": each for name, split in problems.items() for each in split}
    cases = []
    for row in read_rows(file):
        case = None
        if problem := known.get(row["id"]):
            evidence = retrieve(problem, row["top_k"])
            case = TrainingCase(
                attempt(problem, evidence, row["answer"]), row["top_k"], _saved=row["prompts"]
            )
        if case is None or not _is_unchanged(case.attempt, row):
            raise InputError(
                f"The case {row['id']} is no longer what {file} holds: the data or the prompts "
                "have changed. Use the --data-dir that started this run, or choose a new --output."
            )
        cases.append(case)
    return cases


def _is_unchanged(made: Attempt, row: Mapping[str, Any]) -> bool:
    """In its label, evidence, question, answer and result. The words around them may differ."""
    shown = shown_attempt(made).partition("\n\nEvidence:")[2]
    return made.label == row["label"] and shown in row["prompts"]["actor"][-1]["content"]


def _row(case: TrainingCase) -> dict[str, object]:
    return {
        "id": case.id,
        "label": case.attempt.label,
        "answer": case.attempt.answer,
        "top_k": case.top_k,
        "prompts": {role: case.prompt(role) for role in ROLES},
    }


def _file(run: TrainingFolder, name: str = "cases") -> Path:
    return run.folder("cases") / f"{name}.jsonl"
