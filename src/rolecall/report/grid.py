"""A table of plain text, which each format escapes and lays out in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, groupby


@dataclass(frozen=True)
class Grid:
    title: str
    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[bool]
    """For each column."""
    groups: Sequence[str] = ()
    """For each column, a heading that it shares with its neighbours."""
    published: Sequence[Sequence[str]] = ()
    """Rows from elsewhere, which go beneath."""

    @property
    def spans(self) -> list[tuple[str, int]]:
        """Each group and its width. None at all if no column has one."""
        groups = self.groups if any(self.groups) else ()
        return [(name, len(list(columns))) for name, columns in groupby(groups)]

    def without_empty_columns(self) -> "Grid":
        filled = [any(column) for column in zip(*self.rows, *self.published, strict=True)]
        return replace(
            self,
            headings=list(compress(self.headings, filled)),
            rows=[list(compress(row, filled)) for row in self.rows],
            numeric=list(compress(self.numeric, filled)),
            groups=list(compress(self.groups, filled)),
            published=[list(compress(row, filled)) for row in self.published],
        )
