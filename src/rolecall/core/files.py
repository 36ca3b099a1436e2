"""Reading the files that users bring, however their editor saved them."""

import codecs
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError, model_validator

from rolecall.core.arguments import slug
from rolecall.core.errors import InputError

MAX_FILE_BYTES = 256 * 2**20

Model = TypeVar("Model", bound=BaseModel)

# Commas and brackets between records are what a JSON array has and JSONL has not.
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


def read_text(path: Path) -> str:
    """A text file in UTF-8 or UTF-16, with plain line ends."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file.")
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES // 2**20} MB.")
        raw = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from None
    try:
        text = raw.decode(_encoding(raw))
    except UnicodeDecodeError as error:
        # Guessing among the 8-bit code pages would silently change what the model is shown.
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: this is not UTF-8 text. Save it as UTF-8."
        ) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_json_rows(path: Path) -> Iterator[Row]:
    """The records of a JSONL file. Indented records, or one JSON array of them, read the same."""
    text = read_text(path).strip("\ufeff").rstrip("\x1a \t\n")
    position = _skip(text, 0)
    if text.startswith("[", position) and text.endswith("]"):
        text, position = text[:-1], _skip(text, position + 1)
    if position == len(text):
        raise InputError(f"{path} holds no records.")
    decoder = json.JSONDecoder(strict=False)
    line, counted = 1, 0
    while position < len(text):
        line += text.count("\n", counted, position)
        counted = position
        try:
            data, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            why = error.msg if isinstance(error, json.JSONDecodeError) else "too large or too deep"
            problem = f"this is not valid JSON ({why}). Write one JSON object to a line."
            raise Row(path, line, None).error(problem) from None
        yield Row(path, line, data)
        position = _skip(text, position)


def _skip(text: str, position: int) -> int:
    gap = _BETWEEN_RECORDS.match(text, position)
    return gap.end() if gap else position


def _encoding(raw: bytes) -> str:
    if raw.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in raw[:2]:
        return "utf-16-be" if raw[0] == 0 else "utf-16-le"
    return "utf-8-sig"
