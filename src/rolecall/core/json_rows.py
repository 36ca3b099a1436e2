"""Reading JSON and JSONL a record at a time, with the line that each stands on."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from rolecall.core.errors import InputError
from rolecall.core.files import MAX_FILE_BYTES, FileRow, first_character, open_text

_CHUNK_CHARACTERS = 2**24
_DECODER = json.JSONDecoder(strict=False)
# Commas between records are what a JSON array has and JSONL has not.
_BETWEEN_RECORDS = re.compile(r"[\s,\ufeff\x1a]*")


def read_json_rows(path: Path, max_bytes: int | None = None) -> Iterator[FileRow]:
    """The records of a JSONL file. Indented records, or one JSON array of them, read the same.

    Only a part of the file is in memory at a time.
    """
    with open_text(path, max_bytes) as file:
        scanner = _JsonScanner(path, file)
        in_array = scanner.enter_array()
        empty = True
        while scanner.peek() not in ("", "]" if in_array else ""):
            empty = False
            yield scanner.record()
        if in_array:
            scanner.leave_array()
    if empty:
        raise InputError(f"{path} holds no records.")


def holds_json(path: Path) -> bool:
    """And not a table."""
    return path.suffix.lower() in (".json", ".jsonl") or first_character(path) in ("{", "[")


class _JsonScanner:
    def __init__(self, path: Path, file: TextIO) -> None:
        self.path, self.file = path, file
        self.text, self.position, self.line = "", 0, 1

    def peek(self) -> str:
        """Moves to the next record. Returns its first character, or "" at the end of the file."""
        while True:
            self._move_to(self._after_gap(self.position))
            if self.position < len(self.text) or not self._read_more():
                return self.text[self.position : self.position + 1]

    def enter_array(self) -> bool:
        """Steps into an array around the records. A list that is one line of many is a record."""
        if self.peek() != "[":
            return False
        end = self.text.find("\n", self.position)
        if end >= 0 and self._after_gap(end) < len(self.text):
            with suppress(ValueError, RecursionError):
                _DECODER.decode(self.text[self.position : end].rstrip(", \t"))
                return False
        self.position += 1
        return True

    def leave_array(self) -> None:
        if not self.peek():
            raise self._invalid("the list is never closed")
        self.position += 1
        if self.peek():
            raise self._invalid("text follows the end of the list")

    def record(self) -> FileRow:
        while True:
            try:
                data, end = _DECODER.raw_decode(self.text, self.position)
            except json.JSONDecodeError as error:
                # The text may just have run out, in a string or within a token of its end.
                ran_out = error.msg.startswith("Unterminated") or len(self.text) - error.pos < 16
                if ran_out and self._read_more():
                    continue
                below = self.text.count("\n", self.position, error.pos)
                where = f", on line {self.line + below}" if below > 1 else ""
                raise self._invalid(error.msg.removesuffix(" starting at") + where) from None
            except (ValueError, RecursionError):
                raise self._invalid("too large or nested too deep") from None
            if len(self.text) - end >= 16 or not self._read_more():
                row = FileRow(self.path, self.line, data)
                self._move_to(end)
                return row

    def _read_more(self) -> bool:
        held = len(self.text) - self.position
        if held > MAX_FILE_BYTES:
            problem = f"this record is over the limit of {MAX_FILE_BYTES // 2**20} MB."
            raise FileRow(self.path, self.line, None).error(problem)
        # Doubling keeps the repeated tries at one long record linear.
        more = self.file.read(max(_CHUNK_CHARACTERS, min(held, MAX_FILE_BYTES + 1 - held)))
        if more:
            self.text, self.position = self.text[self.position :] + more, 0
        return bool(more)

    def _move_to(self, position: int) -> None:
        self.line += self.text.count("\n", self.position, position)
        self.position = position

    def _after_gap(self, position: int) -> int:
        gap = _BETWEEN_RECORDS.match(self.text, position)
        return gap.end() if gap else position

    def _invalid(self, why: str) -> InputError:
        problem = f"this is not valid JSON ({why}). Write one JSON object to a line."
        return FileRow(self.path, self.line, None).error(problem)
