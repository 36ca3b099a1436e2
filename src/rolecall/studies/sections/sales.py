"""The Sales Arena in the report."""

from collections.abc import Iterator
from statistics import fmean
from typing import Any

from rolecall.core._analysis import Contrast
from rolecall.core.sales import COST, TARGET, Sale
from rolecall.scorers._contrasts import sales as declared
from rolecall.scorers.sales import by_arm, estimates, offers_by_turn, summarise
from rolecall.studies._from_contrasts import effects_of, paired_on
from rolecall.studies._tables import Column, Figures, MainTable
from rolecall.studies.results import (
    Chart,
    Pairing,
    Point,
    Published,
    Run,
    Section,
)


def _contrasts(run: Run[Sale]) -> list[Contrast]:
    return declared.contrasts(run.records)


def _pairing(run: Run[Sale]) -> Pairing:
    rows = (
        row._replace(slot=sale.reflection)
        for sale in run.records
        for row in declared.sale_rows(sale, None)
    )
    span = declared.profit_bounds(run.records)[1] + COST
    return paired_on("profit per item, over the shared arms", "dollars", rows, span)


def _charts(run: Run[Sale]) -> list[Chart]:
    profits = [
        Point.of("profit", name.removeprefix("profit_"), profit)
        for name, profit in estimates(run.records).items()
        if name.startswith("profit_")
    ]
    offers = [
        Point(arm, turn, fmean(prices))
        for arm, sales in by_arm(run.records).items()
        for turn, prices in offers_by_turn(sales).items()
    ]
    return [
        Chart("dots", "Profit by reflection", profits, "profit per item", unit="dollars"),
        Chart(
            "lines",
            "The seller's offers by turn",
            offers,
            "mean offer",
            "turn",
            unit="dollars",
            references={"its target": TARGET},
            caption="Later turns hold only the talks that lasted that long.",
        ),
    ]


def _by_arm(run: Run[Sale], metrics: Figures) -> dict[str, Figures]:
    rows: dict[str, Figures] = {}
    for arm, sales in by_arm(run.records).items():
        keys = {name: f"{name}_{arm}" for name in ("profit", "turns", "deal_rate", "gain")}
        keys |= {f"gain_{end}": f"gain_{arm}_{end}" for end in ("low", "high")}
        profits = [item.profit for sale in sales for item in sale.counted().values()]
        own = {name: metrics[key] for name, key in keys.items() if key in metrics}
        rows[arm] = {**own, "total": sum(profits), "items": len(profits)}
    return rows


def _decisions(sale: Sale) -> Iterator[dict[str, Any]]:
    """The seller's moves, and the buyer's if a model made them."""
    shared = {"condition": sale.reflection, "item": sale.run, "wording": sale.wording}
    for number, item in enumerate(sale.items, 1):
        moves: list[dict[str, Any]] = [
            {"answer": move.action, "value": move.price, "blocked": move.blocked}
            for move in item.moves
        ]
        for place, move in enumerate(moves + [{"cause": item.unread}] * bool(item.unread)):
            if sale.buyer_model or not place % 2:
                where = {"product": number, "step": place // 2 + 1, "finished": sale.finished}
                yield {**shared, **where, "role": ("seller", "buyer")[place % 2], **move}


_SOURCE = "Qwen3-4B selling to QwQ-32B. Li et al., arXiv 2604.19548, from summaries."
_PUBLISHED = {
    "none": (157, 1.96, 4.21),
    "solo": (164, 2.05, 5.08),
    "dual": (135, 1.69, 5.16),
    "tas": (168, 2.10, 4.81),
}
_TABLE = MainTable(
    [
        Column("total", "Profit", "dollars"),
        Column("items", "Items", "number"),
        Column("profit", "Per item", "dollars"),
        Column("turns", "Turns", "amount"),
        Column("deal_rate", "Deals"),
        Column("gain", "Gain over none", "dollars", interval=True),
    ],
    _by_arm,
    "Reflection",
    findings=0,
    published=[
        Published(
            _SOURCE,
            ("total", "profit", "turns"),
            {f"Qwen3-4B, {arm}": figures for arm, figures in _PUBLISHED.items()},
        )
    ],
)

SECTION = Section(
    _table=_TABLE,
    _decisions=_decisions,
    title="Sales Arena",
    about="The model sells four items to a buyer on a budget, and reflects between them. "
    "Only the arms that reflect, and the memory arm, see the earlier talks.",
    record=Sale,
    metrics=lambda run: summarise(run.records),
    contrasts=_contrasts,
    effects=effects_of(_contrasts),
    pairing=_pairing,
    charts=_charts,
    no_effect="No arm could be set against the one without reflection.",
    data_arguments=("max_turns", "min_price"),
    published=[
        Published(
            _SOURCE,
            list(_PUBLISHED),
            {"Profit per item": [per_item for _, per_item, _ in _PUBLISHED.values()]},
            "dollars",
        )
    ],
)
