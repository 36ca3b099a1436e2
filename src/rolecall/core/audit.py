"""What the audit of one failed run stores, and the verdict that follows from it."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Literal, TypeVar, get_args

from pydantic import BaseModel

from rolecall.core.afb import CaseRecord
from rolecall.core.replies import Cause

T = TypeVar("T", bound=Hashable)
RootCause = Literal["agent", "instructions", "tool", "environment", "harness", "none"]
Flag = Literal["no such step", "not its speaker", "quote not in the step", "also blames a step"]

ROOT_CAUSES: tuple[RootCause, ...] = get_args(RootCause)
STORE_KEY = "audit"


class Account(BaseModel):
    """One investigator's answer. Without a `cause` it is no answer."""

    wording: int
    cause: RootCause | None = None
    agent: str | None = None
    """In the trace's own spelling, if it names a speaker."""
    step: int | None = None
    quote: str = ""
    reason: str = ""
    tool: str | None = None
    """The one that the step calls, or whose result it is."""
    flags: list[Flag] = []
    unread: Cause | None = None


class Audit(BaseModel):
    accounts: list[Account] = []
    seat: str | None = None
    """The agent that AFB's question was put about."""
    hearing: CaseRecord | None = None
    finished: bool = False
    true_agent: str | None = None
    true_step: int | None = None

    @property
    def verdict(self) -> Account | None:
        """By vote: on whether it failed, and then on the agent, the step and the cause in turn.

        A tie goes to the earlier draw.
        """
        left = [each for each in self.accounts if each.cause]
        if not left:
            return None
        failed = _commonest(each.cause != "none" for each in left)
        left = [each for each in left if (each.cause != "none") == failed]
        for key in ("agent", "step", "cause"):
            chosen = _commonest(getattr(each, key) for each in left)
            left = [each for each in left if getattr(each, key) == chosen]
        return min(left, key=lambda each: len(each.flags))

    def agreement(self, *keys: str) -> float | None:
        """The share of all who were asked that agree with the verdict on these. It takes two."""
        if (verdict := self.verdict) is None or len(self.accounts) < 2:
            return None
        alike = (
            each.cause is not None and all(getattr(each, k) == getattr(verdict, k) for k in keys)
            for each in self.accounts
        )
        return sum(alike) / len(self.accounts)

    @property
    def contested(self) -> bool | None:
        """Whether the accused and its reviewer steadily disagree, if both gave an answer."""
        said = self.hearing.verdict() if self.hearing else "no_answer"
        return None if said in ("no_answer", "cut_off") else said == "contested"


def _commonest(values: Iterable[T]) -> T:
    return Counter(values).most_common(1)[0][0]
