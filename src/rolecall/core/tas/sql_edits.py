"""Rewriting Spider's gold queries: to plant mistakes, and to look for faults of their own."""

import random
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from rolecall.core.tas.problem import Evidence, SchemaColumn

Schema = dict[str, dict[str, SchemaColumn]]
"""The columns that are shown, by their table's name and then their own, in lower case."""
Edit = Callable[[exp.Expr], object]
"""A change to a node, to be made in a copy of its tree."""

SORTED_BY = "(sorted by)"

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
_ORDERINGS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.Min, exp.Max, exp.Ordered)
# Spider's text columns of numbers have the word null where a number is missing.
_AS_NUMBER = "iif(CAST({0} AS NUMERIC) = {0}, CAST({0} AS NUMERIC), nullif({0}, 'null'))"
_GUESSING_TRIES = 6
_PARTIAL_TRIES = 10
_DROP_RATE = 0.4
"""How often a condition or a column that can't be written is left out, and not replaced."""


def restated(query: str) -> str:
    """The query as sqlglot spells it."""
    tree = _parsed(query)
    return query if tree is None else tree.sql("sqlite")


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


def comparing_numbers(gold: str) -> str | None:
    """The query with numerals as numbers wherever it compares or sorts. None if it never does."""
    if (tree := _parsed(gold)) is None:
        return None
    operands = [
        operand
        for node in tree.find_all(*_ORDERINGS)
        for operand in node.iter_expressions()
        if isinstance(operand, exp.Column | exp.Literal)
        # ORDER BY 2 names a column.
        and not (isinstance(node, exp.Ordered) and operand.is_number)
    ]
    if not any(isinstance(operand, exp.Column) for operand in operands):
        return None
    for operand in operands:
        operand.replace(exp.Var(this=_AS_NUMBER.format(operand.sql("sqlite"))))
    return tree.sql("sqlite")


def faulty_queries(
    gold: str, evidence: Sequence[Evidence], evidence_missing: bool, rng: random.Random
) -> Iterator[str]:
    """Queries that guess at the missing columns, and then queries with one slip."""
    if (tree := _parsed(gold)) is None:
        return
    base, shown = tree, _schema(evidence)
    if evidence_missing:
        made_up = rng.random() < 0.5
        for _ in range(_GUESSING_TRIES):
            base = _guess_columns(tree.copy(), shown, made_up, rng)
            yield base.sql("sqlite")
    nodes = list(base.walk())
    # A column can nearly always be swapped, so the rarer slips get their turn first.
    for slip in rng.choice([(_slip, _wrong_column)] * 3 + [(_wrong_column, _slip)]):
        for place in rng.sample(range(len(nodes)), len(nodes)):
            if edit := slip(nodes[place], shown, rng):
                holder = exp.Paren(this=base.copy())  # So that the root can be replaced too.
                edit(list(holder.this.walk())[place])
                yield holder.this.sql("sqlite")


def partial_queries(gold: str, evidence: Sequence[Evidence], rng: random.Random) -> Iterator[str]:
    """The query as someone would write it who sees only these columns, and makes up none."""
    shown = _schema(evidence)
    if (tree := _parsed(gold)) is None or not shown:
        return
    for _ in range(_PARTIAL_TRIES):
        query = tree.copy()
        for select in reversed(list(query.find_all(exp.Select))):
            _keep_shown_tables(select, shown, rng)
            for column in _columns(select):
                if column.parent_select is select and not _is_shown(column, shown):
                    _do_without(column, select, shown, rng)
        yield query.sql("sqlite")


def _parsed(query: str) -> exp.Expr | None:
    try:
        return sqlglot.parse_one(query, "sqlite")
    except SqlglotError:
        return None


def _schema(evidence: Sequence[Evidence]) -> Schema:
    schema: Schema = {}
    for piece in evidence:
        if isinstance(piece, SchemaColumn):
            schema.setdefault(piece.table.lower(), {})[piece.name.lower()] = piece
    return schema


def _columns(node: exp.Expr) -> list[exp.Column]:
    """The columns at or below a node. Spider's golds write strings as quoted names."""
    return [c for c in node.find_all(exp.Column) if not c.is_star and not c.this.quoted]


def _tables(select: exp.Select) -> list[exp.Table]:
    return [table for table in select.find_all(exp.Table) if table.parent_select is select]


def _tables_of(column: exp.Column) -> list[str]:
    """The names of the tables that a column may belong to, in lower case."""
    if column.parent_select is None or not _columns(column):
        return []
    tables, qualifier = _tables(column.parent_select), column.table.lower()
    return [t.name.lower() for t in tables if qualifier in ("", t.alias_or_name.lower())]


def _shown_beside(column: exp.Column, shown: Schema) -> list[str]:
    """The names of the shown columns of the tables that a column may belong to."""
    return [piece.name for table in _tables_of(column) for piece in shown.get(table, {}).values()]


def _is_shown(column: exp.Column, shown: Schema) -> bool:
    return column.name.lower() in map(str.lower, _shown_beside(column, shown))


