"""Writing a report in the format that a file's name asks for."""

import csv
import io
import json
from collections.abc import Callable
from pathlib import Path

from rolecall.core.errors import InputError
from rolecall.report.build import Report
from rolecall.report.page import as_html
from rolecall.report.tidy import COLUMNS, tidy_rows


def writer_for(output: Path) -> Callable[[Report], None]:
    """Checks the name first, so that a wrong one costs no wait."""
    formats = {".html": as_html, ".csv": as_csv, ".json": as_json}
    if output.suffix.lower() not in formats:
        raise InputError(f"--output must end in .html, .csv or .json; got {str(output)!r}.")

    def write(report: Report) -> None:
        text = formats[output.suffix.lower()](report)
        try:
            output.parent.mkdir(parents=True, exist_ok=True)
            output.write_text(text, encoding="utf-8", errors="replace", newline="")
        except OSError as error:
            raise InputError(f"{output} can't be written: {error.strerror}.") from None

    return write


def as_json(report: Report) -> str:
    return json.dumps(tidy_rows(report), indent=1, ensure_ascii=False, allow_nan=False)


def as_csv(report: Report) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS)
    writer.writeheader()
    for row in tidy_rows(report):
        writer.writerow({column: _inert(cell) for column, cell in row.items()})
    return text.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell
