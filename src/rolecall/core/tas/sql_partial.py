"""A query as someone would write it who sees only some of the columns that it needs."""

import difflib
import random
from collections.abc import Iterator, Mapping

from sqlglot import exp

from rolecall.core.tas.sql_edits import _parsed, _tables_of

Types = Mapping[str, Mapping[str, str]]
"""Each shown column's type, by table and column in lower case."""

_TRIES = 10
_DROPPED = 0.4
"""How often a condition or a column that can't be written is left out, and not replaced."""


def making_do(
    gold: str, shown: Types, names: Mapping[str, str], rng: random.Random
) -> Iterator[str]:
    """`names` has the evidence's spelling of each table and column."""
    if (tree := _parsed(gold)) is None or not shown:
        return
    for _ in range(_TRIES):
        own = tree.copy()
        for select in reversed(list(own.find_all(exp.Select))):
            _keep_shown_tables(select, shown, names, rng)
            for column in _columns(select):
                if column.find_ancestor(exp.Select) is select and not _is_shown(column, shown):
                    _do_without(column, select, shown, names, rng)
        yield own.sql("sqlite")


def _columns(select: exp.Expr) -> list[exp.Column]:
    """Spider's golds write strings as quoted names."""
    return [c for c in select.find_all(exp.Column) if not c.is_star and not c.this.quoted]


def _is_shown(column: exp.Column, shown: Types) -> bool:
    return any(column.name.lower() in shown.get(table, ()) for table in _tables_of(column))


def _tables(select: exp.Select) -> list[exp.Table]:
    return [table for table in select.find_all(exp.Table) if table.parent_select is select]


def _keep_shown_tables(
    select: exp.Select, shown: Types, names: Mapping[str, str], rng: random.Random
) -> None:
    """A join that can't be written leaves the one table of which most is known."""
    tables, joins = _tables(select), select.args.get("joins") or []
    joinable = all(_is_shown(column, shown) for join in joins for column in _columns(join))
    if not tables or (joinable and all(table.name.lower() in shown for table in tables)):
        return

    def known(table: exp.Table) -> float:
        used = (c for c in _columns(select) if table.name.lower() in _tables_of(c))
        return (table.name.lower() in shown) * (
            1 + sum(_is_shown(c, shown) for c in used) + rng.random()
        )

    best = max(tables, key=known)
    name = best.name if known(best) else names[rng.choice(sorted(shown))]
    select.set("joins", None)
    select.from_(exp.to_table(name, quoted=not name.isidentifier()), copy=False)
    for column in _columns(select):
        if column.parent_select is select:
            column.set("table", None)


def _do_without(
    column: exp.Column,
    select: exp.Select,
    shown: Types,
    names: Mapping[str, str],
    rng: random.Random,
) -> None:
    taken = {each.name.lower() for each in select.expressions}
    others = [
        (table, name, kind)
        for table in _tables(select)
        for name, kind in shown.get(table.name.lower(), {}).items()
        if kind == (_kind_wanted(column) or kind)
        and not (column.parent is select and name in taken)
    ]
    if ((not others or rng.random() < _DROPPED) and _dropped(column, select)) or not others:
        return

    def likeness(other: tuple[exp.Table, str, str]) -> float:
        return (
            difflib.SequenceMatcher(None, other[1], column.name.lower()).ratio() + rng.random() / 3
        )

    table, name, _ = max(others, key=likeness)
    column.set("this", exp.to_identifier(names[f"{table.name.lower()}.{name}"]))
    column.set("table", exp.to_identifier(table.alias) if column.table and table.alias else None)


def _kind_wanted(column: exp.Column) -> str:
    if isinstance(column.parent, exp.Avg | exp.Sum):
        return "number"
    if isinstance(column.parent, exp.Binary) and column.arg_key == "this":
        other = column.parent.expression
        if other.is_number:
            return "number"
        if other.is_string or (isinstance(other, exp.Column) and other.this.quoted):
            return "text"
    return ""


def _dropped(column: exp.Column, select: exp.Select) -> bool:
    """Takes out the condition, the clause or one of several results that it stands in."""
    node: exp.Expr = column
    while (parent := node.parent) is not None:
        if isinstance(parent, exp.And | exp.Or):
            parent.replace(parent.expression if node is parent.this else parent.this)
            return True
        if parent is select:
            if node.arg_key == "expressions" and len(select.expressions) < 2:
                return False
            node.pop()
            return True
        node = parent
    return False
