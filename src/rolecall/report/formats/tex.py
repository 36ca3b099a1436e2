"""Tables and paragraphs as a LaTeX document. A table needs only array, booktabs and graphicx."""

import re
from collections.abc import Iterator, Sequence

from rolecall.report.grid import Grid

_ROWS_ON_A_PAGE = 24
_LONGEST_ON_A_LINE = 26
_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\usepackage{array,booktabs,graphicx}
\addtolength{\textwidth}{4cm}\addtolength{\oddsidemargin}{-2cm}
\begin{document}"""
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
    tables = [table for grid in grids for table in _tables(grid)]
    # LaTeX can hold only so many floats back.
    parts = [table if n % 12 else f"{table}\n\\clearpage" for n, table in enumerate(tables, 1)]
    paragraph = f"\\section*{{Methods}}\n\\sloppy\n{escaped(methods)}"
    return "\n\n".join([_PREAMBLE, paragraph, *parts, "\\end{document}\n"])


def escaped(text: str) -> str:
    """A character that pdfLaTeX has no glyph for would stop it, so it is shown by its number."""

    def one(character: str) -> str:
        plain = " " <= character <= "~" or "À" <= character <= "ÿ"
        return _SPECIAL.get(character, character if plain else f"{{[}}U+{ord(character):04X}{{]}}")

    # Two of these would be joined into a dash or a quotation mark.
    parts = re.split(r"(?<=([-,']))(?=\1)", " ".join(text.split()))[::2]
    return "{}".join("".join(map(one, part)) for part in parts)


def _tables(grid: Grid) -> Iterator[str]:
    for start in range(0, max(1, len(grid.rows)), _ROWS_ON_A_PAGE):
        last = start + _ROWS_ON_A_PAGE >= len(grid.rows)
        caption = f"{grid.title}, continued." if start else f"{grid.title}. {grid.caption}"
        yield "\n".join(
            [
                r"\begin{table}[!htbp]\centering\small",
                f"\\caption{{{escaped(caption)}}}\\smallskip",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                f"\\begin{{tabular}}{{{''.join(_alignments(grid))}}}",
                r"\toprule",
                *_groups(grid),
                " & ".join(map(_heading, grid.headings)) + r" \\",
                r"\midrule",
                *map(_row, grid.rows[start : start + _ROWS_ON_A_PAGE]),
                *([r"\midrule", *map(_row, grid.published)] if last and grid.published else []),
                r"\bottomrule",
                r"\end{tabular}}",
                r"\end{table}",
            ]
        )


def _alignments(grid: Grid) -> Iterator[str]:
    """Long text wraps, or else it would shrink the whole table."""
    for place, numeric in enumerate(grid.numeric):
        longest = max(len(row[place]) for row in (grid.headings, *grid.rows, *grid.published))
        wrapped = r">{\raggedright\arraybackslash}p{3.4cm}"
        yield "r" if numeric else wrapped if longest > _LONGEST_ON_A_LINE else "l"


def _groups(grid: Grid) -> list[str]:
    cells, rules, column = [], [], 1
    for name, width in grid.spans:
        cells.append(f"\\multicolumn{{{width}}}{{c}}{{{escaped(name)}}}")
        rules += [f"\\cmidrule(lr){{{column}-{column + width - 1}}}"] if name else []
        column += width
    return [" & ".join(cells) + r" \\", "".join(rules)] if cells else []


def _heading(text: str) -> str:
    """With its unit beneath, to keep the column narrow."""
    name, bracket, unit = escaped(text).partition(" (")
    return f"\\shortstack[r]{{{name}\\\\({unit}}}" if bracket else name


def _row(cells: Sequence[str]) -> str:
    return " & ".join(map(escaped, cells)) + r" \\"
