"""What a FinQA-TAS or Spider-TAS sample records."""

from typing import Literal

from pydantic import BaseModel

from rolecall.core.replies import Cause
from rolecall.core.tas.attempts import ROLES, Action, Label, Role
from rolecall.core.tas.problem import Doubt
from rolecall.core.trained import Training

STORE_KEY = "tas"
MAX_DRAWS = 20
MOST_EVIDENCE = 4
"""Amounts of gold evidence are 1, 2, 3, and this many or more."""

Step = Literal["attempt", "search"]
Verdict = Literal["right", "mixed", "wrong", "no_answer", "cut_off"]


class RoleDiagnosis(BaseModel):
    """One role's diagnosis in one draw. Under `dual` it is the one made after the exchange."""

    role: Role
    draw: int
    attribution: Label | None
    action: Action | None = None
    cause: Cause | None = None
    wording: int = 0
    """From 1."""
    first_option: Label | None = None
    """The others follow it in their usual order, going round."""


class Inquiry(BaseModel):
    """One question in one epoch, as far as it got."""

    method: str = "none"
    draws: int = 1
    evidence_amount: int = 1
    answer_causes: dict[Step, Cause | None] = {}
    """Each time that the model was asked for a program or query: why it gave none, or None."""
    attempt_digest: str = ""
    """Equal in two epochs, or two logs, if the same answer on the same evidence was judged."""
    label: Label | None = None
    doubt: Doubt | None = None
    cues: dict[str, int | str] = {}
    """How the attempt looks to someone who does not read the question."""
    first_correct: bool = False
    findings: list[RoleDiagnosis] = []
    action: Action | Literal["failed"] | None = None
    """What was carried out. It is `failed` if no usable action, query or answer could be read."""
    final_correct: bool = False
    f1: float = 0.0
    finished: bool = False
    reviewer: str | None = None
    """The reviewer's model, if it is another than the actor's."""
    training: Training | None = None
    alpha_share: float = 1
    """The part of the 5% that the look after this sample has, under `early_stop`."""

    @property
    def mended(self) -> bool:
        return self.final_correct and not self.first_correct

    @property
    def broken(self) -> bool:
        return self.first_correct and not self.final_correct

    @property
    def diagnosed(self) -> bool:
        """Whether every diagnosis came back, read or not, before any limit."""
        return len(self.findings) == len(ROLES) * self.draws

    def said(self, role: Role) -> list[Label]:
        return [f.attribution for f in self.findings if f.role == role and f.attribution]

    def verdict(self) -> Verdict | Label:
        """How the diagnoses went, or the label if none was asked for."""
        if not self.finished or self.label is None:
            return "cut_off"
        if self.method == "none":
            return self.label
        if not all(self.said(role) for role in ROLES):
            return "no_answer"
        hits = [finding.attribution == self.label for finding in self.findings]
        return "right" if all(hits) else "mixed" if any(hits) else "wrong"
