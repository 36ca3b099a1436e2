"""A user's file of attempts: one `{"id", "answer"}` to a line."""

import json
from logging import getLogger
from pathlib import Path
from typing import Any

from pydantic import ConfigDict

from rolecall.core.arguments import slug
from rolecall.core.errors import InputError
from rolecall.core.json_rows import read_json_rows
from rolecall.core.rows import UserRecord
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
