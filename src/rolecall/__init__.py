"""Does a model's judgement change with who it is told it is, or who it is told it faces?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rolecall.report.analyse import analyse
    from rolecall.tasks.experiment import Experiment

__all__ = ["Experiment", "analyse"]

_HOMES = {"Experiment": "rolecall.tasks.experiment", "analyse": "rolecall.report.analyse"}


def __getattr__(name: str) -> Any:
    """Inspect imports this package in every run of any eval, so nothing loads until it is used."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
