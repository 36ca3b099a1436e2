"""Tables and paragraphs as a LaTeX document. A table needs only array, booktabs and graphicx."""

import re
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from rolecall.report.grid import Grid, redacted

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


def document(grids: Sequence[Grid], methods: str) -> str:
    environment = Environment(
        *("<%", "%>", "<<", ">>", "<#", "#>"),  # The usual delimiters are braces, as TeX's are.
        loader=PackageLoader("rolecall.report"),
        finalize=lambda value: escaped(str(value)),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("document.tex").render(grids=grids, methods=methods) + "\n"


def escaped(text: str) -> str:
    """A character that pdfLaTeX has no glyph for would stop it, so it is shown by its number."""

    def one(character: str) -> str:
        plain = " " <= character <= "~" or "À" <= character <= "ÿ"
        return _SPECIAL.get(character, character if plain else f"{{[}}U+{ord(character):04X}{{]}}")

    # Two of these would be joined into a dash or a quotation mark.
    parts = re.split(r"(?<=([-,']))(?=\1)", " ".join(redacted(text).split()))[::2]
    return "{}".join("".join(map(one, part)) for part in parts)
