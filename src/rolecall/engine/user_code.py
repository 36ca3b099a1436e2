"""Loads what a user names as `FILE.py:NAME`, with a digest that changes when they edit it."""

import ast
import hashlib
import importlib.util
import inspect
import os
import re
import sys
from collections.abc import Iterable
from contextlib import chdir
from dataclasses import dataclass
from functools import cache, cached_property, partial, reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from rolecall.core.arguments import instead_of
from rolecall.core.files import Invalid
from rolecall.core.redaction import redact

REFERENCE = re.compile(r"(?P<place>.+)[:@](?P<name>[\w.]+)")


@dataclass(frozen=True)
class UserCode:
    value: Any
    """Or its name in Inspect's registry."""
    label: str
    files: frozenset[Path] = frozenset()
    """Those whose edits make its stored answers stale."""
    folder: Path = Path()

    @cached_property
    def digest(self) -> str:
        return digest_of(self.files) if self.files else ""


@dataclass(frozen=True)
class _Loaded:
    module: ModuleType
    files: frozenset[Path]
    digest: str


_loaded: dict[tuple[Path, Path | str], _Loaded] = {}
_read_on_import: list[set[Path]] = []


def user_code(given: object, folder: Path) -> UserCode:
    """From `FILE.py:NAME`, `FILE.py@NAME`, `MODULE:NAME`, a registered name or the thing itself."""
    if not isinstance(given, str):
        return UserCode(given, getattr(given, "__name__", type(given).__name__), _files_of(given))
    if not (reference := REFERENCE.fullmatch(given.strip())):
        if given.strip().endswith(".py"):
            raise Invalid(f"must name something in the file, as in {given.strip()}:reply.")
        return UserCode(given.strip(), given.strip())
    place, name = reference.groups()
    try:
        if place.endswith(".py"):
            if not (file := (folder / Path(place).expanduser()).resolve()).is_file():
                raise Invalid(f"names {file}, and there is no such file.")
            loaded = _load(file, folder := file.parent)
        else:
            loaded = _load(place, folder)
        module, files = loaded.module, loaded.files
    except Invalid:
        raise
    except (Exception, SystemExit) as error:  # It is the user's code, and may raise anything.
        raise Invalid(redact(f"names {place}, which failed to load: {error!r}.").text) from None
    try:
        return UserCode(reduce(getattr, name.split("."), module), reference[0], files, folder)
    except AttributeError:
        known = [key for key, value in vars(module).items() if callable(value)]
        raise Invalid(f"names {name}, which is not in {place}. {instead_of(name, known)}") from None


def _load(place: Path | str, folder: Path) -> _Loaded:
    """Once, and again after an edit. What counts is its own modules and the files they read."""
    if (earlier := _loaded.get((folder, place))) and earlier.digest == digest_of(earlier.files):
        return earlier
    # Python would keep a helper as it was before the edit, or another app's of the same name.
    # A module that is named as one is otherwise kept, as the caller may have set it up.
    stale = {
        str(path)
        for (where, _), loaded in _loaded.items()
        if isinstance(place, Path) or where != folder or loaded.digest != digest_of(loaded.files)
        for path in loaded.files
    }
    for name, module in list(sys.modules.items()):
        if getattr(module, "__dict__", {}).get("__file__") in stale:
            del sys.modules[name]
    _importable(folder)
    _watch_reads()
    read: set[Path] = set()
    _read_on_import.append(read)
    try:
        module = _executed(place) if isinstance(place, Path) else importlib.import_module(place)
    finally:
        _read_on_import.pop()
    code = modules_of(place, folder, set()) if isinstance(place, Path) else _files_of(module)
    files = frozenset([*code, *(path for path in read if _is_data(path, folder))])
    _loaded[folder, place] = _Loaded(module, files, digest_of(files))
    return _loaded[folder, place]


def _executed(file: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"rolecall_user_{file.stem}", file)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    with chdir(file.parent):  # As Inspect loads a task's file.
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module


def _importable(folder: Path) -> None:
    """For good, since a function may import when it is called."""
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
    importlib.invalidate_caches()


@cache
def _watch_reads() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        is_read = event == "open" and _read_on_import and arguments[1] == "r"
        if is_read and isinstance(arguments[0], str | os.PathLike):
            _read_on_import[-1].add(Path(arguments[0]).absolute())

    sys.addaudithook(note)


def _is_data(path: Path, folder: Path) -> bool:
    """A prompt or a setting of the app. A key in `.env` may be rotated, and a library updated."""
    if not path.is_relative_to(folder) or not path.is_file() or path.suffix in (".py", ".pyc"):
        return False
    parts = path.relative_to(folder).parts
    return not any(part.startswith(".") or part == "site-packages" for part in parts)


def modules_of(file: Path, root: Path, found: set[Path]) -> set[Path]:
    """The file and all that it imports from under `root`, also inside functions."""
    found.add(file)
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
            for alias in node.names:
                path = file.parents[level - 1] if level else root
                for part in filter(None, f"{package}.{alias.name}".split(".")):
                    path /= part
                    for module in path.with_suffix(".py"), path / "__init__.py":
                        if module not in found and module.is_file():
                            modules_of(module, root, found)
    return found


def _files_of(thing: Any) -> frozenset[Path]:
    """The module that defines it, if that has a file, and what it imports from its own project."""
    module = inspect.getmodule(thing.func if isinstance(thing, partial) else thing)
    file = Path(getattr(module, "__file__", None) or "")
    if module is None or file.suffix != ".py" or not file.is_file():
        return frozenset()
    if not {"site-packages", "dist-packages"}.isdisjoint(file.parts):
        return frozenset([file])  # From there, its imports would lead through every library.
    depth = module.__name__.count(".") + (file.name == "__init__.py")
    return frozenset(modules_of(file, file.parents[depth], set()))


def digest_of(files: Iterable[Path]) -> str:
    contents = (path.read_bytes() if path.exists() else b"" for path in sorted(files))
    return hashlib.sha256(b"\0".join(contents)).hexdigest()[:8]
