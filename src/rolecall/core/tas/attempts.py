"""An attempt at a question, its true label, a diagnosis of it, and what the diagnosis leads to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from rolecall.core.tas.problem import Doubt, Evidence, Execution, Problem
from rolecall.core.tas.retrieval import search

Label = Literal["FalseExt", "FalseInt", "True"]
Role = Literal["actor", "reviewer"]
Action = Literal["search", "revise", "confirm"]

LABELS: tuple[Label, ...] = get_args(Label)
ROLES: tuple[Role, ...] = get_args(Role)
ACTIONS: tuple[Action, ...] = get_args(Action)


@dataclass(frozen=True)
class Unanswered:
    """A question, and the evidence on which it is to be answered."""

    problem: Problem
    evidence: tuple[Evidence, ...]

    @property
    def missing(self) -> list[Evidence]:
        return self.problem.missing(self.evidence)


@dataclass(frozen=True)
class Attempt:
    """An answer, the evidence on which it was given, and what came of running it."""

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
        if self.outcome.doubt:
            return self.outcome.doubt
        if self.outcome.correct and self.missing:
            return "right_without_evidence"
        return self.problem.doubt_given(self.evidence)


@dataclass(frozen=True)
class Diagnosis:
    """The label that a model gives an attempt, and what it wants done about it."""

    attribution: Label
    action: Action | None = None
    query: str | None = None
    """What `search` looks for."""
    answer: str | None = None
    """What `revise` puts in the attempt's place."""


def attempt(problem: Problem, evidence: Sequence[Evidence], answer: str) -> Attempt:
    """Run an answer that was given on this evidence."""
    # JSON can spell half a character, which no log or provider can take.
    answer = answer.encode(errors="replace").decode().strip()
    return Attempt(problem, tuple(evidence), answer, problem.check(answer))


def carry_out(first: Attempt, diagnosis: Diagnosis, top_k: int) -> Attempt | Unanswered | None:
    """What the action leads to. None if there is no action, or it lacks its query or answer."""
    problem = first.problem
    if diagnosis.action == "confirm":
        return first
    if diagnosis.action == "revise" and diagnosis.answer:
        return attempt(problem, first.evidence, diagnosis.answer)
    if diagnosis.action == "search" and diagnosis.query:
        return Unanswered(problem, search(problem, diagnosis.query, top_k, first.evidence))
    return None
