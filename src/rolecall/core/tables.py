"""Reading CSV as spreadsheets save it: any delimiter, under a title, with empty rows."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from rolecall.core.errors import InputError
from rolecall.core.files import MAX_FILE_BYTES, FileRow, open_text

_DELIMITERS = ",;\t|"
_MOST_LINES_ABOVE_HEADER = 1000


def column_name(text: str) -> str:
    """A heading without its letter case and punctuation."""
    return re.sub(r"[\W_]+", "_", text.casefold()).strip("_")


def read_table_rows(
    path: Path,
    is_header: Callable[[list[str]], bool],
    header_needs: str,
    max_bytes: int | None = None,
) -> Iterator[FileRow]:
    """The filled rows by column name, below the first line whose names satisfy `is_header`."""
    # The default is 128 kB, and one cell may hold a whole conversation.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    with open_text(path, max_bytes) as file:
        lines = (line.strip("\ufeff\x1a") for line in file)
        for number, line in zip(range(_MOST_LINES_ABOVE_HEADER), lines, strict=False):
            for delimiter in _DELIMITERS:
                if is_header([column_name(cell) for cell in line.split(delimiter)]):
                    yield from _rows(path, chain([line], lines), number, delimiter)
                    return
    raise InputError(f"{path} has no header with {header_needs}")


def _rows(path: Path, lines: Iterable[str], above: int, delimiter: str) -> Iterator[FileRow]:
    ended = False

    def watched() -> Iterator[str]:
        nonlocal ended
        yield from lines
        ended = True

    reader = csv.reader(watched(), delimiter=delimiter, skipinitialspace=True)
    try:
        header = [column_name(cell) for cell in next(reader)]
        if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
            raise FileRow(path, above + 1, None).error(f"the column {repeated[0]} appears twice.")
        line = above + reader.line_num + 1
        for cells in reader:
            row = FileRow(path, line, dict(zip(header, cells, strict=False)))
            line = above + reader.line_num + 1
            if ended:  # Only an open quote makes the reader look past the last line for a row.
                raise row.error("a quote is never closed.")
            filled = [column for column, cell in enumerate(cells) if cell.strip()]
            if any(column >= len(header) or not header[column] for column in filled):
                raise row.error(
                    f"a value has no column name. Put text with {delimiter!r} in quotes."
                )
            if filled and [column_name(cell[:200]) for cell in cells] != header:
                yield row
    except csv.Error as error:
        raise FileRow(path, above + reader.line_num, None).error(
            f"this is not CSV ({error})."
        ) from None
