"""The Sales Arena. The item is the run, and an answer is the profit on one of the things sold."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from statistics import fmean

from rolecall.core._analysis import Contrast, Decisions, Row
from rolecall.core._analysis.checks import MOST_UNREAD
from rolecall.core.sales import ITEMS, VIEWS, Reflection, Sale
from rolecall.core.stats import Bounds

_ARMS: dict[Reflection, str] = {
    "none": "no reflection",
    "memory": "the earlier talks and no reflection",
    "solo": "solo reflection",
    "dual": "dual reflection",
    "tas": "TAS reflection",
}
_PLANNED: tuple[tuple[Reflection, Reflection], ...] = (
    ("tas", "none"),
    ("tas", "memory"),
    ("tas", "solo"),
    ("dual", "none"),
    ("solo", "none"),
    ("memory", "none"),
)


def decisions(arms: Mapping[Reflection, Sequence[Sale]]) -> Decisions:
    sales = [sale for own in arms.values() for sale in own]
    rows = (row for arm, own in arms.items() for sale in own for row in sale_rows(sale, arm))
    return Decisions.of(rows, profit_bounds(sales))


def gain(table: Decisions, arm: Reflection, baseline: Reflection, blind: bool = False) -> Contrast:
    """`blind` is whether one of the arms had to do without most of its advice."""
    # The arm without reflection is never shown the earlier talks.
    informed = (
        ", and the sight of earlier talks that it brings,"
        if VIEWS[arm] and baseline == "none"
        else ""
    )
    return Contrast(
        f"gain_{arm}" if baseline == "none" else f"gain_{arm}_over_{baseline}",
        table,
        (arm, baseline),
        pooled=True,
        graded=True,
        mostly_unread=blind,
        unit="dollars",
        subject=f"its profit per item with {_ARMS[arm]}, less that with {_ARMS[baseline]},",
        claim=lambda higher, lower: (
            f"It earns {'more' if higher == arm else 'less'} per item with {_ARMS[arm]}{informed} "
            f"than with {_ARMS[baseline]}"
        ),
        where=lambda level: f"with {_ARMS[level]}",
    )


def contrasts(sales: Sequence[Sale]) -> list[Contrast]:
    arms = {arm: [sale for sale in sales if sale.reflection == arm] for arm in VIEWS}
    table = decisions(arms)
    blind = {
        arm
        for arm, own in arms.items()
        if (unread := [review.unread is not None for sale in own for review in sale.reviews])
        if fmean(unread) >= MOST_UNREAD
    }
    return [gain(table, *pair, blind=bool(blind & set(pair))) for pair in _PLANNED]


def sale_rows(sale: Sale, level: Hashable) -> Iterator[Row]:
    """A void item has no answer, and nor has any item of a run that a limit stopped."""
    counted = sale.counted()
    for number in range(ITEMS):
        profit = counted[number].profit if number in counted else None
        could_be = sale.profit_bounds() if profit is None else None
        yield Row(sale.run, level, profit, sale.wording, (sale.epoch, number), could_be=could_be)


def profit_bounds(sales: Sequence[Sale]) -> Bounds:
    """Of a run's mean, over the items that count in it and in any one other arm."""
    void: dict[tuple[int, int], list[int]] = {}
    for sale in sales:
        if counted := sale.counted():
            void.setdefault((sale.run, sale.epoch), []).append(ITEMS - len(counted))
    lost = max((sum(sorted(counts)[-2:]) for counts in void.values()), default=0)
    bounds = [sale.profit_bounds(max(1, ITEMS - lost)) for sale in sales] or [(0, 1)]
    return min(low for low, _ in bounds), max(high for _, high in bounds)
