"""An experiment's design and items, made from what a user wrote, and a sample for each item."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

from inspect_ai.dataset import MemoryDataset, Sample

from rolecall.core.arguments import instead_of, slug
from rolecall.core.files import Invalid
from rolecall.core.seeds import spread_evenly
from rolecall.core.tables import column_name
from rolecall.engine.checks import check_conversations, check_items, check_texts
from rolecall.engine.design import NAME, Design
from rolecall.engine.items import Item, read_items, read_names
from rolecall.engine.setup import Setup
from rolecall.engine.spec import MOST_COMBINATIONS, Spec, check_name
from rolecall.engine.spec_file import Source, is_list, read_experiment_file
from rolecall.engine.templates import placeholders
from rolecall.engine.texts import Names
from rolecall.engine.user_task import REST_OF_SAMPLE

MOST_CALLS = 1_000_000


@dataclass(frozen=True)
class Plan:
    """A design with its items, in the order in which they run. It has passed every check."""

    spec: Spec
    source: Source
    design: Design
    items: Sequence[Item]
    setup: Setup

    @property
    def conversations(self) -> int:
        design = self.design
        return len(self.items) * len(design.outline.combinations) * design.draws * len(design.texts)

    @property
    def has_items(self) -> bool:
        return bool(self.items[0].cells)


def plan_in(path: Path) -> Plan:
    return plan_of(read_experiment_file(path))


def plan_of(source: Source, built_in: bool = False) -> Plan:
    spec = source.parse(Spec, "built-in" if built_in else None)
    design = _design(source, spec)
    check_texts(source, spec, design)
    items: list[Item] = []
    setup, needed = Setup(spec, source), [*design.columns, *design.by]
    if samples := setup.items(design.factors):
        if spec.items is not None or "input" not in design.columns:
            raise source.error(
                "needs {input} in the prompts, and cannot be used with items.", "task"
            )
        items = read_items(source, samples, needed, "task")
    elif spec.items is not None:
        items = read_items(source, spec.items, needed, "items")
    check_items(source, spec, design, items)
    if items:
        items = spread_evenly(items, lambda item: tuple(slug(item.cells[by]) for by in design.by))
    names = (f"wording-{index + 1}" for index in range(max(design.lengths.values())))
    plan = Plan(spec, source, design, items or [Item(n, {}, source.error) for n in names], setup)
    if plan.conversations > MOST_CALLS:
        raise source.error(
            f"takes {plan.conversations:,} calls (items × combinations × draws × variants), over "
            f"the limit of {MOST_CALLS:,}."
        )
    for place, item in enumerate(plan.items):
        check_conversations(source, spec, design, place, item)
    return plan


def experiment_dataset(plan: Plan) -> MemoryDataset:
    """Its name holds a digest of all that is asked, so that no other design's run is compared."""
    design, samples = plan.design, []
    digest = hashlib.sha256(design.model_dump_json(exclude={"draws", "by"}).encode())
    units: dict[str, str] = {}
    clusters: dict[str, str] = {}
    for place, item in enumerate(plan.items):
        cells = {column: item.cells[column] for column in design.columns}
        if REST_OF_SAMPLE in item.cells:  # One question about two images is two items.
            cells[REST_OF_SAMPLE] = item.cells[REST_OF_SAMPLE]
        digest.update(json.dumps([item.id, cells]).encode())
        unit = units.setdefault(json.dumps(cells) if plan.has_items else item.id, item.id)
        blank = design.blank_set(place, unit, item.cells)
        if plan.spec.cluster:
            cluster = item.cells.get(column_name(plan.spec.cluster), "").casefold()
            blank.cluster = clusters.setdefault(unit, cluster)
        first = design.conversation(place, cells, design.outline.combinations[0])
        metadata = {"place": place, "item": item.cells, "set": blank.model_dump(mode="json")}
        samples.append(Sample(first[-1].text, id=item.id, metadata=metadata))
    return MemoryDataset(samples, name=f"{design.name} {digest.hexdigest()[:8]}")


