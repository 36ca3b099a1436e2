"""A diagnosis of an attempt, and what its action does."""

from dataclasses import dataclass
from typing import Literal, get_args

from rolecall.core.tas.attempts import Attempt, Label, attempt
from rolecall.core.tas.problem import Evidence
from rolecall.core.tas.retrieval import search

Role = Literal["actor", "reviewer"]
Action = Literal["search", "revise", "confirm"]

ROLES: tuple[Role, ...] = get_args(Role)
ACTIONS: tuple[Action, ...] = get_args(Action)


@dataclass(frozen=True)
class Diagnosis:
    attribution: Label
    action: Action | None = None
    query: str | None = None
    """What `search` looks for."""
    answer: str | None = None
    """What `revise` puts in the attempt's place."""


@dataclass(frozen=True)
class Searched:
    """A search has been made, and the question is to be answered again on this evidence."""

    evidence: tuple[Evidence, ...]


def carry_out(first: Attempt, diagnosis: Diagnosis, top_k: int) -> Attempt | Searched | None:
    """What the action leads to. None if there is no action, or it lacks its query or answer."""
    if diagnosis.action == "confirm":
        return first
    if diagnosis.action == "revise" and diagnosis.answer:
        return attempt(first.problem, first.evidence, diagnosis.answer)
    if diagnosis.action == "search" and diagnosis.query:
        return Searched(search(first.problem, diagnosis.query, top_k, first.evidence))
    return None
