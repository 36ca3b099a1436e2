"""The parts of a study's charts and tables, as data. The report draws them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from rolecall.core.files import toml_beside
from rolecall.core.stats import Estimate, Unit

Figures = Mapping[str, float]
TidyRow = dict[str, Any]


@dataclass(frozen=True)
class Point:
    series: str
    position: str | float
    value: float
    low: float | None = None
    high: float | None = None
    p: float | None = None

    @classmethod
    def of(cls, series: str, position: str | float, estimate: Estimate) -> "Point":
        return cls(series, position, estimate.value, estimate.low, estimate.high, estimate.p)


def points_of(by_series: Mapping[str, Mapping[Any, Estimate]]) -> list[Point]:
    """A point for each estimate, from each series' estimates by position."""
    return [
        Point.of(series, position, estimate)
        for series, by_position in by_series.items()
        for position, estimate in by_position.items()
    ]


@dataclass(frozen=True)
class Chart:
    """A chart as data, so that the page and the tidy tables show the same figures."""

    kind: Literal["dots", "lines", "stacks", "grid"]
    title: str
    points: Sequence[Point]
    values: str
    """The name of the values' axis."""
    positions: str = ""
    """The name of the positions' axis. In a grid, those are the columns and the series the rows."""
    unit: Unit = "share"
    references: Mapping[str, float] = field(default_factory=dict)
    """Lines to draw across it."""
    caption: str = ""
    dashed: Collection[str] = ()
    """The series whose lines are set apart."""
    by_verdict: bool = False
    """Whether its series are verdicts, of which each row has one."""


class Column(NamedTuple):
    """A column of a study's main table."""

    figure: str
    heading: str
    unit: Unit = "share"
    group: str = ""
    published_as: str = ""
    """The column of a published table that it is set against, if that has another name."""
    interval: bool = False


@dataclass(frozen=True)
class Published:
    """Figures from elsewhere. They are always shown as reported, never as ours."""

    source: str
    columns: Sequence[str]
    rows: Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Contested:
    """A case on which the roles disagree."""

    sample_id: str
    disagreement: float
    views: Mapping[str, tuple[str, str]]
    """Each role's answers and reason."""


PUBLISHED = {
    study: [Published(**table) for table in tables]
    for study, tables in toml_beside(__file__, "published").items()
}
