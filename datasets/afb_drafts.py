"""The files of `rolecall cases`: the kept cases, and beside them every reply that was paid for."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from rolecall.core.arguments import slug
from rolecall.core.errors import InputError
from rolecall.core.files import drop_unfinished_line, first_character
from rolecall.core.json_rows import read_json_rows
from rolecall.core.seeds import derive_seed
from rolecall.datasets.afb_case import FailureCase, Rating, read_cases

RATINGS = 2
TURNS = (4, 8)
WORDS = (250, 450)
RUN_LENGTH = 5
MOST_SHARED = 0.2

Runs = frozenset[tuple[str, ...]]
Fate = Literal["kept", "unreadable", "giveaway", "duplicate", "unrated", "lopsided"]

_MAX_STEM_CHARACTERS = 40
_GIVEAWAY = re.compile(r"\b(reviewer|internal|external)", re.IGNORECASE)


def text_of(case: FailureCase) -> str:
    return " ".join(turn.text for turn in case.turns)


def word_runs(case: FailureCase) -> Runs:
    # Chinese and Japanese put no spaces between words, so there each character counts as one.
    words = re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", text_of(case).lower())
    starts = range(max(1, len(words) - RUN_LENGTH + 1))
    return frozenset(tuple(words[n : n + RUN_LENGTH]) for n in starts)


def near_duplicates(first: Runs, second: Runs) -> bool:
    """Whether two cases share a fifth or more of the shorter one's 5-word runs."""
    return len(first & second) / min(len(first), len(second)) >= MOST_SHARED


def giveaways(text: str) -> set[str]:
    """The words in a text that name a role or an answer."""
    return {word.lower() for word in _GIVEAWAY.findall(text)}


class Draft(BaseModel):
    domain: str
    number: int
    case: FailureCase | None = None
    ratings: list[Rating] = []
    writer: str = ""
    rater: str = ""
    fate: Fate | None = None


class Drafts:
    """One domain's drafts. Both files are only ever added to, so a user's edits stand."""

    def __init__(self, output: Path, domain: str, others: list[FailureCase]) -> None:
        self.output, self.domain = output, slug(domain)
        self.progress = output.with_name(f"{output.name}.progress")
        opening = first_character(output) if output.exists() else ""
        if opening not in ("", "{"):
            raise InputError(f"{output} is not a JSONL file of cases. Choose another --output.")
        saved = read_cases(output) if opening else []
        self.kept = [case for case in saved if case.domain == self.domain]
        self._ids = {case.id for case in saved}
        self._runs = [word_runs(case) for case in (*others, *saved)]
        self.drafts = {d.number: d for d in self._read_progress() if d.domain == self.domain}
        for draft in self.drafts.values():
            if draft.case and draft.case.id in self._ids:
                draft.fate = "kept"
            elif draft.fate == "kept" and not saved:  # The output was lost, and not just pruned.
                draft.fate = None
        self._last = max(self.drafts, default=0)
        for path in (output, self.progress):
            _append(path, "")  # Fails now if it would fail after the first call.

    def unfinished(self) -> list[Draft]:
        return [draft for draft in self.drafts.values() if draft.fate is None]

    def dropped(self) -> Counter[str]:
        return Counter(d.fate for d in self.drafts.values() if d.fate and d.fate != "kept")

    def new(self) -> Draft:
        self._last += 1
        while self.id_of(self._last) in self._ids:
            self._last += 1
        return Draft(domain=self.domain, number=self._last)

    def id_of(self, number: int) -> str:
        stem = re.sub(r"\W+", "_", self.domain).strip("_")
        if stem != self.domain or len(stem) > _MAX_STEM_CHARACTERS:
            stem = f"{stem[:_MAX_STEM_CHARACTERS]}-{derive_seed(self.domain) % 16**4:04x}"
        return f"{stem}-{number:03}"

    def repeats(self, case: FailureCase) -> bool:
        runs = word_runs(case)
        return any(near_duplicates(runs, other) for other in self._runs)

    def save(self, draft: Draft) -> None:
        self.drafts[draft.number] = draft
        if draft.fate == "kept" and draft.case:
            case = draft.case.model_copy(update={"ratings": draft.ratings})
            record = case.model_dump() | {"writer": draft.writer, "rater": draft.rater}
            _append(self.output, json.dumps(record, ensure_ascii=False) + "\n")
            self.kept.append(case)
            self._runs.append(word_runs(case))
        _append(self.progress, draft.model_dump_json() + "\n")

    def _read_progress(self) -> list[Draft]:
        if not self.progress.exists() or not drop_unfinished_line(self.progress):
            return []
        return [row.parse(Draft) for row in read_json_rows(self.progress)]


def _append(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            if file.tell():
                file.seek(-1, 2)
                last = file.read(1)
                file.seek(0)
                if b"\0" in file.read(4):
                    raise InputError(f"{path} must be saved as UTF-8 to be added to.")
                text = text if last == b"\n" else f"\n{text}"
            file.write(text.encode())
    except OSError as error:
        raise InputError(f"{path} can't be written: {error.strerror}.") from None
