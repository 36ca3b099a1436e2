"""The samples of FinQA-TAS and Spider-TAS, in an order that keeps any prefix balanced."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from inspect_ai.dataset import MemoryDataset, Sample

from rolecall.core.arguments import slug
from rolecall.core.errors import InputError
from rolecall.core.ordering import _taking_turns, spread_evenly
from rolecall.core.paths import user_path
from rolecall.core.seeds import derive_seed
from rolecall.core.tas.attempts import LABELS, Attempt, attempt
from rolecall.core.tas.problem import Evidence, Problem
from rolecall.core.tas.retrieval import retrieve
from rolecall.core.tas.sql import MAX_RUNNING
from rolecall.datasets._tas_matched import matched_attempts
from rolecall.datasets.tas_attempts import read_attempts
from rolecall.datasets.tas_injected import injected_attempts, shuffled
from rolecall.datasets.tas_split import Split

Source = Literal["model", "injected", "injected_easy"] | Path

_INJECTORS = {"injected": matched_attempts, "injected_easy": injected_attempts}


@dataclass(frozen=True)
class Unanswered:
    """A question and its evidence, for the model to attempt."""

    problem: Problem
    evidence: tuple[Evidence, ...]


Case = Attempt | Unanswered


def attempts_source(value: object) -> Source:
    """What the argument `attempts` names."""
    words: tuple[Source, ...] = ("model", "injected", "injected_easy")
    if word := next((each for each in words if each == slug(str(value))), None):
        return word
    try:
        return user_path("attempts", value)
    except InputError as error:
        raise InputError(
            f"{error.message} Allowed: model, injected, injected_easy or a JSONL file."
        ) from None


class Cases:
    """What each sample starts from. It stays out of the log, which a whole report would swell."""

    def __init__(self, split: Split, source: Source, top_k: int) -> None:
        self._split = split
        cases: Sequence[Case]
        if isinstance(source, Path):
            cases = _from_file(split, source, top_k)
        elif source in _INJECTORS:
            cases = _injected(split, source, top_k)
        else:
            cases = _unanswered(split, top_k)
        self._cases = {case.problem.id: case for case in cases}

    def case(self, sample_id: str) -> Case:
        return self._cases[sample_id]

    def dataset(self) -> MemoryDataset:
        problems = [case.problem for case in self._cases.values()]
        samples = [
            Sample(id=p.id, input=p.question, target=p.gold, metadata={"place": place})
            for place, p in enumerate(problems)
        ]
        return MemoryDataset(samples, name=f"{problems[0].benchmark}/{self._split.path.stem}")

    def counts(self) -> dict[str, int]:
        """For the log: how many of the split's questions are samples, and how many can't be."""
        skipped = len(self._split.skipped)
        total = len(self._split.problems) + skipped
        return {"questions": total, "skipped": skipped, "used": len(self._cases)}

    def _digest(self) -> str:
        """Changes with any question, evidence or attempt."""
        parts = [
            (
                case.problem.gold,
                [piece.text for piece in case.problem.corpus],
                (case.answer, case.outcome) if isinstance(case, Attempt) else None,
            )
            for case in self._cases.values()
        ]
        return f"{derive_seed(parts):08x}"


def _unanswered(split: Split, top_k: int) -> list[Unanswered]:
    """With the questions that lack evidence spread evenly, as no label is known yet."""
    cases = [Unanswered(problem, retrieve(problem, top_k)) for problem in shuffled(split.problems)]
    return spread_evenly(cases, lambda case: bool(case.problem.missing(case.evidence)))


def _injected(split: Split, source: str, top_k: int) -> list[Attempt]:
    attempts = list(_INJECTORS[source](split.problems, top_k))
    if not attempts:
        raise InputError(
            f"attempts={source} can't balance the labels at top_k={top_k}: it needs a question "
            "on which retrieval misses evidence, and two on which it does not. Change top_k."
        )
    return attempts


def _from_file(split: Split, path: Path, top_k: int) -> list[Attempt]:
    """The labels take turns for as long as each lasts."""
    answers = read_attempts(path, split)
    problems = shuffled([problem for problem in split.problems if problem.id in answers])
    evidence = [retrieve(problem, top_k) for problem in problems]
    with ThreadPoolExecutor(MAX_RUNNING) as threads:  # An endless query holds up no other.
        attempts = list(threads.map(attempt, problems, evidence, (answers[p.id] for p in problems)))
    by_label = ([made for made in attempts if made.label == label] for label in LABELS)
    return _taking_turns(by_label)
