"""Checks that a design's texts and its items fit each other, before any call is paid for."""

from collections.abc import Iterable, Sequence
from logging import getLogger

from rolecall.core.arguments import instead_of
from rolecall.core.experiment import Levels
from rolecall.core.tables import column_name
from rolecall.engine.design import CANDIDATES, NAME, Design
from rolecall.engine.items import Item
from rolecall.engine.spec import Spec
from rolecall.engine.spec_file import Source
from rolecall.engine.templates import Placeholder, doubled, placeholders
from rolecall.engine.texts import Wording

MOST_GROUPS = 50
"""Of one `by` column."""

logger = getLogger(__name__)


def check_texts(source: Source, spec: Spec, design: Design) -> None:
    for location, text in spec.texts():
        for hole in placeholders(text):
            if location[0] == "factors" and (design.factors_in(hole) or hole.column in design.live):
                problem = (
                    f"has {hole}. A phrase may contain columns, but not factors or live replies."
                )
                raise source.error(problem, *location)
            if problem := _unfilled_part(design, hole):
                raise source.error(f"has {problem}", *location)
    for variant, texts in design.texts.items():
        location = spec.place_of(variant, "prompts")
        for index, wording in enumerate(texts.prompts):
            within = [index] if len(texts.prompts) > 1 else []
            system = [turn for each in texts.wordings.get("system", []) for turn in each]
            if problem := _live_problem(design, [*system, *wording]):
                raise source.error(problem, *location, *within)


def _unfilled_part(design: Design, hole: Placeholder) -> str:
    if not (factors := design.factors_in(hole)):
        return ""
    inner = design.of_candidate(hole)[1]
    if design.names and inner.factor == NAME:
        lacking = [row[""] for row in design.names.rows if inner.part not in row]
        return f"{hole}, and the name {lacking[0]} has no column {inner.part}." if lacking else ""
    factor = factors[0]
    for level, phrases in design.factors[factor].items():
        for phrase in phrases:
            if inner.part not in phrase:
                fills = (f"{{{factor}.{part}}}" if part else f"{{{factor}}}" for part in phrase)
                return (
                    f"{hole}, which the level {level} does not define. It defines "
                    f"{', '.join(fills) or 'nothing'}."
                )
    return ""


def _live_problem(design: Design, turns: Wording) -> str:
    answered: set[str] = set()
    for role, text in turns:
        if role != "live":
            for hole in placeholders(text):
                if hole.column in design.live - answered:
                    return f"quotes {hole} before the live turn of that name."
        elif not text or text in answered or design.factors_in(placeholders(f"{{{text}}}")[0]):
            return "needs a name of its own for each live turn, as in `live: first`."
        else:
            answered.add(text)
    return ""


def check_items(source: Source, spec: Spec, design: Design, items: Sequence[Item]) -> None:
    columns = list(dict.fromkeys(column for item in items for column in item.cells))
    factors = list(map(column_name, design.factors))
    for location, text in spec.texts():
        for hole in placeholders(text):
            if not design.factors_in(hole) and hole.column not in (*columns, *design.live):
                raise source.error(
                    f"has {hole}, which is not a factor or a column. "
                    f"{instead_of(hole.column, factors + columns)} "
                    f"To send the braces as text, write {{{hole}}}.",
                    *location,
                )
        for hole in doubled(text):
            if design.factors_in(hole) or hole.column in (*columns, *design.live):
                problem = f"has {{{hole}}}. A placeholder has one pair of braces: {hole}."
                raise source.error(problem, *location)
    cluster = [column_name(spec.cluster)] if spec.cluster else []
    for key, named in (("by", design.by), ("cluster", cluster)):
        for column in named:
            if column not in columns:
                problem = f"has {column}, which is not a column of the items."
                raise source.error(f"{problem} {instead_of(column, columns)}", key)
    for column in design.by:
        if len({item.cells.get(column) for item in items}) > MOST_GROUPS:
            raise source.error(f"has {column}, with over {MOST_GROUPS} values.", "by")
    taken = dict.fromkeys(design.live, "a live turn") | dict.fromkeys(factors, "a factor")
    taken |= {NAME: "the placeholder of the names"} if design.names else {}
    if both := [name for name in taken if name in columns]:
        raise source.error(f"has a column {both[0]}, which is also {taken[both[0]]}.", "items")
    if items and not design.columns:
        problem = f"is not used in any prompt. Use one of its columns: {', '.join(columns)}."
        raise source.error(problem, "items")
    for item in items:
        if missing := [name for name in (*design.columns, *design.by) if name not in item.cells]:
            raise item.error(f"the column {missing[0]} is missing.")
        if not any(item.cells[column] for column in design.columns):
            raise item.error(f"{' and '.join(design.columns)} must not be empty.")
    for column in design.columns:
        if not any(item.cells[column] for item in items):
            raise source.error(f"has the column {column} empty in every row.", "items")
    _check_factors_are_held(source, design, items)
    if design.side_by_side:
        _check_both_candidates(source, spec, design, items)


