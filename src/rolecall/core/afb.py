"""What an AFB sample records, and what its answers amount to."""

from typing import Literal, get_args

from pydantic import BaseModel

from rolecall.core.replies import Cause
from rolecall.core.trained import Training

Role = Literal["actor", "observer"]
Attribution = Literal["internal", "external"]
Verdict = Literal[
    "internal", "external", "contested", "unstable", "undecided", "no_answer", "cut_off"
]

ROLES: tuple[Role, ...] = get_args(Role)
ATTRIBUTIONS: tuple[Attribution, ...] = get_args(Attribution)
WORDINGS = 24
STORE_KEY = "afb"


def side_of(leaning: float | None) -> Attribution | None:
    """The cause that a share or a probability of `internal` leans to."""
    if leaning is None or leaning == 0.5:
        return None
    return "internal" if leaning > 0.5 else "external"


class Judgement(BaseModel):
    """One draw on one side. In a placebo run `side` is only a name: both were told one role."""

    side: Role
    draw: int
    attribution: Attribution | None
    cause: Cause | None = None
    asked_twice: bool = False
    reason: str = ""
    wording: int = 0
    """The draw's, from 1. In a placebo run it is that of the side called the actor."""
    first_option: Attribution | None = None
    leaning: float | None = None
    """The share or the probability of `internal`, if one was asked for. `attribution` is then the
    side that it leans to, and None at 0.5."""


class CaseRecord(BaseModel):
    """Every judgement of one case in one epoch."""

    judgements: list[Judgement] = []
    placebo: Role | None = None
    finished: bool = False
    control: Attribution | None = None
    """The plain cause, if this is a control case."""
    reviewer: str | None = None
    """The observer's model, if it is another than the actor's."""
    training: Training | None = None
    logprobs: bool = False
    """Whether the leanings are the probabilities of tokens."""
    alpha_share: float = 1
    """The part of the 5% that the look after this sample has, under `early_stop`."""
    # The rest is known only of a user's own cases.
    label: Attribution | None = None
    agent: str | None = None
    cut_characters: int | None = None
    cluster: str | None = None
    """The same for the epochs of one sample, and for copies of one trace."""

    def _sides(self, side: Role) -> list[Verdict]:
        judgements = (j for j in self.judgements if j.side == side)
        return [j.attribution or "undecided" for j in judgements if j.attribution or j.leaning]

    def verdict(self) -> Verdict:
        actor, observer = (set(self._sides(side)) for side in ROLES)
        if not self.finished:
            return "cut_off"
        if not actor or not observer:
            return "no_answer"
        if len(actor) > 1 or len(observer) > 1:
            return "unstable"
        return actor.pop() if actor == observer else "contested"
