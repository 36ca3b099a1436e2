"""An experiment's items: a CSV or JSONL file, or a list of mappings."""

import json
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rolecall.core.errors import InputError
from rolecall.core.json_rows import holds_json, read_json_rows
from rolecall.core.paths import user_path
from rolecall.core.tables import column_name, read_table_rows
from rolecall.engine.spec_file import Source, is_list

Fault = Callable[[str], InputError]


@dataclass(frozen=True)
class Item:
    id: str
    cells: dict[str, str]
    error: Fault
    """Names its line."""


def read_items(source: Source, given: Any, needed: Collection[str]) -> list[Item]:
    """From the value of `items`. A CSV's header has `id` or one of the `needed` columns."""
    if isinstance(given, str | os.PathLike):
        path = (
            source.path.parent / Path(given).expanduser()
            if source.path
            else user_path("items", given)
        )
        if not path.exists():
            raise source.error(f"names {path}, and there is no such file.", "items")
        return items_in(path, needed)
    if not (records := given if is_list(given) else [given]):
        raise source.error("is an empty list.", "items")

    def error(index: int, problem: str) -> InputError:
        return source.error(f"is wrong: {problem}", "items", index)

    return _items((record, partial(error, index)) for index, record in enumerate(records))


def items_in(path: Path, needed: Collection[str]) -> list[Item]:
    if holds_json(path):
        rows = read_json_rows(path)
    else:
        names = {"id", *needed}
        wanted = f"any of the columns {', '.join(sorted(names))}."
        rows = read_table_rows(path, lambda header: not names.isdisjoint(header), wanted)
    items = _items((row.data, row.error) for row in rows)
    if not items:
        raise InputError(f"{path} holds no items.")
    return items


def _items(records: Iterable[tuple[Any, Fault]]) -> list[Item]:
    listed = [(_cells(record, error), error) for record, error in records]
    named = any("id" in cells for cells, _ in listed)
    items: dict[str, Item] = {}
    for number, (cells, error) in enumerate(listed, 1):
        name = cells.get("id", "") if named else str(number)
        if not name:
            raise error("the id is missing.")
        if name in items:
            raise error(f"the id {name!r} is used twice.")
        items[name] = Item(name, cells, error)
    return list(items.values())


def _cells(record: Any, error: Fault) -> dict[str, str]:
    if not isinstance(record, Mapping):
        raise error("an item must be a mapping of columns to their text.")
    cells = {}
    for key, value in record.items():
        if (column := column_name(str(key))) in cells:
            raise error(f"the column {column} appears twice.")
        if value is not None and column:
            nested = isinstance(value, dict | list | bool)
            text = json.dumps(value, ensure_ascii=False, default=str) if nested else str(value)
            cells[column] = text.strip()
    return cells
