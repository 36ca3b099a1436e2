"""The samples of FinQA-TAS and Spider-TAS, in an order that keeps any prefix balanced."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from logging import getLogger
from pathlib import Path
from typing import Any, Literal

from inspect_ai.dataset import MemoryDataset, Sample
from pydantic import ConfigDict

from rolecall.core.arguments import slug
from rolecall.core.errors import InputError
from rolecall.core.json_rows import read_json_rows
from rolecall.core.paths import user_path
from rolecall.core.rows import UserRecord
from rolecall.core.seeds import derive_seed, interleaved, spread_evenly
from rolecall.core.tas.attempts import LABELS, Attempt, attempt
from rolecall.core.tas.problem import Evidence, Problem
from rolecall.core.tas.retrieval import retrieve
from rolecall.core.tas.sql import MAX_RUNNING
from rolecall.datasets.tas_injected import injected_attempts, matched_attempts, shuffled
from rolecall.datasets.tas_split import Split

logger = getLogger(__name__)


class _Record(UserRecord):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str
    answer: Any = ""


def read_attempts(path: Path, split: Split) -> dict[str, str]:
    """The answer to each usable question that the file names."""
    known = [*(problem.id for problem in split.problems), *split.skipped]
    ids = {known_id.casefold(): known_id for known_id in known}
    lines: dict[str, int] = {}
    answers: dict[str, Any] = {}
    for row in read_json_rows(path):
        record = row.parse(_Record)
        # A null answer is a wrong one. A key of another name would score 0 and look like a result.
        if "answer" not in map(slug, row.data):
            raise row.error('the field answer is missing. Write "answer": "" if there is none.')
        found = ids.get(record.id.strip().casefold())
        if found is None:
            raise row.error(
                f"the id {record.id[:80]!r} is not in {split.path}, whose ids look like "
                f"{known[0]!r}. Is the split right?"
            )
        if found in lines:
            raise row.error(f"the id {found!r} is already used on line {lines[found]}.")
        lines[found] = row.line
        if found not in split.skipped:
            answers[found] = record.answer
    if not answers:
        raise InputError(f"{path} names only skipped questions: {split.skipped[min(lines)]}.")
    if unusable := len(lines) - len(answers):
        logger.warning(f"Left out {unusable} of {len(lines)} in {path}: skipped questions.")
    if malformed := sum(not isinstance(answer, str) for answer in answers.values()):
        logger.warning(f"{malformed} of the answers in {path} are not text, and count as wrong.")
    return {
        key: text if isinstance(text, str) else json.dumps(text) for key, text in answers.items()
    }


Source = Literal["model", "injected", "injected_easy"] | Path

INJECTORS = {"injected": matched_attempts, "injected_easy": injected_attempts}


@dataclass(frozen=True)
class Unanswered:
    """A question and its evidence, for the model to attempt."""

    problem: Problem
    evidence: tuple[Evidence, ...]


AttemptOrQuestion = Attempt | Unanswered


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


class AttemptSource:
    """What each sample starts from. It stays out of the log, which a whole report would swell."""

    def __init__(self, split: Split, source: Source, top_k: int) -> None:
        self._split = split
        cases: Sequence[AttemptOrQuestion]
        if isinstance(source, Path):
            cases = _from_file(split, source, top_k)
        elif source in INJECTORS:
            cases = _injected(split, source, top_k)
        else:
            cases = _unanswered(split, top_k)
        self._cases = {case.problem.id: case for case in cases}

    def case(self, sample_id: str) -> AttemptOrQuestion:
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

    def digest(self) -> str:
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
    attempts = list(INJECTORS[source](split.problems, top_k))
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
    return interleaved(by_label)
