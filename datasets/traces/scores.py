"""Deciding from a score whether a run failed."""

import math
from typing import Any

from rolecall.datasets.traces.trace import DEFAULT_THRESHOLD, BadRecord

_WORDS = {
    **dict.fromkeys(("c", "correct", "true", "yes", "pass", "passed", "success"), 1.0),
    **dict.fromkeys(("i", "n", "incorrect", "false", "no", "fail", "failed", "failure"), 0.0),
    "p": 0.5,
}


def as_number(value: Any) -> float | None:
    """None for no score. Inspect's converter would read what it doesn't know as 0, a failure."""
    if value is None or value == "":
        return None
    if isinstance(value, str) and value.strip().casefold() in _WORDS:
        return _WORDS[value.strip().casefold()]
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        raise BadRecord(
            f"the score {value!r:.60} is not a number, C, P, I, N, true or false."
        ) from None
    return None if math.isnan(number) else number


def failed(value: Any, threshold: float | None) -> bool | None:
    number = as_number(value)
    if number is None:
        return None
    if threshold is None and not 0 <= number <= 1:
        raise BadRecord(
            f"the score {number:g} is not between 0 and 1. Say what fails with -T threshold=NUMBER."
        )
    return number < (DEFAULT_THRESHOLD if threshold is None else threshold)


def rule(scorer: str, threshold: float | None) -> str:
    return f"{scorer} is below {DEFAULT_THRESHOLD if threshold is None else threshold:g}"
