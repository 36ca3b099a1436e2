"""Paths that users give."""

import os
import sys
from pathlib import Path

import click

from rolecall.core.errors import InputError

# Inspect loads rolecall before it moves into a task file's folder to build that task.
_FIRST_DIRECTORY, _FIRST_IMPORT_PATHS = Path.cwd(), len(sys.path)


def user_path(name: str, value: object) -> Path:
    """The existing file or folder that the argument `name` meant where the command was typed."""
    if not isinstance(value, str | os.PathLike) or not str(value).strip():
        hint = " Put a path with a comma in quotes." if isinstance(value, list) else ""
        raise InputError(f"{name} must be one path; got {value!r}.{hint}")
    given = Path(value).expanduser()
    here = given.absolute()
    typed = _FIRST_DIRECTORY / given if _in_task_folder() else here
    # The second place serves a user's own task file that names data lying beside it.
    existing = [path for path in (typed, here) if path.exists()]
    if not existing:
        raise InputError(f"{name}: there is no file or folder {typed}.")
    # A program, unlike a command line, may have changed its directory since it loaded rolecall.
    if not existing[0].samefile(existing[-1]) and not click.get_current_context(silent=True):
        raise InputError(f"{name} could mean {typed} or {here}. Give the whole path.")
    return existing[0]


def _in_task_folder() -> bool:
    """Whether Inspect has moved into a task file's folder, which it adds to the import path."""
    added = sys.path[_FIRST_IMPORT_PATHS:]
    return any((_FIRST_DIRECTORY / entry).resolve() == Path.cwd() for entry in added)
