"""The Sales Arena in the report."""

from collections.abc import Hashable
from statistics import fmean

from rolecall.core.sales import COST, TARGET, Sale
from rolecall.scorers.sales import by_arm, estimates, offers_by_turn, summarise
from rolecall.studies.results import (
    Chart,
    Effect,
    Pairing,
    Point,
    Published,
    Run,
    Section,
    smallest_paired_p,
)


def _effects(run: Run[Sale]) -> list[Effect]:
    """The gain of TAS, or without that arm, of the last one."""
    gains = {name: each for name, each in estimates(run.records).items() if each.p is not None}
    if not gains:
        return []
    name, gain = list(gains.items())[-1]
    arm = name.removeprefix("gain_")
    arms = by_arm(run.records)
    runs = (
        {s.run for s in sales if s.counted()} for key, sales in arms.items() if key in ("none", arm)
    )
    reflection = f"{'TAS' if arm == 'tas' else arm} reflection"
    effect = Effect(
        name,
        gain,
        "dollars",
        subject=f"what {reflection} adds to its profit per item",
        if_found=f"It earns {'more' if gain.value > 0 else 'less'} per item with {reflection} "
        "than with none.",
        smallest_p=smallest_paired_p(len(set.intersection(*runs)), len(gains)),
    )
    return [effect]


def _pairing(run: Run[Sale]) -> Pairing:
    values: dict[tuple[Hashable, Hashable], float] = {
        (sales[0].run, sales[0].reflection): fmean(profits)
        for sales in run.units
        if (profits := [item.profit for sale in sales for item in sale.counted().values()])
    }
    bounds = [sale.profit_bounds(len(sale.counted())) for sale in run.records if sale.counted()]
    span = max((most for _, most in bounds), default=0) + COST
    return Pairing("profit per item, over the shared arms", "dollars", values, span)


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


SECTION = Section(
    title="Sales Arena",
    about="The model sells four items to a buyer on a budget, and reflects between them.",
    record=Sale,
    metrics=lambda run: summarise(run.records),
    effects=_effects,
    pairing=_pairing,
    charts=_charts,
    no_effect="No arm could be set against the one without reflection.",
    data_arguments=("max_turns", "min_price"),
    published=[
        Published(
            "Qwen3-4B selling to QwQ-32B. Li et al., arXiv 2604.19548, from summaries.",
            ("none", "solo", "dual", "tas"),
            {"Profit per item": (1.96, 2.05, 1.69, 2.10)},
            "dollars",
        )
    ],
)
