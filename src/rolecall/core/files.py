"""Opening text files, however an editor saved them or a kill left them."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from rolecall.core.errors import InputError
from rolecall.core.rows import FileRow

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
