"""Options that are repeated as `NAME=VALUE`."""

from collections.abc import Sequence
from typing import Any

import yaml

from rolecall.core.errors import InputError


def text_pairs(option: str, given: Sequence[str]) -> list[tuple[str, str]]:
    pairs = [each.partition("=") for each in given]
    for name, equals, value in pairs:
        if not (name and value):
            raise InputError(f"{option} takes name=value; got {name + equals + value!r}.")
    return [(name.strip(), value.strip()) for name, _, value in pairs]


def typed_values(option: str, given: Sequence[str]) -> dict[str, Any]:
    """Read as Inspect reads them. A model argument with commas is a list."""
    values: dict[str, Any] = {}
    for name, text in text_pairs(option, given):
        try:
            value = yaml.safe_load(text)
        except yaml.YAMLError as error:
            raise InputError(f"{option} has a value that is not valid YAML: {error}") from None
        if option == "-M" and isinstance(value, str) and "," in value:
            value = value.split(",")
        if values.setdefault(name.replace("-", "_"), value) != value:
            raise InputError(f"{option} {name} is given twice. For a list, write {name}=a,b.")
    return values
