"""What a finding has to add when another model played the reviewer."""

from collections.abc import Callable, Iterable
from typing import Any


def mixed_with_model(reviewers: Iterable[str | None]) -> Callable[[Any, float], str] | None:
    if (reviewer := next(filter(None, reviewers), None)) is None:
        return None
    return lambda *_: f"The reviewer was another model, {reviewer}, so this mixes role with model."
