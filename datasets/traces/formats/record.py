"""What an adapter hands on."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from rolecall.datasets.traces.trace import Message

STEP = "_step"
"""In an adapter's message: its step, where that is not its place in the list."""


@dataclass
class Adapted:
    fields: dict[str, Any]
    """A plain record. Only its `messages` reach a model."""
    ending: str = ""
    """What stopped the run, if not its agents."""
    outcome: str = ""
    """The field that says whether it passed, unless the user names another."""
    unshown: list[str] = field(default_factory=list)
    """What was left out, for the notes."""
    messages: list[Message] | None = None
    """In place of the record's, if they are read already."""


def has(data: Any, *keys: str) -> bool:
    return isinstance(data, dict) and all(key in data for key in keys)


def first_of(items: Any) -> Any:
    return items[0] if isinstance(items, list) and items else None


def at_step(step: int, messages: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{**message, STEP: step} for message in messages]
