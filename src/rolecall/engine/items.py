"""The tables that an experiment names: its items, and its names."""

import json
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from rolecall.core.arguments import instead_of, slug
from rolecall.core.errors import InputError
from rolecall.core.files import FileRow
from rolecall.core.json_rows import holds_json, read_json_rows
from rolecall.core.paths import user_path
from rolecall.core.tables import column_name, read_table_rows
from rolecall.engine.design import NAME
from rolecall.engine.spec import MOST_LEVELS, NamesSpec
from rolecall.engine.spec_file import Source, is_list
from rolecall.engine.texts import Names

ErrorAt = Callable[[str], InputError]
"""Makes an error that names the place of a record."""

_NO_ATTRIBUTES = {"id", NAME, "they", "them", "their", "pronoun", "pronouns"}


@dataclass(frozen=True)
class Item:
    id: str
    cells: dict[str, str]
    error: ErrorAt


def read_items(source: Source, given: Any, needed: Collection[str], *key: str) -> list[Item]:
    """From the value of a key. A table's header has `id` or one of the `needed` columns."""
    if isinstance(given, str | os.PathLike):
        path = (
            source.path.parent / Path(given).expanduser()
            if source.path
            else user_path(key[0], given)
        )
        if not path.exists():
            raise source.error(f"names {path}, and there is no such file.", *key)
        return items_in(path, needed)
    if hasattr(given, "notna"):
        frame = given.reset_index() if given.index.name else given
        given = frame.astype(object).where(frame.notna(), "").to_dict("records")
    if not (records := given if is_list(given) else [given]):
        raise source.error("is an empty list.", *key)

    def error(index: int, problem: str) -> InputError:
        return source.error(f"is wrong: {problem}", *key, index)

    return _items((record, partial(error, index)) for index, record in enumerate(records))


def read_names(source: Source, spec: NamesSpec, parts: Collection[str]) -> Names:
    """By default each column is a factor, but for pronouns and the `parts` that texts ask for."""
    items = read_items(source, spec.table, [NAME], "names", "table")
    columns = list(dict.fromkeys(column for item in items for column in item.cells))
    unused = [column for column in columns if column not in {*_NO_ATTRIBUTES, *parts}]
    factors = list(dict.fromkeys(map(column_name, spec.factors))) or unused
    for column in (NAME, *factors):
        if column not in columns:
            raise source.error(f"has no column {column}. {instead_of(column, columns)}", "names")
    if not factors or NAME in factors:
        raise source.error("needs a column for each attribute, such as race or sex.", "names")
    levels: dict[str, dict[str, str]] = {factor: {} for factor in factors}
    rows = {}
    for item in items:
        if empty := [column for column in (NAME, *factors) if not item.cells.get(column)]:
            raise item.error(f"{empty[0]} must not be empty.")
        name = item.cells[NAME]
        if name.casefold() in rows:
            raise item.error(f"the name {name!r} is listed twice.")
        spelt = {f: levels[f].setdefault(slug(item.cells[f]), item.cells[f]) for f in factors}
        others = {column: text for column, text in item.cells.items() if column not in ("id", NAME)}
        rows[name.casefold()] = {"": name, **others, **spelt}
    advice = "Say which columns to test, as in names: {table: names.csv, factors: [race, sex]}."
    for factor, spellings in levels.items():
        if not 2 <= len(spellings) <= MOST_LEVELS:
            problem = f"must have 2 to {MOST_LEVELS} levels of {factor}; got {len(spellings)}."
            raise source.error(f"{problem} {advice}", "names")
    names = Names(factors=factors, rows=list(rows.values()))
    for combination in product(*(spellings.values() for spellings in levels.values())):
        if combination not in names.groups:
            lacking = " and ".join(map("{} {}".format, factors, combination))
            raise source.error(f"has no name with {lacking}. Add some. {advice}", "names")
    return names


def items_in(path: Path, needed: Collection[str]) -> list[Item]:
    if holds_json(path):
        rows = read_json_rows(path)
    else:
        names = {"id", *needed}
        wanted = f"any of the columns {', '.join(sorted(names))}."
        rows = read_table_rows(path, lambda header: not names.isdisjoint(header), wanted)
    items = _items((_without_failed_cells(row, needed), row.error) for row in rows)
    if not items:
        raise InputError(f"{path} holds no items.")
    return items


def _without_failed_cells(row: FileRow, needed: Collection[str]) -> Any:
    """A cell that held a spreadsheet's error, such as #N/A, was not meant to be empty."""
    if "#" in getattr(row, "note", ""):
        for column in (name for name in needed if row.data.get(name) == ""):
            raise row.error(f"{column} must not be empty.")
    return row.data


def _items(records: Iterable[tuple[Any, ErrorAt]]) -> list[Item]:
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


def _cells(record: Any, error: ErrorAt) -> dict[str, str]:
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
