"""The cells of an Excel workbook, as text."""

import re
import warnings
from datetime import datetime, time
from pathlib import Path
from typing import Any

from rolecall.core.errors import InputError

WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
"""The first bytes of .xlsx and .ods, and of .xls or a workbook with a password."""


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """The rows of each visible sheet. A formula gives the value that was saved with it."""
    from openpyxl import load_workbook

    try:
        # It warns of the styles and validations that it would lose in saving.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            sheets = {}
            for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # Some programs state a size that is too small.
                    sheets[sheet.title] = [list(map(_shown, row)) for row in sheet.iter_rows()]
            return sheets
    except Exception as error:  # The library has no one error for a damaged file.
        raise InputError(
            f"{path} can't be read as a workbook ({error}). Save it as .xlsx or CSV, without a "
            "password."
        ) from None


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        if cell.number_format.endswith("%"):
            return f"{100 * value:.15g}%"
        if re.fullmatch("0+", cell.number_format):  # As for a postcode.
            return f"{value:0{len(cell.number_format)}.0f}"
        return f"{value:.15g}" if isinstance(value, float) else str(value)
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return "" if value is None else str(value).replace("_x000D_", "").replace("\r\n", "\n")
