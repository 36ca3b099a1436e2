"""Writing an experiment's file, which never replaces one that is there."""

import os
from pathlib import Path

from rolecall.core.errors import InputError


def refuse_taken(path: Path) -> None:
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"The file's name must end in .yaml; got {str(path)!r}.")
    if os.path.lexists(path):
        raise InputError(f"{path} is there already. Choose another name, or move it away.")


def write_new(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"{path} can't be written: {error.strerror}.") from None


def as_seen_from(file: Path, path: Path) -> str:
    """Paths in an experiment are relative to its file."""
    return Path(os.path.relpath(path.resolve(), file.resolve().parent)).as_posix()
