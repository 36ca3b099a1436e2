"""Writing a report in the format that a file's name asks for."""

import csv
import io
import json
import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from rolecall.core.errors import InputError
from rolecall.core.outputs import check_writable, write_output
from rolecall.report.build import Report
from rolecall.report.formats import markdown, tex
from rolecall.report.formats.figures import FigureFile
from rolecall.report.formats.page import as_html
from rolecall.report.grid import Grid, listed, safe_row
from rolecall.report.methods import methods
from rolecall.report.tables import comparison_table, further_tables, main_table
from rolecall.report.tidy import COLUMNS, figure_columns, tidy_rows
from rolecall.studies.display import TidyRow

ROW_FORMATS = (".csv", ".json")
DOCUMENT_FORMATS = {".md": markdown.document, ".tex": tex.document}
REPORT_FORMATS = (".html", *ROW_FORMATS, *DOCUMENT_FORMATS)


def write_report(
    output: Path, report: Report, with_decisions: bool = False, figures: Sequence[FigureFile] = ()
) -> None:
    """A TeX or Markdown document also shows the `figures`."""
    suffix = checked_suffix(output, REPORT_FORMATS)
    if suffix in ROW_FORMATS:
        write_rows(output, tidy_rows(report, with_decisions), COLUMNS)
    elif suffix in DOCUMENT_FORMATS:
        blocks: list[Grid | FigureFile] = []
        for part in report.studies:
            compared = comparison_table(part, report) if part.planned_comparisons else None
            blocks += filter(None, [main_table(part), *further_tables(part), compared])
            blocks += (
                replace(figure, stem=Path(os.path.relpath(figure.stem, output.parent)))
                for figure in figures
                if figure.part is part
            )
        write_output(output, DOCUMENT_FORMATS[suffix](blocks, methods(report)))
    else:
        write_output(output, as_html(report))


def checked_suffix(output: Path, allowed: Collection[str]) -> str:
    """The output's format, once it is known that the file may be written."""
    if output.suffix.lower() not in allowed:
        raise InputError(f"--output must end in {listed(allowed, 'or')}; got {str(output)!r}.")
    check_writable(output)
    return output.suffix.lower()


def write_rows(output: Path, rows: Sequence[TidyRow], first_columns: Sequence[str] = ()) -> None:
    """Write tidy rows as JSON if the file's name asks for that, and else as CSV."""
    text, rows = io.StringIO(), list(map(safe_row, rows))
    if output.suffix.lower() == ".json":
        json.dump(rows, text, indent=1, ensure_ascii=False, allow_nan=False)
    else:
        columns, writer = figure_columns(first_columns, rows), csv.writer(text)
        writer.writerow(map(_inert, columns))
        writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)
    write_output(output, text.getvalue())


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell
