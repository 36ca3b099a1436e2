"""Stage 1: attempts with equally many of each label, from the training splits alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from tqdm import tqdm

from rolecall.core.errors import InputError
from rolecall.core.tas.actions import ROLES, Role
from rolecall.core.tas.attempts import LABELS, Attempt, attempt
from rolecall.core.tas.problem import Benchmark, Problem
from rolecall.core.tas.retrieval import DEFAULT_TOP_K, retrieve
from rolecall.datasets.finqa import load_finqa
from rolecall.datasets.spider import load_spider
from rolecall.datasets.tas_injected import injected_attempts
from rolecall.solvers.tas_prompts import diagnosis_question
from rolecall.training.run import Report, Run
from rolecall.training.storage import read_rows, write_rows

Conversation = list[dict[str, str]]
Problems = dict[Benchmark, Sequence[Problem]]

_LOADERS = {"finqa": load_finqa, "spider": load_spider}


@dataclass(frozen=True)
class Case:
    attempt: Attempt
    top_k: int

    @property
    def id(self) -> str:
        return f"{self.attempt.problem.benchmark}/{self.attempt.problem.id}"

    def prompt(self, role: Role) -> Conversation:
        """What the tasks send under `method=tas`, in wording 1 and with FalseExt named first."""
        messages = diagnosis_question(self.attempt, role, "tas").messages()
        return [{"role": message.role, "content": message.text} for message in messages]


def training_problems(benchmarks: Sequence[Benchmark], data_dir: Path | None) -> Problems:
    return {name: _LOADERS[name]("train", data_dir).problems for name in benchmarks}


def make_cases(run: Run, problems: Problems) -> Report:
    settings = run.recipe.cases
    most = settings.per_label and settings.per_label * len(LABELS)
    rows, report = [], {}
    for benchmark, questions in problems.items():
        top_k = settings.top_k or DEFAULT_TOP_K[benchmark]
        attempts = islice(injected_attempts(questions, top_k, run.recipe.seed), most)
        shown = tqdm(attempts, desc=f"Cases, {benchmark}", total=most, unit="case")
        cases = [Case(made, top_k) for made in shown]
        if not cases:
            raise InputError(
                f"The {len(questions)} {benchmark} training questions give no case of each label "
                f"at cases.top_k={top_k}. Retrieval has to miss on some, and suffice on others."
            )
        rows += [_row(case) for case in cases]
        labels = Counter(case.attempt.label for case in cases)
        report[benchmark] = {"questions": len(questions), "top_k": top_k, "labels": dict(labels)}
    write_rows(_file(run), rows)
    return {"cases": len(rows), "datasets": report}


def load_cases(run: Run, problems: Problems) -> list[Case]:
    """The stored cases, joined to the data again so that actions can be carried out."""
    known = {f"{name}/{each.id}": each for name, split in problems.items() for each in split}
    cases = []
    for row in read_rows(_file(run)):
        case = None
        if problem := known.get(row["id"]):
            evidence = retrieve(problem, row["top_k"])
            case = Case(attempt(problem, evidence, row["answer"]), row["top_k"])
        if case is None or _row(case) != row:
            raise InputError(
                f"The case {row['id']} is no longer what {_file(run)} holds: the data or the "
                "prompts have changed. Use the --data-dir and the release that started this run, "
                "or choose a new --output."
            )
        cases.append(case)
    return cases


def _row(case: Case) -> dict[str, object]:
    return {
        "id": case.id,
        "label": case.attempt.label,
        "answer": case.attempt.answer,
        "top_k": case.top_k,
        "prompts": {role: case.prompt(role) for role in ROLES},
    }


def _file(run: Run) -> Path:
    return run.folder("cases") / "cases.jsonl"
