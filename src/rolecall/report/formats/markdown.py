"""Tables, figures and paragraphs as Markdown."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from rolecall.report.formats.figures import FigureFile
from rolecall.report.grid import Grid, redacted

_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def document(blocks: Sequence[Grid | FigureFile], methods: str) -> str:
    parts = (_table(block) if isinstance(block, Grid) else _figure(block) for block in blocks)
    return "\n\n".join([*parts, f"## Methods\n\n{escaped(methods)}"]) + "\n"


def escaped(text: str) -> str:
    words = " ".join(redacted(text).split())
    return re.sub(r"[\\`*_|\[\]~$#]", r"\\\g<0>", words).translate(_ENTITIES)


def _figure(figure: FigureFile) -> str:
    title, link = escaped(figure.title), quote(f"{figure.stem.as_posix()}.svg")
    return f"## {title}\n\n![{title}]({link})\n\n{escaped(figure.chart.caption)}".rstrip()


def _table(grid: Grid) -> str:
    groups = grid.groups or [""] * len(grid.headings)
    headings = [": ".join(filter(None, pair)) for pair in zip(groups, grid.headings, strict=True)]
    rule = ["---:" if numeric else "---" for numeric in grid.numeric]
    first, *rest = ([*map(escaped, row)] for row in (headings, *grid.rows, *grid.published))
    lines = "\n".join(f"| {' | '.join(row)} |" for row in (first, rule, *rest))
    return f"## {escaped(grid.title)}\n\n{lines}\n\n{escaped(grid.caption)}".rstrip()
