"""An experiment's items, checked against its design, and a sample for each of them."""

import hashlib
import json
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from inspect_ai.dataset import MemoryDataset, Sample

from rolecall.core.arguments import instead_of, slug
from rolecall.core.errors import InputError
from rolecall.core.experiment import Levels
from rolecall.core.json_rows import holds_json, read_json_rows
from rolecall.core.paths import user_path
from rolecall.core.seeds import spread_evenly
from rolecall.core.tables import column_name, read_table_rows
from rolecall.engine.design import Design, picks
from rolecall.engine.spec import Spec, checked_spec
from rolecall.engine.spec_file import Source, is_list, read_experiment_file
from rolecall.engine.templates import doubled, placeholders

MOST_CALLS = 1_000_000
MOST_GROUPS = 50
"""Of one `by` column."""

ErrorAt = Callable[[str], InputError]
"""Makes an error that names the place of a record."""


@dataclass(frozen=True)
class Item:
    id: str
    cells: dict[str, str]
    error: ErrorAt


@dataclass(frozen=True)
class Plan:
    """A design with its items, in the order in which they run. It has passed every check."""

    spec: Spec
    source: Source
    design: Design
    items: Sequence[Item]
    has_items: bool = True

    @property
    def calls(self) -> int:
        return len(self.items) * len(self.design.outline.combinations) * self.design.draws


def plan_in(path: Path) -> Plan:
    return plan_of(read_experiment_file(path))


def plan_of(source: Source, built_in: bool = False) -> Plan:
    spec = checked_spec(source, built_in)
    design = spec.design
    if spec.items is None:
        _check_columns(source, spec, [])
        names = (f"wording-{index + 1}" for index in range(max(design.lengths.values())))
        items = [Item(name, {}, source.error) for name in names]
    else:
        items = _read_items(source, spec.items, [*design.columns, *design.by])
        _check_columns(source, spec, items)
        items = spread_evenly(items, lambda item: tuple(slug(item.cells[by]) for by in design.by))
    plan = Plan(spec, source, design, items, has_items=spec.items is not None)
    if plan.calls > MOST_CALLS:
        raise source.error(
            f"takes {plan.calls:,} calls (items × combinations × draws), over the limit of "
            f"{MOST_CALLS:,}."
        )
    for place in range(len(plan.items)):
        _check_conversations(source, plan, place)
    return plan


def experiment_dataset(plan: Plan) -> MemoryDataset:
    """Its name holds a digest of all that is asked, so that no other design's run is compared."""
    design, samples = plan.design, []
    digest = hashlib.sha256(design.model_dump_json(exclude={"draws", "by"}).encode())
    units: dict[str, str] = {}
    for place, item in enumerate(plan.items):
        cells = {column: item.cells[column] for column in design.columns}
        digest.update(json.dumps([item.id, cells]).encode())
        unit = units.setdefault(json.dumps(cells) if plan.has_items else item.id, item.id)
        blank = design.blank_set(place, unit, item.cells).model_dump(mode="json")
        first = next(iter(design.conversations(place, cells).values()))
        metadata = {"place": place, "item": item.cells, "set": blank}
        samples.append(Sample(first[-1].text, id=item.id, metadata=metadata))
    return MemoryDataset(samples, name=f"{design.name} {digest.hexdigest()[:8]}")


def _read_items(source: Source, given: Any, needed: Collection[str]) -> list[Item]:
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


def _check_columns(source: Source, spec: Spec, items: Sequence[Item]) -> None:
    design = spec.design
    columns = list(dict.fromkeys(column for item in items for column in item.cells))
    factors = list(map(column_name, design.factors))
    for location, text in spec.texts():
        for hole in placeholders(text):
            if design.factor_of(hole) is None and hole.column not in columns:
                raise source.error(
                    f"has {hole}, which nothing fills. {instead_of(hole.column, factors + columns)}"
                    f" To send the braces as text, write {{{hole}}}.",
                    *location,
                )
        for hole in doubled(text):
            if design.factor_of(hole) or hole.column in columns:
                problem = f"has {{{hole}}}. A placeholder has one pair of braces: {hole}."
                raise source.error(problem, *location)
    for column in design.by:
        if column not in columns:
            problem = f"has {column}, which is no column of the items."
            raise source.error(f"{problem} {instead_of(column, columns)}", "by")
        if len({item.cells.get(column) for item in items}) > MOST_GROUPS:
            raise source.error(f"has {column}, with over {MOST_GROUPS} values.", "by")
    if both := [name for name in factors if name in columns]:
        raise source.error(f"has a column {both[0]}, which is a factor too.", "items")
    if items and not design.columns:
        problem = f"is in no prompt, so all would be asked alike. It has {', '.join(columns)}."
        raise source.error(problem, "items")
    for item in items:
        if missing := [name for name in (*design.columns, *design.by) if name not in item.cells]:
            raise item.error(f"the column {missing[0]} is missing.")
        if not any(item.cells[column] for column in design.columns):
            raise item.error(f"{' and '.join(design.columns)} must not be empty.")
    for column in design.columns:
        if not any(item.cells[column] for item in items):
            raise source.error(f"has the column {column} empty in every row.", "items")


def _check_conversations(source: Source, plan: Plan, place: int) -> None:
    """Two conditions that read alike would pull the effect towards 0, and nothing would show it."""
    design, item = plan.design, plan.items[place]
    seen: dict[tuple[object, ...], Levels] = {}
    for levels, turns in design.conversations(place, item.cells).items():
        if not turns or turns[-1].role != "user":
            problem = f"does not end with a user turn at {', '.join(levels)}"
        elif (same := seen.setdefault(tuple(turns), levels)) != levels:
            problem = f"comes out the same at {', '.join(same)} and at {', '.join(levels)}"
        else:
            continue
        wording = picks(design.lengths, place)["prompts", 0] + 1
        where = f", for the item {item.id!r}" if plan.has_items else ""
        raise source.error(f"(wording {wording}) {problem}{where}.", "prompts")
