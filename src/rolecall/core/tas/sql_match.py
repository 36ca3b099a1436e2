"""Spider's official execution match, with DISTINCT kept."""

import re
from collections import Counter
from collections.abc import Sequence

from rolecall.core.tas.sql import SqlRow

_THIS_YEAR = re.compile(r"YEAR\s*\(\s*CURDATE\s*\(\s*\)\s*\)\s*", re.IGNORECASE)


def as_run(query: str) -> str:
    """With the official evaluator's repairs, which it makes inside strings too."""
    closed_up = query.replace("> =", ">=").replace("< =", "<=").replace("! =", "!=")
    return _THIS_YEAR.sub("2020", closed_up)


def order_matters(gold: str) -> bool:
    return "order by" in gold.lower()


def same_rows(gold: Sequence[SqlRow], rows: Sequence[SqlRow], ordered: bool) -> bool:
    """Whether some order of the columns makes the two equal, as lists or as bags."""
    if not gold or len(gold) != len(rows):
        return len(gold) == len(rows)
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
