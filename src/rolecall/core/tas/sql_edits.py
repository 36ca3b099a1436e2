"""Rewriting gold queries: to plant mistakes, and to look for ties. sqlglot is slow to import."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

Columns = Mapping[str, Sequence[str]]
"""The names of columns, by their table's name in lower case."""

_MIX_UPS: dict[type, tuple[type, ...]] = {
    exp.Max: (exp.Min,),
    exp.Min: (exp.Max,),
    exp.Avg: (exp.Sum, exp.Max),
    exp.Sum: (exp.Avg, exp.Count),
    exp.GT: (exp.LT, exp.GTE),
    exp.LT: (exp.GT, exp.LTE),
    exp.GTE: (exp.GT, exp.LTE),
    exp.LTE: (exp.LT, exp.GTE),
    exp.EQ: (exp.NEQ,),
    exp.NEQ: (exp.EQ,),
    exp.And: (exp.Or,),
    exp.Or: (exp.And,),
    exp.Intersect: (exp.Union,),
    exp.Union: (exp.Intersect,),
    exp.Except: (exp.Intersect,),
}
_TRIES = 6
SORTED_BY = "(sorted by)"


def restated(query: str) -> str:
    tree = _parsed(query)
    return query if tree is None else tree.sql("sqlite")


def sql_faults(gold: str, shown: Columns, missing: bool, rng: random.Random) -> Iterator[str]:
    """Queries that make do without the missing columns, and then queries with one slip."""
    tree = _parsed(gold)
    if tree is None:
        return
    base = tree
    if missing:
        made_up = rng.random() < 0.5
        for _ in range(_TRIES):
            base = _making_do(tree.copy(), shown, made_up, rng)
            yield base.sql("sqlite")
    places = list(range(len(list(base.walk()))))
    # A column can nearly always be swapped, so the rarer slips get their turn first.
    for slip in rng.choice([(_slip, _wrong_column)] * 3 + [(_wrong_column, _slip)]):
        for place in rng.sample(places, len(places)):
            if edit := slip(list(base.walk())[place], shown, rng):
                holder = exp.Paren(this=base.copy())  # So that the root can be replaced too.
                edit(list(holder.this.walk())[place])
                yield holder.this.sql("sqlite")


def boundary_queries(gold: str) -> Iterator[str]:
    """For each ORDER BY with a LIMIT, a query for the sort keys on both sides of the cut.

    Each row holds the selected values, the marker `SORTED_BY`, and the keys.
    """
    tree = _parsed(gold)
    for select in tree.find_all(exp.Select) if tree else ():
        order, limit = select.args.get("order"), select.args.get("limit")
        if order and limit and limit.expression.is_int and limit.expression.to_py() > 0:
            keys = [ordered.this.copy() for ordered in order.expressions]
            probe = select.select(exp.Literal.string(SORTED_BY), *keys)
            yield probe.limit(2).offset(limit.expression.to_py() - 1).sql("sqlite")


def _parsed(query: str) -> exp.Expr | None:
    try:
        return sqlglot.parse_one(query, "sqlite")
    except SqlglotError:
        return None


def _making_do(tree: exp.Expr, shown: Columns, made_up: bool, rng: random.Random) -> exp.Expr:
    """Each column that was not retrieved gives way to one that was, or to a guess."""
    stand_ins: dict[tuple[str, str], str] = {}
    for column in list(tree.find_all(exp.Column)):
        tables = _tables_of(column)
        known = [name for table in tables for name in shown.get(table, ())]
        if tables and column.name.lower() not in map(str.lower, known):
            guess = _guess(tables[0], column.name) if made_up or not known else rng.choice(known)
            name = stand_ins.setdefault((tables[0], column.name.lower()), guess)
            column.set("this", exp.to_identifier(name))
    return tree


def _guess(table: str, column: str) -> str:
    """A name that someone might expect the column to have."""
    *qualifiers, noun = column.lower().split("_")
    return noun if qualifiers and noun.isidentifier() else f"{table}_{column.lower()}"


def _tables_of(column: exp.Column) -> list[str]:
    """The tables that a column may belong to. Spider's golds write strings as quoted names."""
    select = column.find_ancestor(exp.Select)
    if select is None or column.is_star or column.this.quoted:
        return []
    tables = (table for table in select.find_all(exp.Table) if table.parent_select is select)
    qualifier = column.table.lower()
    return [t.name.lower() for t in tables if qualifier in ("", t.alias_or_name.lower())]


Edit = Callable[[exp.Expr], object]


def _slip(node: exp.Expr, shown: Columns, rng: random.Random) -> Edit | None:
    """A wrong operator, aggregate, direction or number, or a clause left out."""
    if type(node) in _MIX_UPS and not isinstance(node.parent, exp.Join):
        other = rng.choice(_MIX_UPS[type(node)])
        return lambda twin: twin.replace(other(**twin.args))
    if isinstance(node, exp.Ordered):
        down = not node.args.get("desc")
        return lambda twin: twin.replace(
            exp.Ordered(this=twin.this, desc=down or None, nulls_first=not down)
        )
    if isinstance(node, exp.Literal) and node.is_int:
        return lambda twin: twin.replace(exp.Literal.number(int(twin.name) + 1))
    if isinstance(node, exp.Not):
        return lambda twin: twin.replace(twin.this)
    if isinstance(node, exp.Distinct) and len(node.expressions) == 1:
        return lambda twin: twin.replace(twin.expressions[0])
    if isinstance(node, exp.Where | exp.Having | exp.Limit | exp.Group | exp.Distinct):
        return lambda twin: twin.pop()
    if node.arg_key == "expressions" and isinstance(node.parent, exp.Select) and node.index:
        return lambda twin: twin.pop()
    return None


def _wrong_column(node: exp.Expr, shown: Columns, rng: random.Random) -> Edit | None:
    if not isinstance(node, exp.Column):
        return None
    known = (name for table in _tables_of(node) for name in shown.get(table, ()))
    others = [name for name in known if name.lower() != node.name.lower()]
    if not others:
        return None
    name = rng.choice(others)
    return lambda twin: twin.set("this", exp.to_identifier(name))
