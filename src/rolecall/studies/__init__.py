"""How each study is run, simulated and reported. A module here with a `STUDY` is registered."""

import importlib
import inspect
import pkgutil
import random
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, get_args

from inspect_ai import Task
from inspect_ai.dataset import Sample

from rolecall.studies.section import Section

Preset = Literal["quick", "standard", "paper"]
PRESETS: tuple[Preset, ...] = get_args(Preset)


@dataclass(frozen=True)
class Prompt:
    """All that a simulated player may go by."""

    system: str
    conversation: str
    """Every other message, joined."""
    biased: bool
    """Whether to show the study's planted effect."""
    rng: random.Random


class WeighedReply(str):
    """A simulated reply, with the chance of each word that could have been its answer."""

    chances: Mapping[str, float]


@dataclass(frozen=True)
class Size:
    """A study at one size: the task's arguments, and which of its samples to run."""

    arguments: Mapping[str, Any] = field(default_factory=dict)
    limit: int | None = None
    keep: Callable[[Sample], bool] = lambda sample: True


@dataclass(frozen=True)
class CallsOf:
    """A sample whose calls are to be counted."""

    sample: Sample
    arguments: Mapping[str, Any]
    """All the task's arguments, as they were given. The task has accepted them."""
    roles: Collection[str]
    """The model roles that are bound."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Runnable:
    """What it takes to run a task under a budget, or to simulate it."""

    task: Callable[..., Task]
    scorer: str
    play: Callable[[Prompt], str | None]
    """The simulated reply, or None to a prompt of another task."""
    calls: Callable[[CallsOf], tuple[int, int]]
    """The least and the most calls that a sample can make."""
    roles: Collection[str] = ()
    """The model roles that it plays."""

    @property
    def name(self) -> str:
        """The task's name, without `rolecall/`."""
        return self.task.__name__

    @property
    def defaults(self) -> dict[str, Any]:
        parameters = inspect.signature(self.task).parameters.values()
        return {p.name: p.default for p in parameters if p.default is not p.empty}


@dataclass(frozen=True, eq=False, kw_only=True)
class Study(Runnable):
    """A task that measures effects: it has preset sizes, and a section in the report."""

    presets: Mapping[Preset, Size]
    section: Section[Any]
    experiment_name: str = ""
    """Users' experiments share one task, so each goes by a name of its own."""

    @property
    def name(self) -> str:
        return self.experiment_name or self.task.__name__


def with_second_tries(questions: int) -> tuple[int, int]:
    """The least and the most calls, where an unreadable reply is asked for once more."""
    return questions, 2 * questions


@cache
def all_studies() -> tuple[Study, ...]:
    names = (module.name for module in pkgutil.iter_modules(__path__, f"{__name__}."))
    modules = (importlib.import_module(name) for name in names)
    studies = (module.STUDY for module in modules if hasattr(module, "STUDY"))
    return tuple(sorted(studies, key=lambda study: study.name))
