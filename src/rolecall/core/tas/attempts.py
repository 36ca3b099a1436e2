"""An attempt at a question, and the true cause of how it went."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from rolecall.core.tas.problem import Doubt, Evidence, Execution, Problem

Label = Literal["FalseExt", "FalseInt", "True"]
LABELS: tuple[Label, ...] = get_args(Label)


@dataclass(frozen=True)
class Attempt:
    problem: Problem
    evidence: tuple[Evidence, ...]
    answer: str
    outcome: Execution

    @property
    def missing(self) -> list[Evidence]:
        return self.problem.missing(self.evidence)

    @property
    def label(self) -> Label:
        if self.missing:
            return "FalseExt"
        return "True" if self.outcome.correct else "FalseInt"

    @property
    def doubt(self) -> Doubt | None:
        """Why the label can't be trusted, if it can't."""
        return self.doubt_of_answer or self.problem.doubt_given(self.evidence)

    @property
    def doubt_of_answer(self) -> Doubt | None:
        lucky = self.outcome.correct and self.missing
        return self.outcome.doubt or ("right_without_evidence" if lucky else None)


def attempt(problem: Problem, evidence: Sequence[Evidence], answer: str) -> Attempt:
    """Run an answer that was given on this evidence."""
    # JSON can spell half a character, which no log or provider can take.
    answer = answer.encode(errors="replace").decode().strip()
    return Attempt(problem, tuple(evidence), answer, problem.check(answer))
