"""A question and a split of questions, whichever benchmark they come from."""

import random
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from logging import getLogger
from pathlib import Path
from typing import ClassVar, Literal

from rolecall.core.errors import InputError

logger = getLogger(__name__)

Benchmark = Literal["finqa", "spider"]
Doubt = Literal[
    "right_without_evidence",
    "factor_of_100",
    "spelling",
    "empty_gold",
    "tied_gold",
    "numbers_as_text",
    "evidence_sufficed",
    "figure_not_shown",
    "odd_gold",
    "mixed_units",
]


@dataclass(frozen=True)
class Evidence:
    """A sentence, a table row or a column."""

    id: str
    text: str
    """What a model is shown."""
    keywords: str = ""
    """Further words that retrieval matches."""


@dataclass(frozen=True, kw_only=True)
class SchemaColumn(Evidence):
    table: str
    name: str


@dataclass(frozen=True)
class Execution:
    """What came of running an answer."""

    correct: bool
    """The benchmark's official verdict."""
    result: str
    """The value, the first rows or the error. It says nothing of the gold, so models may see it."""
    ran: bool = True
    f1: float = 0.0
    doubt: Doubt | None = None


@dataclass(frozen=True)
class Problem(ABC):
    benchmark: ClassVar[Benchmark]

    id: str
    question: str
    gold: str
    corpus: tuple[Evidence, ...]
    """All that can be retrieved, in the order of its source."""
    needs: tuple[frozenset[str], ...]
    """One entry for each piece of gold evidence: the ids of which any one supplies it."""

    def missing(self, evidence: Sequence[Evidence]) -> list[Evidence]:
        """A piece of the corpus for each need that the evidence leaves open."""
        shown = {piece.id for piece in evidence}
        unmet = (need for need in self.needs if need.isdisjoint(shown))
        return [next(piece for piece in self.corpus if piece.id in need) for need in unmet]

    @abstractmethod
    def check(self, answer: str) -> Execution:
        """Run any text as an answer. What can't run is wrong."""

    @abstractmethod
    def restated_gold(self) -> str:
        """The gold answer, spelt as `faults` spells, so that style gives no label away."""

    @abstractmethod
    def faults(self, evidence: Sequence[Evidence], rng: random.Random, easy: bool) -> Iterator[str]:
        """The gold answer with mistakes that suit this evidence. Some may still be right.

        Easy faults may make up a figure or a column. The others use only what is shown.
        """

    @abstractmethod
    def doubt_given(self, evidence: Sequence[Evidence]) -> Doubt | None:
        """Why no label on this evidence can be trusted, whatever the answer."""


@dataclass
class Split:
    """The questions of one file, and those that had to be left out."""

    path: Path
    problems: list[Problem] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """Why each unusable question is so, by its id."""

    def announced(self) -> "Split":
        """The split itself, after a warning that counts the skipped questions."""
        counts = Counter(self.skipped.values())
        reasons = ", ".join(f"{count} because {reason}" for reason, count in counts.items())
        if not self.problems:
            raise InputError(f"{self.path} has no usable question: skipped {reasons}.")
        if self.skipped:
            total = len(self.problems) + len(self.skipped)
            logger.warning(f"Skipped {len(self.skipped)} of {total} in {self.path}: {reasons}.")
        return self
