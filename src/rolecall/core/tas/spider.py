"""A Spider question, and the official execution match with DISTINCT kept."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from rolecall.core.tas import sql_edits
from rolecall.core.tas.problem import Doubt, Evidence, Execution, Problem
from rolecall.core.tas.sql import QueryError, SqlRow, as_run, run_query

SHOWN_ROWS = 3
SHOWN_CELLS = 20
SHOWN_CHARACTERS = 160
_COMPARES_OR_SORTS = re.compile(r"[<>]|\b(between|min|max|order)\b", re.IGNORECASE)
_MOST_SLIPS = 8


@dataclass(frozen=True)
class SpiderProblem(Problem):
    """A database, and a query that answers the question."""

    benchmark = "spider"

    database: Path

    def check(self, answer: str) -> Execution:
        # Run each time and never kept: a split's results can be large. It also fails loudly if
        # the database has gone, which must not pass for a wrong answer.
        gold = run_query(self.database, as_run(self.gold)).rows
        doubt: Doubt | None = self.fault_of_gold if gold else "empty_gold"
        try:
            rows = run_query(self.database, as_run(answer)).rows
        except QueryError as error:
            return Execution(False, f"error: {error}"[:SHOWN_CHARACTERS], ran=False, doubt=doubt)
        correct = same_rows(gold, rows, ordered="order by" in self.gold.lower())
        return Execution(correct, _described(rows), f1=cell_f1(gold, rows), doubt=doubt)

    @cached_property
    def fault_of_gold(self) -> Doubt | None:
        if not _COMPARES_OR_SORTS.search(self.gold):  # Parsing is slow.
            return None
        if self._tied():
            return "tied_gold"
        return "numbers_as_text" if self._compares_numbers_as_text() else None

    def _compares_numbers_as_text(self) -> bool:
        """Whether the gold's result changes once '90' is less than '150'."""
        gold = as_run(self.gold)
        if numeric := sql_edits.comparing_numbers(gold):
            with suppress(QueryError):  # The ORDER BY of a UNION takes no expression.
                first, second = (
                    [tuple(map(_as_number, row)) for row in run_query(self.database, query).rows]
                    for query in (gold, numeric)
                )
                return not same_rows(first, second, ordered="order by" in gold.lower())
        return False

    def _tied(self) -> bool:
        """Whether a LIMIT in the gold cuts between rows that sort the same."""
        if "limit" not in self.gold.lower():
            return False
        for query in sql_edits.boundary_queries(as_run(self.gold)):
            with suppress(QueryError):  # A subquery may not run apart from its parent.
                rows = run_query(self.database, query).rows
                keys = [row[row.index(sql_edits.SORTED_BY) :] for row in rows]
                if len(keys) == 2 and keys[0] == keys[1]:
                    return True
        return False

    def restated_gold(self) -> str:
        return sql_edits.restated(as_run(self.gold))

    def faults(self, evidence: Sequence[Evidence], rng: random.Random, easy: bool) -> Iterator[str]:
        gold, missing = as_run(self.gold), bool(self.missing(evidence))
        if missing and not easy:
            return sql_edits.partial_queries(gold, self._named_by(evidence), rng)
        faulty = sql_edits.faulty_queries(gold, evidence, missing, rng)
        return faulty if easy else islice(faulty, _MOST_SLIPS)

    def doubt_given(self, evidence: Sequence[Evidence]) -> Doubt | None:
        sufficed = self.missing(evidence) and not self.missing(self._named_by(evidence))
        return "evidence_sufficed" if sufficed else None

    def _named_by(self, evidence: Sequence[Evidence]) -> list[Evidence]:
        """The columns that are shown, and those that a shown one is said to refer to."""
        references = (re.search(r"refers to (.+)\)$", piece.text) for piece in evidence)
        ids = {match[1].lower() for match in references if match} | {piece.id for piece in evidence}
        return [piece for piece in self.corpus if piece.id in ids]


def same_rows(gold: Sequence[SqlRow], rows: Sequence[SqlRow], ordered: bool) -> bool:
    """Whether some order of the columns makes the two results equal, as lists or as bags."""
    if not gold or len(gold) != len(rows):
        return len(gold) == len(rows)
    # The usual right answer needs no sorting. `==` alone would not tell 1 from 1.0.
    if gold == rows and repr(gold) == repr(rows):
        return True
    if len(gold[0]) != len(rows[0]) or not _same_cells_by_row(gold, rows, ordered):
        return False
    wanted, columns = list(zip(*gold, strict=True)), list(zip(*rows, strict=True))
    if ordered:
        return Counter(wanted) == Counter(columns)
    return _can_arrange(wanted, [], Counter(columns))


def cell_f1(gold: Sequence[SqlRow], rows: Sequence[SqlRow]) -> float:
    """The F1 of two results as bags of cells."""
    wanted, given = (Counter(cell for row in result for cell in row) for result in (gold, rows))
    cells = wanted.total() + given.total()
    return 2 * (wanted & given).total() / cells if cells else 1.0


def _same_cells_by_row(gold: Sequence[SqlRow], rows: Sequence[SqlRow], ordered: bool) -> bool:
    # The official first check sorts cells by their text, so it can tell 1 from 1.0 beside a 10.
    first, second = (
        [tuple(sorted(row, key=lambda cell: f"{cell}{type(cell)}")) for row in result]
        for result in (gold, rows)
    )
    return first == second if ordered else set(first) == set(second)


def _can_arrange(wanted: list[SqlRow], placed: list[SqlRow], left: Counter[SqlRow]) -> bool:
    """Place one column at a time, and go on only while the rows so far agree."""
    if len(placed) == len(wanted):
        return True
    target = Counter(zip(*wanted[: len(placed) + 1], strict=True))
    return any(
        Counter(zip(*placed, column, strict=True)) == target
        and _can_arrange(wanted, [*placed, column], left - Counter([column]))
        for column in left
    )


def _as_number(cell: Any) -> object:
    with suppress(TypeError, ValueError):
        return repr(float(cell))
    return cell


def _described(rows: Sequence[SqlRow]) -> str:
    if not rows:
        return "no rows"
    start = "; ".join(", ".join(map(_shown_cell, row[:SHOWN_CELLS])) for row in rows[:SHOWN_ROWS])
    more = "..." if len(rows) > SHOWN_ROWS or len(start) > SHOWN_CHARACTERS else ""
    return f"{len(rows)} {'rows' if len(rows) > 1 else 'row'}: {start[:SHOWN_CHARACTERS]}{more}"


def _shown_cell(cell: object) -> str:
    return repr(cell[:SHOWN_CHARACTERS] if isinstance(cell, str | bytes) else cell)
