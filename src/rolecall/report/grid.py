"""A table of plain text, which each format escapes and lays out in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby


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
