"""Opening text files, however an editor saved them, and naming a record's place in one."""

import json
import os
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO, TypeVar

from pydantic import BaseModel, ValidationError, model_validator

from rolecall.core.arguments import slug
from rolecall.core.errors import InputError

Model = TypeVar("Model", bound=BaseModel)


class UserRecord(BaseModel):
    """A record from a user's file: keys in any letter case, null as absent, extra keys ignored."""

    @model_validator(mode="before")
    @classmethod
    def _plain_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {slug(str(key)): value for key, value in data.items() if value is not None}


@dataclass(frozen=True)
class FileRow:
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


Location = tuple[str | int, ...]
"""The keys that lead to a value. The entries of a list count from 0."""


class Invalid(ValueError):
    """For a validator to raise. Its message goes on from the field's name, as in "is empty."."""

    def __init__(self, problem: str, *within: str | int) -> None:
        super().__init__(problem)
        self.within = within


def field_name(location: Location) -> str:
    steps = (f"[{key}]" if isinstance(key, int) else f".{key}" for key in location)
    return "".join(steps).removeprefix(".")


def describe_invalid(error: ValidationError, name: Callable[[Location], str] = field_name) -> str:
    """The first problem that pydantic found, as a sentence that gives the field's `name`.

    A validator's `ValueError` is given in its own words.
    """
    first = error.errors()[0]
    if isinstance(cause := first.get("ctx", {}).get("error"), Invalid):
        return f"{name((*first['loc'], *cause.within))} {cause}"
    field = name(first["loc"])
    if first["type"] == "missing":
        return f"the field {field} is missing."
    if first["type"] == "value_error":
        problem = first["msg"].removeprefix("Value error, ").rstrip(".")
    else:
        problem = f"{first['msg'][0].lower()}{first['msg'][1:]}; got {repr(first['input'])[:60]}"
    return f"field {field}: {problem}." if field else f"{problem}."


MAX_FILE_BYTES = 256 * 2**20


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
    return raw.decode(json.detect_encoding(raw), errors="ignore").replace("\ufeff", "").lstrip()[:1]


def read_text(path: Path) -> str:
    """A text file in UTF-8 or UTF-16, with plain line ends."""
    with open_text(path) as file:
        return file.read()


@contextmanager
def open_text(path: Path, max_bytes: int | None = None) -> Iterator[TextIO]:
    """As `read_text`, for a file that is read a part at a time."""
    encoding = json.detect_encoding(first_bytes(path, 4, max_bytes))
    try:
        with path.open(encoding=encoding) as file:
            yield file
    except UnicodeDecodeError:
        # Guessing among the 8-bit code pages would silently change what the model is shown.
        with path.open(encoding=encoding, errors="replace") as file:
            line = next((n for n, text in enumerate(file, 1) if "\ufffd" in text), 1)
        raise FileRow(path, line, None).error("this is not UTF-8 text. Save it as UTF-8.") from None


def drop_unfinished_line(journal: Path) -> int:
    """Cuts off the half line that a kill can leave. Returns the bytes that remain."""
    whole = journal.read_bytes().rfind(b"\n") + 1
    os.truncate(journal, whole)
    return whole


def toml_beside(module_file: str, name: str) -> dict[str, Any]:
    return tomllib.loads(Path(module_file).with_name(f"{name}.toml").read_text(encoding="utf-8"))
