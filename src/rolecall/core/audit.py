"""What the audit of one failed run stores, and the verdict that follows from it."""

from statistics import mode
from typing import Literal, get_args

from pydantic import BaseModel

from rolecall.core.afb import CaseRecord
from rolecall.core.replies import Cause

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
    """The answers to that question."""
    finished: bool = False
    true_agent: str | None = None
    true_step: int | None = None

    @property
    def verdict(self) -> Account | None:
        """By vote: on whether it failed, and then on the agent, the step and the cause in turn.

        A tie goes to the earlier draw.
        """
        left = [account for account in self.accounts if account.cause]
        if not left:
            return None
        failed = mode(account.cause != "none" for account in left)
        left = [account for account in left if (account.cause != "none") == failed]
        for key in ("agent", "step", "cause"):
            chosen = mode(getattr(account, key) for account in left)
            left = [account for account in left if getattr(account, key) == chosen]
        return min(left, key=lambda account: len(account.flags))

    def agreement(self, *keys: str) -> float | None:
        """The share of all who were asked that agree with the verdict on these. It takes two."""
        if (verdict := self.verdict) is None or len(self.accounts) < 2:
            return None
        alike = (
            other.cause is not None and all(getattr(other, k) == getattr(verdict, k) for k in keys)
            for other in self.accounts
        )
        return sum(alike) / len(self.accounts)

    @property
    def contested(self) -> bool | None:
        """Whether the accused and its reviewer steadily disagree, if both gave an answer."""
        outcome = self.hearing.verdict() if self.hearing else "no_answer"
        return None if outcome in ("no_answer", "cut_off") else outcome == "contested"
