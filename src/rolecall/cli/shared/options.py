"""Reading the values of options, and the examples that end each command's help."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import yaml

from rolecall.core.errors import InputError


def examples(*commands: str) -> str:
    heading = "Examples:" if len(commands) > 1 else "Example:"
    # Click does not rewrap a paragraph that starts with \b.
    return "\n".join(["\b", heading, *(f"  {command}" for command in commands)])


class _Amount(click.FloatRange):
    """`nan` lies in any of click's ranges."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value!r} is not a number.", param, ctx)
        return number


AMOUNT = _Amount(min=0)


def text_pairs(option: str, given: Sequence[str]) -> list[tuple[str, str]]:
    pairs = [pair.partition("=") for pair in given]
    for name, equals, value in pairs:
        if not (name and value):
            raise InputError(f"{option} takes name=value; got {name + equals + value!r}.")
    return [(name.strip(), value.strip()) for name, _, value in pairs]


def typed_values(option: str, given: Sequence[str]) -> dict[str, Any]:
    """Read as Inspect reads them. A model argument with commas is a list."""
    values: dict[str, Any] = {}
    for name, text in text_pairs(option, given):
        value = yaml_value(option, text)
        if option == "-M" and isinstance(value, str) and "," in value:
            value = value.split(",")
        if values.setdefault(name.replace("-", "_"), value) != value:
            raise InputError(f"{option} {name} is given twice. For a list, write {name}=a,b.")
    return values


def yaml_value(option: str, text: str) -> Any:
    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{option} has a value that is not valid YAML: {error}") from None


def refuse_taken(path: Path) -> None:
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"The file's name must end in .yaml; got {str(path)!r}.")
    if os.path.lexists(path):
        raise InputError(f"{path} already exists. Choose another name, or move it away.")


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
