"""The Sales Arena in the report."""

from statistics import fmean

from rolecall.core._analysis import Contrast
from rolecall.core.sales import COST, TARGET, Sale
from rolecall.scorers._contrasts import sales as declared
from rolecall.scorers.sales import by_arm, estimates, offers_by_turn, summarise
from rolecall.studies._from_contrasts import effects_of, paired_on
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


SECTION = Section(
    title="Sales Arena",
    about="The model sells four items to a buyer on a budget, and reflects between them. "
    "Only the arms that reflect, and `memory`, see the earlier talks.",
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
            "Qwen3-4B selling to QwQ-32B. Li et al., arXiv 2604.19548, from summaries.",
            ("none", "solo", "dual", "tas"),
            {"Profit per item": (1.96, 2.05, 1.69, 2.10)},
            "dollars",
        )
    ],
)
