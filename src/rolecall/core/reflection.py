"""What `rolecall/reflect` records in a sample's store."""

from typing import Literal, get_args

from pydantic import BaseModel

from rolecall.core.afb import Role
from rolecall.core.replies import Cause

Method = Literal["solo", "dual", "tas"]
Fault = Literal["internal", "external", "none"]
Action = Literal["revise", "confirm"]
ReflectionOutcome = Literal["confirmed", "revised", "no_answer", "revision_failed", "cut_off"]

METHODS: tuple[Method, ...] = get_args(Method)
FAULTS: tuple[Fault, ...] = get_args(Fault)
ACTIONS: tuple[Action, ...] = get_args(Action)
STORE_KEY = "reflect"


class View(BaseModel):
    """What one role made of an attempt, or why it gave no answer."""

    role: Role
    attribution: Fault | None = None
    action: Action | None = None
    reason: str = ""
    cause: Cause | None = None


class ReflectionRound(BaseModel):
    answer: str
    """The start of the answer that was reflected on."""
    views: list[View] = []
    attribution: Fault | None = None
    """The actor's, whose action is the one carried out."""
    outcome: ReflectionOutcome = "cut_off"


class Reflection(BaseModel):
    method: Method
    rounds: list[ReflectionRound] = []
