"""How a record points to one model call in its sample, so that a report can quote the call."""

from typing import NamedTuple

METADATA_KEY = "rolecall_call"
"""Where a question's last message holds the `agent`, `step` and `draw` that it was asked with."""


class Call(NamedTuple):
    record: object
    """The sample's record: the very object that the study was given, and not a copy."""
    agent: str
    step: str | int = 0
    draw: int = 0
    part: str = ""
    """Which call this is, if the outcome took many: "the seller's first move"."""
