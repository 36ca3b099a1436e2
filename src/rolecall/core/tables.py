"""Reading CSV, TSV and .xlsx as spreadsheets, pandas and R save them."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, takewhile
from logging import getLogger
from pathlib import Path
from typing import NamedTuple

from rolecall.core.errors import InputError
from rolecall.core.files import MAX_FILE_BYTES, FileRow, first_bytes, open_text
from rolecall.core.workbooks import WORKBOOK_STARTS, read_sheets

logger = getLogger(__name__)

_DELIMITERS = ",;\t|"
_MOST_LINES_ABOVE_HEADER = 1000
# A spreadsheet's errors in its main languages, and what pandas and databases write for no value.
_NO_VALUE = re.compile(
    r"#(?:N/[AD]|NV|[¡¿]?[A-ZÀ-ÖА-Я/]{3,12}0?[!?])|Err:\d{3}|<NA>|NaN|nan|NaT|NULL|\\N"
)
_INDEX_NAME = re.compile(r"(?:unnamed_0(?:_\d+)?)?")
_STRAY_QUOTE = 'Put the whole cell in quotes, and write each quote inside it twice ("").'

IsHeader = Callable[[list[str]], bool]


class _Record(NamedTuple):
    line: int
    cells: list[str]
    source: str = ""
    """The text that the cells were read from."""


@dataclass(frozen=True)
class _TableRow(FileRow):
    note: str = ""
    """Why a cell that looks filled is empty."""

    def error(self, problem: str) -> InputError:
        return super().error(f"{problem} {self.note}".strip())


def column_name(text: str) -> str:
    """A heading without its letter case and punctuation."""
    return re.sub(r"[\W_]+", "_", text.casefold()).strip("_")


def read_table_rows(
    path: Path, is_header: IsHeader, header_needs: str, max_bytes: int | None = None
) -> Iterator[FileRow]:
    """The filled rows by column name, below the first line whose names satisfy `is_header`.

    A column of row numbers is left out, and a mark for a missing value is read as an empty cell.
    """
    if first_bytes(path, 4, max_bytes) in WORKBOOK_STARTS:
        records = _sheet_records(path, is_header)
    else:
        records = _text_records(path, is_header, max_bytes)
    if (header := next(records, None)) is None:
        raise InputError(f"{path} has no header with {header_needs}")
    warned = False
    for row in _rows(path, header, records):
        if row.note and not warned:
            logger.warning(f"{path}, line {row.line}: {row.note}")
            warned = True
        yield row


def _rows(path: Path, top: _Record, records: Iterable[_Record]) -> Iterator[_TableRow]:
    header = [column_name(cell) for cell in top.cells]
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise FileRow(path, top.line, None).error(f"the column {repeated[0]} appears twice.")
    index_columns = len(list(takewhile(_INDEX_NAME.fullmatch, header)))
    from_r = top.source.startswith('"')  # R quotes all text, and writes a missing value as NA.
    for line, cells, source in records:
        if [column_name(cell[:200]) for cell in cells] == header or source.strip() == "```":
            continue  # A second file's header, or the end of a table that was pasted from a chat.
        if from_r and len(cells) == len(header) + 1 and re.match(r'"\d+"', source):
            cells = cells[1:]  # R's write.table gives the row numbers no place in the header.
        data, note = {}, ""
        for column, cell in enumerate(cells):
            name, text = header[column] if column < len(header) else "", cell.strip()
            if column < index_columns and text.isdigit():
                continue
            if _NO_VALUE.fullmatch(text) or (from_r and text == "NA" and '"NA"' not in source):
                cell, note = "", f"The column {name} holds {text}, which is read as an empty cell."
            if name:
                data[name] = cell
            elif cell.strip():
                advice = "Name it in the header"
                if column >= len(header) and source:
                    advice += ", or put text that holds the delimiter in quotes"
                problem = f"a value has no column name, in column {column + 1}. {advice}."
                raise FileRow(path, line, None).error(problem)
        if note or any(cell.strip() for cell in data.values()):
            yield _TableRow(path, line, data, note)


def _sheet_records(path: Path, is_header: IsHeader) -> Iterator[_Record]:
    """From the header on, in the one sheet that has it."""
    tables = {}
    for title, rows in read_sheets(path).items():
        for above, cells in enumerate(rows[:_MOST_LINES_ABOVE_HEADER]):
            if is_header([column_name(cell) for cell in cells]):
                tables[title] = [_Record(*row) for row in enumerate(rows[above:], above + 1)]
                break
    if len(tables) > 1:
        raise InputError(
            f"{path} has such a table in several sheets: {', '.join(tables)}. Keep one, or hide "
            "the others."
        )
    return chain(*tables.values())


def _text_records(path: Path, is_header: IsHeader, max_bytes: int | None) -> Iterator[_Record]:
    """From the header on."""

    def lines(start: int) -> Iterator[str]:
        with open_text(path, max_bytes) as file:
            yield from (line.strip("\ufeff\x1a") for line in islice(file, start, None))

    # The default is 128 kB, and one cell may hold a whole conversation.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    delimiters = "\t" + _DELIMITERS if path.suffix.lower() == ".tsv" else _DELIMITERS
    headers = (
        (above, delimiter, line.count(delimiter) + 1)
        for above, line in enumerate(islice(lines(0), _MOST_LINES_ABOVE_HEADER))
        for delimiter in delimiters
        if is_header([column_name(cell) for cell in line.split(delimiter)])
    )
    for above, delimiter, width in islice(headers, 1):
        # Spreadsheets quote the cells of a TSV, but in most other programs' a quote is just text.
        first_pass = _quoted_records(path, lines(above), above, "\t") if delimiter == "\t" else ()
        if stray := next((r for r in first_pass if _quote_problem(r, "\t", width)), None):
            for number, line in enumerate(lines(above), above + 1):
                if line.strip() and line.count("\t") + 1 < width:
                    raise FileRow(path, stray.line, None).error(_quote_problem(stray, "\t", width))
                yield _Record(number, line.rstrip("\n").split("\t"))
            return
        for record in _quoted_records(path, lines(above), above, delimiter):
            if problem := _quote_problem(record, delimiter, width):
                raise FileRow(path, record.line, None).error(problem)
            yield record


def _quoted_records(
    path: Path, lines: Iterable[str], above: int, delimiter: str
) -> Iterator[_Record]:
    taken: list[str] = []

    def watched() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    reader = csv.reader(watched(), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield _Record(above + reader.line_num - len(taken) + 1, cells, "".join(taken))
            taken.clear()
    except csv.Error as error:
        row = FileRow(path, above + reader.line_num, None)
        raise row.error(f"this is not valid CSV ({error}).") from None


def _quote_problem(record: _Record, delimiter: str, width: int) -> str:
    """What a quote that was meant as text has done to the record, if anything."""
    if '"' not in record.source:
        return ""
    source, gap = record.source.removesuffix("\n"), re.escape(delimiter)
    cell = rf' *+(?:"(?:[^"]++|"")*+" *+|(?!")[^{gap}\n]*+)'
    if not re.fullmatch(rf"{cell}(?:{gap}{cell})*+", source):
        return f"a quote is never closed, or text follows the closing one. {_STRAY_QUOTE}"
    rows = [line.split(delimiter) for line in source.split("\n") if line.strip()]
    if len(rows) < 2 or width < 2 or any(len(row) != width for row in rows):
        return ""
    # Lines of prose have commas too, but do not all begin with an id.
    starts = {re.sub(r"\d+", "0", row[0]) for row in rows}
    if delimiter == "\t" or (len(starts) == 1 and "0" in starts.pop()):
        return f"a quote joins {len(rows)} rows into one. {_STRAY_QUOTE}"
    return ""