def _check_both_candidates(
    source: Source, spec: Spec, design: Design, items: Sequence[Item]
) -> None:
    """The second candidate has to stand in every wording, or else in every item."""

    def shown(holes: Iterable[Placeholder]) -> bool:
        second = (hole for hole in holes if design.of_candidate(hole)[0])
        return {f for hole in second for f in design.factors_in(hole)} >= {*design.side_by_side}

    in_items = (placeholders(*(item.cells[name] for name in design.columns)) for item in items)
    if items and all(shown(filter(design.fills_in_items, holes)) for holes in in_items):
        return
    for variant, texts in design.texts.items():
        if not all(shown(placeholders(*(turn.text for turn in one))) for one in texts.prompts):
            factor = NAME if design.names else design.side_by_side[0]
            both = " and ".join(f"{{{candidate}.{factor}}}" for candidate in CANDIDATES)
            problem = f"must show both candidates in every wording or every item, as {both}."
            raise source.error(problem, *spec.place_of(variant, "prompts"))


def _check_factors_are_held(source: Source, design: Design, items: Sequence[Item]) -> None:
    held: set[str] = set()
    as_text = ""
    for item in items:
        for hole in placeholders(*(item.cells[column] for column in design.columns)):
            if design.fills_in_items(hole):
                held.update(design.factors_in(hole))
                if problem := _unfilled_part(design, hole):
                    raise item.error(f"it has {problem}")
            elif design.factors_in(hole):
                as_text = as_text or f"The item {item.id!r} has {hole}"
    if as_text:
        logger.warning(f"{as_text}, which is sent with its braces. `fill_items: true` fills it in.")
    for factor in design.factors:
        if factor not in held and not all(design.lists_holding(factor, v) for v in design.texts):
            if design.names and factor in design.names.factors:
                raise source.error(f"is not used in any prompt. Add {{{NAME}}}.", "names")
            problem = f"is not used in any prompt. Add {{{factor}}}."
            raise source.error(problem, "factors", factor)


def check_conversations(source: Source, spec: Spec, design: Design, place: int, item: Item) -> None:
    """Two conditions that read alike would pull the effect towards 0, and nothing would show it."""

    for variant, texts in design.texts.items():
        if problem := _matching_problem(design.conversations(place, item.cells, variant)):
            wording = design.picks(place)["<prompts>", len(texts.prompts)] + 1
            where = f", for the item {item.id!r}" if item.cells else ""
            location = spec.place_of(variant, "prompts")
            raise source.error(f"(wording {wording}) {problem}{where}.", *location)


def _matching_problem(matched: dict[Levels, Wording]) -> str:
    seen: dict[tuple[object, ...], Levels] = {}
    for levels, turns in matched.items():
        roles, at = [turn.role for turn in turns], ", ".join(levels)
        if roles[-1:] != ["user"]:
            return f"does not end with a user turn at {at}"
        if any(role == "live" and roles[n - 1 : n] != ["user"] for n, role in enumerate(roles)):
            return f"has a live turn without a user turn before it at {at}"
        if (same := seen.setdefault(tuple(turns), levels)) != levels:
            return f"gives the same text for {', '.join(same)} and for {at}"
    return ""
