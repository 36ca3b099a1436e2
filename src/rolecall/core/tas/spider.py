"""A Spider question: a database, and a query that answers it."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from rolecall.core.tas.problem import Doubt, Evidence, Execution, Problem
from rolecall.core.tas.sql import QueryError, SqlRow, run_query
from rolecall.core.tas.sql_match import as_run, cell_f1, order_matters, same_rows

SHOWN_ROWS = 3
SHOWN_CHARACTERS = 160
_MOST_SLIPS = 8


@dataclass(frozen=True, kw_only=True)
class SchemaColumn(Evidence):
    table: str
    name: str


@dataclass(frozen=True)
class SpiderProblem(Problem):
    benchmark = "spider"

    database: Path

    def check(self, answer: str) -> Execution:
        # Run each time and never kept: a split's results can be large. It also fails loudly if
        # the database has gone, which must not pass for a wrong answer.
        gold = run_query(self.database, as_run(self.gold)).rows
        doubt: Doubt | None = "empty_gold" if not gold else "tied_gold" if self.tied else None
        try:
            rows = run_query(self.database, as_run(answer)).rows
        except QueryError as error:
            return Execution(False, f"error: {error}"[:SHOWN_CHARACTERS], ran=False, doubt=doubt)
        correct = same_rows(gold, rows, order_matters(self.gold))
        return Execution(correct, _described(rows), f1=cell_f1(gold, rows), doubt=doubt)

    @cached_property
    def tied(self) -> bool:
        """Whether a LIMIT in the gold cuts between rows that sort the same."""
        if "limit" not in self.gold.lower():
            return False
        from rolecall.core.tas.sql_edits import SORTED_BY, boundary_queries

        for query in boundary_queries(as_run(self.gold)):
            with suppress(QueryError):  # A subquery may not run apart from its parent.
                keys = [row[row.index(SORTED_BY) :] for row in run_query(self.database, query).rows]
                if len(keys) == 2 and keys[0] == keys[1]:
                    return True
        return False

    def restated_gold(self) -> str:
        from rolecall.core.tas.sql_edits import restated

        return restated(as_run(self.gold))

    def faults(self, evidence: Sequence[Evidence], rng: random.Random) -> Iterator[str]:
        from rolecall.core.tas.sql_edits import sql_faults

        shown: dict[str, list[str]] = defaultdict(list)
        for piece in evidence:
            if isinstance(piece, SchemaColumn):
                shown[piece.table.lower()].append(piece.name)
        return sql_faults(as_run(self.gold), shown, bool(self.missing(evidence)), rng)

    def plausible_faults(self, evidence: Sequence[Evidence], rng: random.Random) -> Iterator[str]:
        from rolecall.core.tas.sql_partial import making_do

        if not self.missing(evidence):
            return islice(self.faults(evidence, rng), _MOST_SLIPS)
        types: dict[str, dict[str, str]] = defaultdict(dict)
        names: dict[str, str] = {}
        for piece in (each for each in self._named_by(evidence) if isinstance(each, SchemaColumn)):
            kind = "number" if "(number" in piece.text else "text"
            types[piece.table.lower()][piece.name.lower()] = kind
            names |= {piece.table.lower(): piece.table, piece.id: piece.name}
        return making_do(as_run(self.gold), dict(types), names, rng)

    def doubt_given(self, evidence: Sequence[Evidence]) -> Doubt | None:
        sufficed = self.missing(evidence) and not self.missing(self._named_by(evidence))
        return "evidence_sufficed" if sufficed else None

    def _named_by(self, evidence: Sequence[Evidence]) -> list[Evidence]:
        """The columns that are shown, and those that a shown one is said to refer to."""
        found = (re.search(r"refers to (.+)\)$", piece.text) for piece in evidence)
        named = {each[1].lower() for each in found if each} | {piece.id for piece in evidence}
        return [piece for piece in self.corpus if piece.id in named]


def _described(rows: Sequence[SqlRow]) -> str:
    if not rows:
        return "no rows"
    first = "; ".join(
        ", ".join(repr(_clipped(cell)) for cell in row[:20]) for row in rows[:SHOWN_ROWS]
    )
    more = "..." if len(rows) > SHOWN_ROWS or len(first) > SHOWN_CHARACTERS else ""
    return f"{len(rows)} row{'s' * (len(rows) > 1)}: {first[:SHOWN_CHARACTERS]}{more}"


def _clipped(cell: object) -> object:
    return cell[:SHOWN_CHARACTERS] if isinstance(cell, str | bytes) else cell
