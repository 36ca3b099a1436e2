"""Looking into records whose shape is not known yet."""

import json
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

from rolecall.datasets.traces.transcript import BadRecord, plain_name

MAX_DEPTH = 100


def fields_of(record: dict[str, Any]) -> dict[str, Any]:
    """With plain names as keys, so that any letter case will do."""
    return {plain_name(str(key)): value for key, value in record.items()}


@lru_cache(maxsize=4096)
def snake_case(name: str) -> str:
    return re.sub(r"[^\w.]+", "_", re.sub("(?<=[a-z])(?=[A-Z])", "_", name)).casefold().strip("_")


def has_any(data: Any, *keys: str) -> bool:
    return isinstance(data, dict) and not data.keys().isdisjoint(keys)


def has(data: Any, *keys: str) -> bool:
    return isinstance(data, dict) and data.keys() >= set(keys)


def without(fields: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in keys}


def first_item(items: Any) -> Any:
    return items[0] if isinstance(items, list) and items else None


def first_value(data: Any, *keys: str) -> Any:
    return next(filter(None, map(data.get, keys)), None) if isinstance(data, dict) else None


def first_text(fields: dict[str, Any], *keys: str) -> str:
    for key in keys:
        if key in fields and isinstance(value := fields[key], str) and (text := value.strip()):
            return text
    return ""


def first_scalar(fields: dict[str, Any], *keys: str) -> str:
    """The first text or number, as text."""
    values = (value for value in map(fields.get, keys) if isinstance(value, str | int | float))
    return next(filter(None, (str(value).strip() for value in values)), "")


def check_depth(value: Any, field: str) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        children = (node.values() if isinstance(node, dict) else node for node in level)
        level = [item for items in children for item in items if isinstance(item, dict | list)]
        if not level:
            return
    raise BadRecord(f"field {field}: nested deeper than the limit of {MAX_DEPTH} levels.")


def parsed(value: Any) -> Any:
    """Spans keep JSON as text, some of it twice over."""
    for _ in range(2):
        if isinstance(value, str) and value.lstrip()[:1] in ("{", "[", '"'):
            with suppress(ValueError, RecursionError):
                value = json.loads(value)
    check_depth(value, "of a span")
    return value
