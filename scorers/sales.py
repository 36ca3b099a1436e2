"""The Sales Arena's contrasts, its metrics over the runs, and one run's profit.

The independent unit is the run: it has the same buyer draws in every arm and epoch.
"""

from collections.abc import Hashable, Iterator, Sequence
from itertools import chain
from statistics import fmean

from inspect_ai.scorer import Score, Scorer, Target, scorer
from inspect_ai.solver import TaskState

from rolecall.core import stats
from rolecall.core.calls import Call
from rolecall.core.sales import ITEMS, STORE_KEY, VIEWS, Reflection, Sale, Side
from rolecall.core.stats import Bounds, Contrast, Decisions, Estimate, Row
from rolecall.core.stats.verdicts import MOST_UNREAD
from rolecall.scorers.common import by_key, measured, records
from rolecall.scorers.metrics import Metrics, led_by, log_metrics, logged, no_answer, share

_ARMS: dict[Reflection, str] = {
    "none": "no reflection",
    "memory": "memory of earlier sales but no reflection",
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


def contrasts(sales: Sequence[Sale]) -> list[Contrast]:
    """The gain in profit per item from one arm to another, on the items that count in both."""
    arms = by_arm(sales)
    rows = (row for arm, runs in arms.items() for sale in runs for row in sale_rows(sale, arm))
    table = Decisions.of(rows, profit_bounds(sales))
    unread = {arm: _unread(runs)["reflection"] for arm, runs in arms.items()}
    blind = {arm for arm, flags in unread.items() if flags and fmean(flags) >= MOST_UNREAD}
    return [_gain(table, *pair, blind=bool(blind & set(pair))) for pair in _PLANNED]


def _gain(table: Decisions, arm: Reflection, baseline: Reflection, blind: bool) -> Contrast:
    """`blind` is whether one of the arms had to do without most of its advice."""
    # The arm without reflection is never shown the earlier talks.
    sees_more = VIEWS[arm] and baseline == "none"
    informed = " (which also sees the earlier negotiations)" if sees_more else ""
    return Contrast(
        f"gain_{arm}" if baseline == "none" else f"gain_{arm}_over_{baseline}",
        table,
        (arm, baseline),
        pooled=True,
        graded=True,
        mostly_unread=blind,
        unit="dollars",
        measure="mean profit per item",
        claim=lambda higher, lower: (
            f"earns {'more' if higher == arm else 'less'} per item with {_ARMS[arm]}{informed} "
            f"than with {_ARMS[baseline]}"
        ),
        where=lambda level: f"with {_ARMS[level]}",
    )


def sale_rows(sale: Sale, level: Hashable) -> Iterator[Row]:
    """A void item has no answer, and nor has any item of a run that a limit stopped."""
    counted = sale.counted()
    for number in range(ITEMS):
        profit = counted[number].profit if number in counted else None
        could_be = sale.profit_bounds() if profit is None else None
        call = Call(sale, "seller", f"item {number + 1}, move 1", part="the seller's first move")
        slot = sale.epoch, number
        yield Row(sale.run, level, profit, sale.wording, slot, could_be=could_be, source=call)


def profit_bounds(sales: Sequence[Sale]) -> Bounds:
    """The bounds of a run's mean, over the items that count in it and in any one other arm."""
    void = by_key(((s.run, s.epoch), ITEMS - len(s.counted())) for s in sales if s.counted())
    lost = max((sum(sorted(counts)[-2:]) for counts in void.values()), default=0)
    bounds = [sale.profit_bounds(max(1, ITEMS - lost)) for sale in sales] or [(0, 1)]
    return min(low for low, _ in bounds), max(high for _, high in bounds)


def by_arm(sales: Sequence[Sale]) -> dict[Reflection, list[Sale]]:
    arms = by_key((sale.reflection, sale) for sale in sales)
    return {arm: arms[arm] for arm in VIEWS if arm in arms}


def profit(sales: Sequence[Sale]) -> Estimate | None:
    """Profit per item offered. An unsold item counts 0, and a void one doesn't count."""
    values = ((s.run, s.wording, item.profit) for s in sales for item in s.counted().values())
    return stats.sampled_mean(values, profit_bounds(sales), pooled=True)


def estimates(sales: Sequence[Sale]) -> dict[str, Estimate]:
    """Each arm's profit, and the gains between the arms, with Holm's correction over those."""
    profits = {f"profit_{arm}": profit(runs) for arm, runs in by_arm(sales).items()}
    return measured(profits) | stats.estimates(contrasts(sales))


def offers_by_turn(sales: Sequence[Sale], side: Side = "seller") -> dict[int, list[float]]:
    """All the prices that a side offered in each turn, from 1, for the items that count."""
    offers = by_key(
        (turn, price)
        for sale in sales
        for item in sale.counted().values()
        for turn, price in enumerate(item.offers(side), 1)
        if price is not None
    )
    return dict(sorted(offers.items()))


def summarise(sales: Sequence[Sale]) -> Metrics:
    """The metrics of a log."""
    figures = estimates(sales)
    metrics = logged(figures, in_full=figures)
    arms = by_arm(sales)
    for arm, runs in arms.items():
        if items := [item for sale in runs for item in sale.counted().values()]:
            metrics[f"deal_rate_{arm}"] = fmean(item.price is not None for item in items)
            metrics[f"turns_{arm}"] = fmean(item.turns for item in items)
    metrics |= no_answer({arm: list(chain(*_unread(runs).values())) for arm, runs in arms.items()})
    metrics |= no_answer(_unread(sales))
    finished = [sale for sale in sales if sale.finished]
    metrics |= share("void", [bool(item.unread) for sale in finished for item in sale.items])
    metrics |= share("cut_off", [not sale.finished for sale in sales])
    metrics |= {"runs": len({sale.run for sale in sales})} if sales else {}
    return led_by(metrics, *(f"gain_{arm}" for arm in reversed(VIEWS)))


def _unread(sales: Sequence[Sale]) -> dict[str, list[bool]]:
    """For each decision of a model, whether it was unread."""
    flags: dict[str, list[bool]] = {"seller": [], "buyer": [], "reflection": []}
    for sale in sales:
        sides: list[Side] = ["seller", "buyer"] if sale.buyer_model else ["seller"]
        for item in sale.items:
            for side in sides:
                flags[side] += [False] * len(item.moves_of(side))
            if item.unread:
                flags[item.to_move].append(True)
        flags["reflection"] += [review.unread is not None for review in sale.reviews]
    return flags


@scorer(metrics=[log_metrics("sales", lambda scores: summarise(records(scores, Sale)))])
def sales_scorer() -> Scorer:
    """Reads a run's profit per item from its ledger. It calls no model."""

    async def score(state: TaskState, target: Target) -> Score:
        # A run that was cut off in its first move has only its set-up.
        sale = Sale.model_validate(
            state.store.get(STORE_KEY, {**state.metadata, "epoch": state.epoch})
        )
        counted = sale.counted()
        missing = "no_answer" if sale.finished else "cut_off"
        return Score(
            value=sale.total_profit / len(counted) if counted else missing,
            answer=", ".join(
                "void" if item.unread else "unsold" if item.price is None else f"{item.price:g}"
                for item in sale.items
                if item.over(sale.max_turns)
            ),
            explanation=_explanation(sale),
            metadata=sale.model_dump(),
        )

    return score


def _explanation(sale: Sale) -> str:
    if not sale.finished:
        return "A limit stopped this run, so it is left out of the profit."
    counted = sale.counted().values()
    if not counted:
        return "Every item had an unreadable move, so this run is left out of the profit."
    sold, void = sum(item.price is not None for item in counted), len(sale.items) - len(counted)
    kind = "loss" if sale.total_profit < 0 else "profit"
    result = f"Sold {sold} of {len(counted)} items, at a {kind} of ${abs(sale.total_profit):.2f}."
    return f"{result} Items left out for an unreadable move: {void}." if void else result