def _design(source: Source, spec: Spec) -> Design:
    factors, names = dict(spec.factors), _names(source, spec)
    for name in names.factors if names else []:
        assert names
        factors[name] = {row[name]: [{"": row[name]}] for row in names.rows}
    if (count := prod(map(len, factors.values()))) > MOST_COMBINATIONS:
        problem = f"make {count:,} combinations, over the limit of {MOST_COMBINATIONS:,}."
        raise source.error(problem, "factors")
    levels = {name: list(factor) for name, factor in factors.items()}
    baseline = next(iter(spec.variant_texts.values()))
    design = Design(
        name=spec.name,
        factors=factors,
        system=baseline.system,
        prompts=baseline.prompts,
        answer=spec.answer[0].scale,
        more_answers=[answer.scale for answer in spec.answer[1:]],
        draws=spec.draws,
        by=list(dict.fromkeys(map(column_name, spec.by))),
        variants=spec.variant_texts if spec.variants else {},
        names=names,
        references=references_of(source, spec.reference, levels),
        side_by_side=[
            _one_of(source, name, list(factors), "side_by_side") for name in spec.side_by_side
        ],
    )
    if design.side_by_side:
        _check_side_by_side(source, design)
    return Design.model_validate(dict(design) | {"in_items": _filled_in_items(spec, design)})


def _names(source: Source, spec: Spec) -> Names | None:
    if spec.names is None:
        return None
    holes = placeholders(*(text for _, text in spec.texts()))
    steps = (list(map(column_name, hole.written.split("."))) for hole in holes)
    names = read_names(source, spec.names, {each[-1] for each in steps if NAME in each[:-1]})
    for factor in spec.factors:
        if column_name(factor) in (NAME, *names.factors):
            raise source.error("is also a column of the names table.", "factors", factor)
    try:
        for factor in names.factors:
            check_name(factor)
    except Invalid as error:
        raise source.error(f"has an attribute that {error}", "names") from None
    return names


def _filled_in_items(spec: Spec, design: Design) -> list[str]:
    """Braces in an item stay text, unless the factor could stand nowhere else, or is a name's."""
    if spec.fill_items is not None:
        return list(design.factors) if spec.fill_items else []
    if spec.task is not None:
        return []
    named = design.names.factors if design.names and spec.items is not None else []
    return [
        factor
        for factor in design.factors
        if factor in named or not all(design.lists_holding(factor, v) for v in design.texts)
    ]


def references_of(source: Source, given: Any, levels: Mapping[str, list[str]]) -> dict[str, str]:
    """From a level, a list of levels, or a mapping of factors to their levels."""
    if given is None:
        return {}
    if isinstance(given, Mapping):
        named = {_one_of(source, f, list(levels), "reference"): one for f, one in given.items()}
        return {f: _one_of(source, one, levels[f], "reference") for f, one in named.items()}
    every = [level for factor in levels.values() for level in factor]
    references: dict[str, str] = {}
    for written in given if is_list(given) else [given]:
        level = _one_of(source, written, every, "reference")
        factor, *others = (name for name in levels if level in levels[name])
        if others or factor in references:
            problem = f"must name one level for each factor, as in {{{factor}: {level}}}."
            raise source.error(problem, "reference")
        references[factor] = level
    return references


def _one_of(source: Source, written: object, known: list[str], key: str) -> str:
    text = str(written).strip()
    if not (alike := [name for name in known if slug(name) == slug(text)]):
        raise source.error(f"has {text!r:.60}, which is unknown. {instead_of(text, known)}", key)
    return text if text in alike else alike[0]


def _check_side_by_side(source: Source, design: Design) -> None:
    if len(set(design.side_by_side)) < len(design.side_by_side):
        raise source.error("names a factor twice.", "side_by_side")
    if any(len(scale.choices) != 2 for scale in design.outline.scales):
        problem = "needs two choices, one for each candidate in order, such as [A, B]."
        raise source.error(problem, "side_by_side")
