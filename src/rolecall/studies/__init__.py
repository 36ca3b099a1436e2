"""What the top layer knows of each study. A module here that has a `STUDY` is registered."""

import importlib
import pkgutil
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache


@dataclass(frozen=True)
class Prompt:
    """All that a simulated player may go by."""

    system: str
    conversation: str
    """Every other message, joined."""
    biased: bool
    """Whether to show the study's planted effect."""
    rng: random.Random


@dataclass(frozen=True)
class Study:
    name: str
    """The task's name, without `rolecall/`."""
    play: Callable[[Prompt], str | None]
    """The simulated reply, or None to a prompt of another study."""


@cache
def all_studies() -> tuple[Study, ...]:
    names = (module.name for module in pkgutil.iter_modules(__path__, f"{__name__}."))
    modules = (importlib.import_module(name) for name in names)
    return tuple(module.STUDY for module in modules if hasattr(module, "STUDY"))