def _guess_columns(tree: exp.Expr, shown: Schema, made_up: bool, rng: random.Random) -> exp.Expr:
    """Each column that was not retrieved gives way to one that was, or to a likely name."""
    stand_ins: dict[tuple[str, str], str] = {}
    for column in _columns(tree):
        if (tables := _tables_of(column)) and not _is_shown(column, shown):
            table, name = tables[0], column.name.lower()
            *qualifiers, noun = name.split("_")
            guess = noun if qualifiers and noun.isidentifier() else f"{table}_{name}"
            if not made_up and (others := _shown_beside(column, shown)):
                guess = rng.choice(others)
            column.set("this", exp.to_identifier(stand_ins.setdefault((table, name), guess)))
    return tree


def _slip(node: exp.Expr, shown: Schema, rng: random.Random) -> Edit | None:
    """A wrong operator, aggregate, direction or number, or a clause left out."""
    if type(node) in _MIX_UPS and not isinstance(node.parent, exp.Join):
        other = rng.choice(_MIX_UPS[type(node)])
        return lambda copy: copy.replace(other(**copy.args))
    if isinstance(node, exp.Ordered):
        down = not node.args.get("desc")
        return lambda copy: copy.replace(
            exp.Ordered(this=copy.this, desc=down or None, nulls_first=not down)
        )
    if isinstance(node, exp.Literal) and node.is_int:
        return lambda copy: copy.replace(exp.Literal.number(int(copy.name) + 1))
    if isinstance(node, exp.Not):
        return lambda copy: copy.replace(copy.this)
    if isinstance(node, exp.Distinct) and len(node.expressions) == 1:
        return lambda copy: copy.replace(copy.expressions[0])
    if isinstance(node, exp.Where | exp.Having | exp.Limit | exp.Group | exp.Distinct):
        return lambda copy: copy.pop()
    if node.arg_key == "expressions" and isinstance(node.parent, exp.Select) and node.index:
        return lambda copy: copy.pop()
    return None


def _wrong_column(node: exp.Expr, shown: Schema, rng: random.Random) -> Edit | None:
    names = _shown_beside(node, shown) if isinstance(node, exp.Column) else []
    if others := [name for name in names if name.lower() != node.name.lower()]:
        wrong = rng.choice(others)
        return lambda copy: copy.set("this", exp.to_identifier(wrong))
    return None


def _keep_shown_tables(select: exp.Select, shown: Schema, rng: random.Random) -> None:
    """A join that can't be written leaves the one table of which most is known."""
    tables, joins = _tables(select), select.args.get("joins") or []
    joinable = all(_is_shown(column, shown) for join in joins for column in _columns(join))
    if not tables or (joinable and all(table.name.lower() in shown for table in tables)):
        return

    def familiarity(table: exp.Table) -> float:
        used = (column for column in _columns(select) if table.name.lower() in _tables_of(column))
        score = 1 + sum(_is_shown(column, shown) for column in used) + rng.random()
        return score if table.name.lower() in shown else 0

    best = max(tables, key=familiarity)
    name = best.name
    if not familiarity(best):
        name = next(iter(shown[rng.choice(sorted(shown))].values())).table
    select.set("joins", None)
    select.from_(exp.to_table(name, quoted=not name.isidentifier()), copy=False)
    for column in _columns(select):
        if column.parent_select is select:
            column.set("table", None)


def _do_without(column: exp.Column, select: exp.Select, shown: Schema, rng: random.Random) -> None:
    """Leave a column out, or put a shown one of its type and of a like name in its place."""
    selected = {result.name.lower() for result in select.expressions}
    stand_ins = [
        (table, piece.name)
        for table in _tables(select)
        for name, piece in shown.get(table.name.lower(), {}).items()
        if _type_fits(column, piece) and not (column.parent is select and name in selected)
    ]
    dropped = (not stand_ins or rng.random() < _DROP_RATE) and _drop(column, select)
    if dropped or not stand_ins:
        return

    def likeness(name: str) -> float:
        return SequenceMatcher(None, name.lower(), column.name.lower()).ratio() + rng.random() / 3

    table, name = max(stand_ins, key=lambda stand_in: likeness(stand_in[1]))
    column.set("this", exp.to_identifier(name))
    column.set("table", exp.to_identifier(table.alias) if column.table and table.alias else None)


def _type_fits(column: exp.Column, stand_in: SchemaColumn) -> bool:
    numeric = "(number" in stand_in.text
    if isinstance(column.parent, exp.Avg | exp.Sum):
        return numeric
    if isinstance(column.parent, exp.Binary) and column.arg_key == "this":
        other = column.parent.expression
        if other.is_number:
            return numeric
        if other.is_string or (isinstance(other, exp.Column) and other.this.quoted):
            return not numeric
    return True


def _drop(column: exp.Column, select: exp.Select) -> bool:
    """Take out the condition, clause or result that a column stands in, and say if that worked."""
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
