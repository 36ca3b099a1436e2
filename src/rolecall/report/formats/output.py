"""Writing a report in the format that a file's name asks for."""

import csv
import io
import json
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from rolecall.core.errors import InputError
from rolecall.report.build import Report
from rolecall.report.formats import markdown, tex
from rolecall.report.formats.page import as_html
from rolecall.report.grid import Grid
from rolecall.report.methods import methods, of_comparisons
from rolecall.report.tables import comparison_table, main_table
from rolecall.report.tidy import COLUMNS, TidyRow, figure_columns, tidy_rows


def writer_for(output: Path) -> Callable[[Report], None]:
    """Checks the name first, so that a wrong one costs no wait."""
    formats: dict[str, Callable[[Report], str]] = {
        ".html": as_html,
        ".csv": as_csv,
        ".json": as_json,
        ".md": lambda report: markdown.document(_grids(report), methods(report)),
        ".tex": lambda report: tex.document(_grids(report), methods(report)),
    }
    written = formats[checked_suffix(output, formats)]
    return lambda report: write_output(output, written(report))


def as_json(report: Report) -> str:
    return json_text(tidy_rows(report))


def as_csv(report: Report) -> str:
    return csv_text(tidy_rows(report), COLUMNS)


def _grids(report: Report) -> list[Grid]:
    grids = []
    for part in report.studies:
        grids.append(main_table(part))
        if report.baselines and (part.comparisons or part.unpaired):
            grids.append(comparison_table(part, of_comparisons(report)))
    return grids


def checked_suffix(output: Path, allowed: Collection[str]) -> str:
    if output.suffix.lower() not in allowed:
        *others, last = allowed
        raise InputError(
            f"--output must end in {', '.join(others)} or {last}; got {str(output)!r}."
        )
    return output.suffix.lower()


def write_output(output: Path, text: str) -> None:
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(text, encoding="utf-8", errors="replace", newline="")
    except OSError as error:
        raise InputError(f"{output} can't be written: {error.strerror}.") from None


def json_text(rows: Sequence[TidyRow]) -> str:
    return json.dumps(rows, indent=1, ensure_ascii=False, allow_nan=False)


def csv_text(rows: Sequence[TidyRow], first_columns: Sequence[str]) -> str:
    text = io.StringIO()
    columns = figure_columns(first_columns, rows)
    writer = csv.writer(text)
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell
