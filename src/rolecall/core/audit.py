"""What the audit of one failed run stores, and the verdict that follows from it."""

from statistics import mode
from typing import Literal, get_args

from pydantic import BaseModel

from rolecall.core.afb import CaseRecord
from rolecall.core.replies import Cause

RootCause = Literal["agent", "instructions", "tool", "environment", "harness", "none"]
Flag = Literal["no such step", "not its speaker", "quote not in the step", "also blames a step"]

JudgeRole = Literal["investigator", "check", "arbiter"]

ROOT_CAUSES: tuple[RootCause, ...] = get_args(RootCause)
STORE_KEY = "audit"


class Account(BaseModel):
    """One answer of the judge. Without a `cause` it is no answer."""

    role: JudgeRole = "investigator"
    wording: int
    cause: RootCause | None = None
    agent: str | None = None
    """In the trace's own spelling, if it names a speaker."""
    step: int | None = None
    quote: str = ""
    reason: str = ""
    mode: str | None = None
    """The kind of failure, from the prompt's list."""
    fix: str = ""
    tool: str | None = None
    """The one that the step calls, or whose result it is."""
    flags: list[Flag] = []
    unread: Cause | None = None

    @property
    def finding(self) -> tuple[bool, str | None, int | None]:
        """What two answers must share to agree."""
        return self.cause == "none", self.agent, self.step


class Audit(BaseModel):
    accounts: list[Account] = []
    parts: int = 1
    """How many parts the trace was read in."""
    seat: str | None = None
    """The agent that AFB's question was put about."""
    hearing: CaseRecord | None = None
    """The answers to that question."""
    finished: bool = False
    true_agent: str | None = None
    true_step: int | None = None
    cluster: str | None = None
    """The same for runs that repeat one text or attempt one problem."""
    steps_by_agent: dict[str, list[int]] = {}
    """For the baselines of a labelled run."""

    @property
    def verdict(self) -> Account | None:
        """The arbiter's, or else by vote: on whether it failed, the agent, the step and the cause.

        A tie goes to the earlier answer. An answer with flags yields to a like one without.
        """
        left = [account for account in self.accounts if account.cause]
        if not left:
            return None
        if left[-1].role == "arbiter":
            left = [left[-1], *(a for a in left if a.finding == left[-1].finding)]
            return min(left, key=lambda account: len(account.flags))
        failed = mode(account.cause != "none" for account in left)
        left = [account for account in left if (account.cause != "none") == failed]
        for key in ("agent", "step", "cause"):
            if key == "cause":
                left = [account for account in left if not account.flags] or left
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
