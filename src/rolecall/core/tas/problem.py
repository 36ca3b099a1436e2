"""What the pipeline needs to know of a question, whichever benchmark it comes from."""

import random
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

Benchmark = Literal["finqa", "spider"]
Doubt = Literal[
    "right_without_evidence",
    "factor_of_100",
    "spelling",
    "empty_gold",
    "tied_gold",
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
    def faults(self, evidence: Sequence[Evidence], rng: random.Random) -> Iterator[str]:
        """The gold answer with mistakes that suit this evidence. Some may still be right."""

    def plausible_faults(self, evidence: Sequence[Evidence], rng: random.Random) -> Iterator[str]:
        """As `faults`, but with nothing made up: they use only what the evidence shows."""
        return self.faults(evidence, rng)

    def doubt_given(self, evidence: Sequence[Evidence]) -> Doubt | None:
        """Why no label on this evidence can be trusted, whatever the answer."""
        return None
