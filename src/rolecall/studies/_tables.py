"""A study's main table, laid out as in its paper."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from rolecall.core._analysis import Unit

if TYPE_CHECKING:
    from rolecall.studies.results import Published, Run

Figures = Mapping[str, float]


class Column(NamedTuple):
    figure: str
    heading: str
    unit: Unit = "share"
    group: str = ""
    published_as: str = ""
    """The column of a published table that it is set against, if that has another name."""
    interval: bool = False


@dataclass(frozen=True)
class MainTable:
    """Each of a study's findings gets a column after these, with its interval."""

    columns: Sequence[Column] = ()
    rows: Callable[["Run[Any]", Figures], Mapping[str, Figures]] = lambda run, metrics: {
        "": metrics
    }
    """From a run and its metrics: the figures of each of its rows, by the row's method."""
    method: str = "Method"
    """The heading of that."""
    findings: int | None = 1
    """How many of them, or with None all."""
    published: Sequence["Published"] | None = None
    """In place of the section's, where those are laid out otherwise."""
