"""The parts of a study's charts and tables, as data. The report draws them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from rolecall.core.files import toml_beside
from rolecall.core.stats import Estimate, Unit

Figures = Mapping[str, float]
TidyRow = dict[str, Any]

_MOST_ROWS_IN_A_COLUMN = 14


@dataclass(frozen=True)
class Point:
    series: str
    position: str | float
    value: float
    low: float | None = None
    high: float | None = None
    p: float | None = None
    panel: str = ""
    """Points with different panels are drawn side by side, on the same axes' scales."""
    dashed: bool = False
    """Whether its line is set apart from the others."""
    label: str = ""
    """In a chart of dates, what to write beside it."""

    @classmethod
    def of(cls, series: str, position: str | float, estimate: Estimate, panel: str = "") -> "Point":
        return cls(series, position, estimate.value, estimate.low, estimate.high, estimate.p, panel)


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

    kind: Literal["dots", "lines", "stacks", "grid", "dates"]
    """Dots and stacks have a row for each position. With `dates`, positions are ISO dates."""
    title: str
    points: Sequence[Point]
    values: str
    """The label of the values' axis."""
    positions: str
    """The label of the positions' axis. In a grid, positions are the columns."""
    unit: Unit = "share"
    references: Mapping[str, float] = field(default_factory=dict)
    """Lines to draw across it."""
    caption: str = ""
    rows: str = ""
    """In a grid, the label of the rows, which are the series."""
    by_verdict: bool = False
    """Whether its series are verdicts, of which each row has one."""

    @property
    def panels(self) -> list[str]:
        return list(dict.fromkeys(point.panel for point in self.points))

    @property
    def has_rows(self) -> bool:
        return self.kind in ("dots", "stacks")

    @property
    def wide(self) -> bool:
        """Whether it needs the width of a page, and not of a column."""
        rows = len({point.position for point in self.points}) if self.has_rows else 0
        return len(self.panels) > 1 or rows > _MOST_ROWS_IN_A_COLUMN


class Column(NamedTuple):
    """A column of numbers in a table."""

    figure: str
    heading: str
    unit: Unit = "share"
    group: str = ""
    published_as: str = ""
    """The column of a published table that it is set against, if that has another name."""
    interval: bool = False
    """Whether to show `figure_low` and `figure_high`. A figure that ends in `_p` is a p-value."""
    decimals: int = 1
    """For the unit `number`."""


@dataclass(frozen=True)
class Published:
    """Figures from elsewhere. They are always shown as reported, never as ours."""

    source: str
    columns: Sequence[str]
    rows: Mapping[str, Sequence[float]]
    """By name, in which " | " separates a table's labels. NaN stands for a missing figure."""

    @property
    def figures(self) -> dict[str, Figures]:
        return {
            name: {c: v for c, v in zip(self.columns, row, strict=True) if not math.isnan(v)}
            for name, row in self.rows.items()
        }


@dataclass(frozen=True)
class Table:
    """A table across a study's runs. Columns without any figure are left out."""

    title: str
    labels: Sequence[str]
    """The headings of the text columns that name a row, such as Model and Method."""
    columns: Sequence[Column]
    rows: Mapping[tuple[str, ...], Mapping[str, float | str]]
    """By their labels. A text is shown as it is."""
    caption: str = ""
    published: Sequence[Published] = ()


@dataclass(frozen=True)
class Contested:
    """A case on which the roles disagree."""

    sample_id: str
    disagreement: float
    views: Mapping[str, tuple[str, str]]
    """Each role's answers and reason."""


PUBLISHED = {
    name: [Published(**table) for table in tables]
    for name, tables in toml_beside(__file__, "published").items()
}
