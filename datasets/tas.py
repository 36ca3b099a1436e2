"""The samples of FinQA-TAS and Spider-TAS, in an order that keeps any prefix balanced."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from logging import getLogger
from pathlib import Path
from typing import Any

from inspect_ai.dataset import MemoryDataset, Sample
from pydantic import ConfigDict

from rolecall.core.arguments import slug
from rolecall.core.errors import InputError
from rolecall.core.files import UserRecord
from rolecall.core.json_rows import read_json_rows
from rolecall.core.paths import user_path
from rolecall.core.seeds import derive_seed, interleaved, spread_evenly
from rolecall.core.tas.attempts import LABELS, Attempt, Unanswered, attempt
from rolecall.core.tas.problem import Benchmark, Split
from rolecall.core.tas.retrieval import retrieve
from rolecall.core.tas.sql import MAX_RUNNING
from rolecall.datasets.finqa import load_finqa
from rolecall.datasets.spider import load_spider
from rolecall.datasets.tas_injected import easy_attempts, matched_attempts, shuffled

logger = getLogger(__name__)

AttemptOrQuestion = Attempt | Unanswered

INJECTORS = {"injected": matched_attempts, "injected_easy": easy_attempts}


def load_split(benchmark: Benchmark, split: object = "dev", data_dir: object = None) -> Split:
    return (load_finqa if benchmark == "finqa" else load_spider)(split, data_dir)


def attempts_source(value: object) -> str | Path:
    """What the argument `attempts` names: the model, an injector or a file."""
    if (word := slug(str(value))) in ("model", *INJECTORS):
        return word
    try:
        return user_path("attempts", value)
    except InputError as error:
        raise InputError(
            f"{error.message} Allowed: model, injected, injected_easy or a JSONL file."
        ) from None


class AttemptSource:
    """What each sample starts from. It stays out of the log, which a whole report would swell."""

    def __init__(self, split: Split, source: str | Path, top_k: int) -> None:
        self._split = split
        self._cases = {case.problem.id: case for case in _cases(split, source, top_k)}

    def case(self, sample_id: str) -> AttemptOrQuestion:
        return self._cases[sample_id]

    def dataset(self) -> MemoryDataset:
        problems = [case.problem for case in self._cases.values()]
        samples = [
            Sample(id=p.id, input=p.question, target=p.gold, metadata={"place": place})
            for place, p in enumerate(problems)
        ]
        return MemoryDataset(samples, name=f"{problems[0].benchmark}/{self._split.path.stem}")

    def metadata(self) -> dict[str, Any]:
        """For the log: counts of the split's questions, and a digest of all that is used."""
        skipped = len(self._split.skipped)
        return {
            "questions": len(self._split.problems) + skipped,
            "skipped": skipped,
            "used": len(self._cases),
            "digest": f"{derive_seed([_content(case) for case in self._cases.values()]):08x}",
        }


def _content(case: AttemptOrQuestion) -> object:
    """All that a sample's result depends on. Stored digests hold this very spelling."""
    attempted = None
    if isinstance(case, Attempt):
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(case.outcome).items())
        attempted = case.answer, f"Outcome({fields})"
    return case.problem.gold, [piece.text for piece in case.problem.corpus], attempted


def _cases(split: Split, source: str | Path, top_k: int) -> Sequence[AttemptOrQuestion]:
    if isinstance(source, Path):
        return _from_file(split, source, top_k)
    if source == "model":  # No label is known yet, but whether evidence is missing is.
        questions = [Unanswered(p, retrieve(p, top_k)) for p in shuffled(split.problems)]
        return spread_evenly(questions, lambda question: bool(question.missing))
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
    return interleaved([case for case in attempts if case.label == label] for label in LABELS)


class _AttemptRecord(UserRecord):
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
        record = row.parse(_AttemptRecord)
        # A null answer is a wrong one. A key of another name would score 0 and look like a result.
        if "answer" not in map(slug, row.data):
            raise row.error('the field answer is missing. Write "answer": "" if there is none.')
        question_id = ids.get(record.id.strip().casefold())
        if question_id is None:
            raise row.error(
                f"the id {record.id[:80]!r} is not in {split.path}, whose ids look like "
                f"{known[0]!r}. Is the split right?"
            )
        if question_id in lines:
            raise row.error(f"the id {question_id!r} is already used on line {lines[question_id]}.")
        lines[question_id] = row.line
        if question_id not in split.skipped:
            answers[question_id] = record.answer
    if not answers:
        raise InputError(f"{path} names only skipped questions: {split.skipped[min(lines)]}.")
    if unusable := len(lines) - len(answers):
        logger.warning(f"Left out {unusable} of {len(lines)} in {path}: skipped questions.")
    if malformed := sum(not isinstance(answer, str) for answer in answers.values()):
        logger.warning(f"{malformed} of the answers in {path} are not text, and count as wrong.")
    return {
        key: text if isinstance(text, str) else json.dumps(text) for key, text in answers.items()
    }
