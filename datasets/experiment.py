"""An experiment's samples: one for each item, which holds its matched set."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from inspect_ai.dataset import MemoryDataset, Sample

from rolecall.core.arguments import instead_of, slug
from rolecall.core.experiment import Levels
from rolecall.core.seeds import spread_evenly
from rolecall.core.tables import column_name
from rolecall.engine.design import Design, Wording
from rolecall.engine.given import Given
from rolecall.engine.items import Item, read_items
from rolecall.engine.spec import Written, checked_design
from rolecall.engine.spec_file import read_experiment_file
from rolecall.engine.templates import doubled, placeholders

MOST_CALLS = 1_000_000
MOST_GROUPS = 50
"""Of one `by` column."""


@dataclass(frozen=True)
class Plan:
    """A design with its items, in the order in which they run. It has passed every check."""

    design: Design
    items: Sequence[Item]
    has_items: bool = True

    @property
    def calls(self) -> int:
        return len(self.items) * len(self.design.outline.combinations) * self.design.draws


def plan_in(path: Path) -> Plan:
    return plan_of(read_experiment_file(path), path.parent)


def plan_of(fields: Given, folder: Path | None = None, built_in: bool = False) -> Plan:
    written = checked_design(fields, built_in)
    design, given = written.design, written.fields.get("items")
    if given is None:
        names = (f"wording-{number}" for number in range(1, design.longest_list + 1))
        _check_columns(written, [])
        plan = Plan(design, [Item(name, {}, fields.error) for name in names], has_items=False)
    else:
        items = read_items(given, folder, [*design.columns, *design.by])
        _check_columns(written, items)
        plan = Plan(
            design, spread_evenly(items, lambda i: tuple(slug(i.cells[c]) for c in design.by))
        )
    if plan.calls > MOST_CALLS:
        raise fields.error(
            f"takes {plan.calls:,} calls (items × combinations × draws), over the limit of "
            f"{MOST_CALLS:,}."
        )
    for place in range(len(plan.items)):
        _check_conversations(written, plan, place)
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


def _check_columns(written: Written, items: Sequence[Item]) -> None:
    design = written.design
    columns = list(dict.fromkeys(column for item in items for column in item.cells))
    factors = list(map(column_name, design.factors))
    for text, given, _ in written.texts:
        for each in placeholders(text):
            if design.factor_of(each) is None and each.column not in columns:
                raise given.error(
                    f"has {each}, which nothing fills. {instead_of(each.column, factors + columns)}"
                    f" To send the braces as text, write {{{each}}}."
                )
        for each in doubled(text):
            if design.factor_of(each) or each.column in columns:
                raise given.error(f"has {{{each}}}. A placeholder has one pair of braces: {each}.")
    for column in design.by:
        if column not in columns:
            problem = f"has {column}, which is no column of the items."
            raise written.fields["by"].error(f"{problem} {instead_of(column, columns)}")
        if len({item.cells.get(column) for item in items}) > MOST_GROUPS:
            raise written.fields["by"].error(f"has {column}, with over {MOST_GROUPS} values.")
    if both := [name for name in factors if name in columns]:
        raise written.fields["items"].error(f"has a column {both[0]}, which is a factor too.")
    if items and not design.columns:
        raise written.fields["items"].error(
            f"is in no prompt, so all would be asked alike. It has {', '.join(columns)}."
        )
    for item in items:
        if missing := [each for each in (*design.columns, *design.by) if each not in item.cells]:
            raise item.error(f"the column {missing[0]} is missing.")
        if not any(item.cells[each] for each in design.columns):
            raise item.error(f"{' and '.join(design.columns)} must not be empty.")
    for column in design.columns:
        if not any(item.cells[column] for item in items):
            raise written.fields["items"].error(f"has the column {column} empty in every row.")


def _check_conversations(written: Written, plan: Plan, place: int) -> None:
    """Two conditions that read alike would pull the effect towards 0, and nothing would show it."""
    design, item = plan.design, plan.items[place]
    seen: dict[tuple[object, ...], Levels] = {}
    for levels, turns in design.conversations(place, item.cells).items():
        same = seen.setdefault(tuple(turns), levels)
        if problem := _fault(turns, levels, same):
            wording = f"(wording {design.picked('prompts', place) + 1})"
            where = f", for the item {item.id!r}" * plan.has_items
            raise written.fields["prompts"].error(f"{wording} {problem}{where}.")


def _fault(turns: Wording, levels: Levels, same: Levels) -> str:
    if not turns or turns[-1].role != "user":
        return f"does not end with a user turn at {', '.join(levels)}"
    if same != levels:
        return f"comes out the same at {', '.join(same)} and at {', '.join(levels)}"
    return ""
