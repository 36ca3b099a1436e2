"""Paths that users give."""

import os
import traceback
from pathlib import Path

from rolecall.core.errors import InputError, changed


def user_path(name: str, value: object) -> Path:
    """The existing file or folder that the argument `name` meant where the command was typed."""
    if not isinstance(value, str | os.PathLike) or not str(value).strip():
        hint = " Put a path with a comma in quotes." if isinstance(value, list) else ""
        raise InputError(f"{name} must be one path; got {value!r}.{hint}")
    given = Path(value).expanduser()
    typed = given if given.is_absolute() else launch_directory() / given
    # The second place serves a user's own task file that names data lying beside it.
    for path in (typed, given.absolute()):
        if path.exists():
            return path
    raise InputError(f"{name}: there is no file or folder {typed}.")


def launch_directory() -> Path:
    """The working directory from before Inspect moved into a task file's folder.

    Inspect offers no call for it, and $PWD is stale in a subprocess or after `os.chdir`. Its
    loader, which is calling us, still holds it.
    """
    moved = False
    for frame, _ in traceback.walk_stack(None):
        if frame.f_globals.get("__name__", "").startswith("inspect_ai."):
            directory = frame.f_locals.get("root_dir")
            if isinstance(directory, Path):
                return directory
            moved |= frame.f_code.co_name == "create_tasks"
    if moved:
        raise changed("the folder that the command was typed in", "Give whole paths")
    return Path.cwd()
