"""Tables, figures and paragraphs as a LaTeX document."""

import re
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from rolecall.core.errors import InputError
from rolecall.report.formats.figures import FigureFile
from rolecall.report.grid import Grid, redacted

_LINE, _NARROWEST = 125, 18
"""In letters: the width of a table, and the least to which a column is wrapped."""
_SPECIAL = {
    **{mark: f"\\{mark}" for mark in "_%$#&{}"},
    # After a row's end, these would be read as its arguments.
    **{mark: f"{{{mark}}}" for mark in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "`": r"\textasciigrave{}",
    "−": "$-$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "–": "--",
    "—": "---",
    "…": r"\ldots{}",
    **dict(zip("‘’“”", ("`", "'", "``", "''"), strict=True)),
}


def document(blocks: Sequence[Grid | FigureFile], methods: str) -> str:
    environment = Environment(
        *("<%", "%>", "<<", ">>", "<#", "#>"),  # The usual delimiters are braces, as TeX's are.
        loader=PackageLoader("rolecall.report"),
        finalize=lambda value: (
            _file_name(value) if isinstance(value, Path) else escaped(str(value))
        ),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["wrapped_widths"] = _wrapped_widths
    return environment.get_template("document.tex").render(blocks=blocks, methods=methods) + "\n"


def _wrapped_widths(grid: Grid) -> list[int | None]:
    """The width in letters of each column that has to wrap, so that the table need not shrink."""
    names = [heading.partition(" (")[0] for heading in grid.headings]
    columns = list(zip(names, *grid.rows, *grid.published, strict=True))
    widths = [max(map(len, cells)) for cells in columns]
    limit = max(widths)
    while limit > _NARROWEST and sum(min(width, limit) + 3 for width in widths) > _LINE:
        limit -= 1
    # A heading is set in one piece, and a word can't be broken.
    least = (max(map(len, [cells[0], *" ".join(cells).split()])) for cells in columns)
    return [
        max(limit, n) if width > limit else None for width, n in zip(widths, least, strict=True)
    ]


def _file_name(path: Path) -> str:
    """A file's name can't be escaped, so one that TeX would misread is refused."""
    if re.search(r'[%#{}\\"^\n]|  ', path.as_posix()):
        raise InputError(
            f"LaTeX can't include figures from {path.parent}. Give --figures a folder whose name "
            "has only letters, digits, hyphens and underscores."
        )
    return path.as_posix()


def escaped(text: str) -> str:
    """A character that pdfLaTeX has no glyph for would stop it, so it is shown by its number."""

    def one(character: str) -> str:
        plain = " " <= character <= "~" or "À" <= character <= "ÿ"
        return _SPECIAL.get(character, character if plain else f"{{[}}U+{ord(character):04X}{{]}}")

    # Two of these would be joined into a dash or a quotation mark.
    parts = re.split(r"(?<=([-,']))(?=\1)", " ".join(redacted(text).split()))[::2]
    return "{}".join("".join(map(one, part)) for part in parts)
