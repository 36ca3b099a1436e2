"""The designs that a game can be played in: our own, or that of its paper's authors."""

from typing import Any, Literal, get_args

Design = Literal["default", "paper"]

DESIGNS: tuple[Design, ...] = get_args(Design)


def without_default_design(metadata: dict[str, Any]) -> dict[str, Any]:
    """A run is resumed only if its samples' metadata is the same, and older runs name none."""
    return {key: value for key, value in metadata.items() if (key, value) != ("design", "default")}
