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
    """Read as YAML, as Inspect reads them."""
    try:
        pairs = text_pairs(option, given)
        return {name.replace("-", "_"): yaml.safe_load(value) for name, value in pairs}
    except yaml.YAMLError as error:
        raise InputError(f"{option} has a value that is not valid YAML: {error}") from None
