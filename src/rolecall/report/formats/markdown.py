"""Tables and paragraphs as Markdown."""

import re
from collections.abc import Sequence

from rolecall.report.grid import Grid, redacted

_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def document(grids: Sequence[Grid], methods: str) -> str:
    parts = [*map(_table, grids), f"## Methods\n\n{escaped(methods)}"]
    return "\n\n".join(parts) + "\n"


def escaped(text: str) -> str:
    words = " ".join(redacted(text).split())
    return re.sub(r"[\\`*_|\[\]~$#]", r"\\\g<0>", words).translate(_ENTITIES)


def _table(grid: Grid) -> str:
    groups = grid.groups or [""] * len(grid.headings)
    headings = [": ".join(filter(None, pair)) for pair in zip(groups, grid.headings, strict=True)]
    rule = ["---:" if numeric else "---" for numeric in grid.numeric]
    first, *rest = ([*map(escaped, row)] for row in (headings, *grid.rows, *grid.published))
    lines = "\n".join(f"| {' | '.join(row)} |" for row in (first, rule, *rest))
    return f"## {escaped(grid.title)}\n\n{lines}\n\n{escaped(grid.caption)}".rstrip()
