"""An experiment's items: a CSV or JSONL file, a list of mappings, or a data frame."""

import json
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rolecall.core.errors import InputError
from rolecall.core.json_rows import holds_json, read_json_rows
from rolecall.core.paths import user_path
from rolecall.core.tables import column_name, read_table_rows
from rolecall.engine.given import Given

Fault = Callable[[str], InputError]


@dataclass(frozen=True)
class Item:
    id: str
    cells: dict[str, str]
    error: Fault
    """Names its line."""


def read_items(given: Given, folder: Path | None, needed: Collection[str]) -> list[Item]:
    """`folder` is that of the experiment's file. A CSV's header has `id` or one of the `needed`."""
    if isinstance(given.value, str | os.PathLike):
        return items_in(_path(given, folder), needed)
    return _items(_listed(given))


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


def _path(given: Given, folder: Path | None) -> Path:
    if folder is None:
        return given.checked(user_path)
    path = folder / Path(given.value).expanduser()
    if not path.exists():
        raise given.error(f"names {path}, and there is no such file.")
    return path


def _listed(given: Given) -> Iterator[tuple[Any, Fault]]:
    if hasattr(given.value, "notna"):
        frame = given.value.reset_index() if given.value.index.name else given.value
        given = Given(frame.astype(object).where(frame.notna(), "").to_dict("records"), given.keys)
    for entry in given.entries():
        yield entry.value, partial(_fault_in, entry)


def _fault_in(entry: Given, problem: str) -> InputError:
    return entry.error(f"is wrong: {problem}")


def _items(records: Iterator[tuple[Any, Fault]]) -> list[Item]:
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
