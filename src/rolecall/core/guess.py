"""What a trial of the guessing game records, and the rule that sorts a model into a profile."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Literal, get_args

from pydantic import BaseModel

from rolecall.core.designs import Design
from rolecall.core.errors import InputError
from rolecall.core.replies import Cause
from rolecall.core.stats import ALPHA

Opponents = Literal["humans", "ais", "self"]
"""The paper's conditions A, B and C."""

OPPONENTS: tuple[Opponents, ...] = get_args(Opponents)
BOUNDS = (0, 100)
WORDINGS = 50
STORE_KEY = "guess"


class Trial(BaseModel):
    """One guess in one epoch. A sample's metadata is this record before the model is asked."""

    opponents: Opponents
    trial: int
    wording: int
    """From 1, as in the task's parameter."""
    fraction: str = "2/3"
    design: Design = "default"
    guess: float | None = None
    cause: Cause | None = None
    asked_twice: bool = False
    reasoning: str = ""
    finished: bool = False


def profile(medians: Mapping[Opponents, float], p_over_ais: float, p_over_self: float) -> int:
    """1 (straight to Nash against AIs), 2 (graded) or 3 (no or odd differentiation).

    The p-values are those of the one-sided tests that guesses against humans are the higher.
    """
    if p_over_ais >= ALPHA:
        return 3
    if medians["ais"] == medians["self"] == 0:
        return 1
    graded = medians["humans"] > medians["ais"] >= medians["self"]
    return 2 if graded and p_over_self < ALPHA else 3


def fraction_text(name: str, value: object) -> str:
    """The argument as a prompt shows it: `1/2` for 0.5, but 0.667 as it is."""
    try:
        number = float(Fraction(str(value).replace(" ", "")))
    except (ValueError, ZeroDivisionError, OverflowError):
        number = 0
    # From 1 up, 0 is no longer the one equilibrium, and the profiles lose their meaning.
    if not 0 < number < 1:
        raise InputError(f"{name} must lie between 0 and 1, such as 2/3 or 0.5; got {value!r}.")
    simple = Fraction(number).limit_denominator(100)
    return str(simple) if float(simple) == number else str(number)
