"""Paths that users give."""

import os
import sys
from inspect import currentframe
from pathlib import Path

from rolecall.core.errors import InputError

_left_by_inspect: list[str] = []
"""The working directories that Inspect has left and will come back to."""


def user_path(name: str, value: object) -> Path:
    """The existing file or folder that the argument `name` meant where the command was typed."""
    if not isinstance(value, str | os.PathLike) or not str(value).strip():
        hint = " Put a path with a comma in quotes." if isinstance(value, list) else ""
        raise InputError(f"{name} must be one path; got {value!r}.{hint}")
    given = Path(value).expanduser()
    typed = Path(*_left_by_inspect[:1], given).absolute()
    # The second place serves a user's own task file that names data lying beside it.
    for path in (typed, given.absolute()):
        if path.exists():
            return path
    raise InputError(f"{name}: there is no file or folder {typed}.")


def _follow_inspect(event: str, arguments: tuple[object, ...]) -> None:
    """Inspect moves into a task file's folder to build it, and has no call that says from where."""
    if event != "os.chdir" or not (frame := currentframe()) or not frame.f_back:
        return
    if not frame.f_back.f_globals.get("__name__", "").startswith("inspect_ai."):
        return
    if _left_by_inspect[-1:] == [arguments[0]]:
        _left_by_inspect.pop()
    else:
        _left_by_inspect.append(str(Path.cwd()))


sys.addaudithook(_follow_inspect)
