"""Reading the files that users bring, however their editor saved them."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO, TypeVar

from pydantic import BaseModel, ValidationError, model_validator

from rolecall.core.arguments import slug
from rolecall.core.errors import InputError

MAX_FILE_BYTES = 256 * 2**20

Model = TypeVar("Model", bound=BaseModel)

_CHUNK_CHARACTERS = 2**24
_DECODER = json.JSONDecoder(strict=False)
# Commas between records are what a JSON array has and JSONL has not.
_BETWEEN_RECORDS = re.compile(r"[\s,\ufeff\x1a]*")


class UserRecord(BaseModel):
    """A record from a user's file: keys in any letter case, null as absent, extra keys ignored."""

    @model_validator(mode="before")
    @classmethod
    def _plain_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {slug(str(key)): value for key, value in data.items() if value is not None}


@dataclass(frozen=True)
class Row:
    """One raw record, and where it stands."""

    path: Path
    line: int
    data: Any

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {problem}")

    def parse(self, model: type[Model]) -> Model:
        if not isinstance(self.data, dict):
            fields = ", ".join(n for n, f in model.model_fields.items() if f.is_required())
            raise self.error(f"a record must be an object with the fields {fields}.")
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            raise self.error(describe_invalid(error)) from None


def describe_invalid(error: ValidationError) -> str:
    """The first problem that pydantic found, as a sentence that names the field."""
    first = error.errors()[0]
    field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
    field = field.lstrip(".")
    if first["type"] == "missing":
        return f"the field {field} is missing."
    problem = first["msg"].removeprefix("Value error, ").rstrip(".")
    if not field:
        return f"{problem}."
    return f"field {field}: {problem[0].lower()}{problem[1:]}; got {repr(first['input'])[:60]}."


def first_bytes(path: Path, count: int, max_bytes: int | None = None) -> bytes:
    """The start of a file, once it is known to be readable and within the limit of size."""
    limit = max_bytes or MAX_FILE_BYTES
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file.")
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path} is over the limit of {limit // 2**20:,} MB.")
        with path.open("rb") as file:
            return file.read(count)
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from None


def first_character(path: Path, max_bytes: int | None = None) -> str:
    """The first one that is not blank, which tells JSON from a table."""
    raw = first_bytes(path, 4096, max_bytes)
    return raw.decode(_encoding(raw), errors="ignore").replace("\ufeff", "").lstrip()[:1]


def read_text(path: Path) -> str:
    """A text file in UTF-8 or UTF-16, with plain line ends."""
    with open_text(path) as file:
        return file.read()


@contextmanager
def open_text(path: Path, max_bytes: int | None = None) -> Iterator[TextIO]:
    """As `read_text`, for a file that is read a part at a time."""
    encoding = _encoding(first_bytes(path, 4, max_bytes))
    try:
        with path.open(encoding=encoding) as file:
            yield file
    except UnicodeDecodeError:
        # Guessing among the 8-bit code pages would silently change what the model is shown.
        with path.open(encoding=encoding, errors="replace") as file:
            line = next((n for n, text in enumerate(file, 1) if "\ufffd" in text), 1)
        raise Row(path, line, None).error("this is not UTF-8 text. Save it as UTF-8.") from None


def read_json_rows(path: Path, max_bytes: int | None = None) -> Iterator[Row]:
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

    def record(self) -> Row:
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
                row = Row(self.path, self.line, data)
                self._move_to(end)
                return row

    def _read_more(self) -> bool:
        held = len(self.text) - self.position
        if held > MAX_FILE_BYTES:
            problem = f"this record is over the limit of {MAX_FILE_BYTES // 2**20} MB."
            raise Row(self.path, self.line, None).error(problem)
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
        return Row(self.path, self.line, None).error(problem)


def _encoding(raw: bytes) -> str:
    if raw.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in raw[:2]:
        return "utf-16-be" if raw[0] == 0 else "utf-16-le"
    return "utf-8-sig"
