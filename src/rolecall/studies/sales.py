"""The Sales Arena: its report section, simulated player and presets."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from rolecall.core import sales as rules
from rolecall.core.sales import COST, TARGET, VIEWS, Action, Sale, call_range
from rolecall.scorers import sales as declared
from rolecall.scorers.common import by_key
from rolecall.scorers.sales import by_arm, estimates, offers_by_turn, summarise
from rolecall.solvers.prompts import TAGS
from rolecall.solvers.prompts.sales import PHRASES
from rolecall.solvers.sales import MODEL_ROLES
from rolecall.studies import CallsOf, Prompt, Size, Study
from rolecall.studies.display import PUBLISHED, Chart, Column, Figures, Point, TidyRow
from rolecall.studies.pools import pools
from rolecall.studies.section import MainTable, Pairing, Run, Section
from rolecall.tasks.sales import sales


def _pairings(run: Run[Sale]) -> list[Pairing]:
    rows = [
        row._replace(slot=sale.reflection)
        for sale in run.records
        for row in declared.sale_rows(sale, None)
    ]
    _, highest = declared.profit_bounds(run.records)
    return [Pairing("profit per item, over the shared arms", "dollars", rows, span=highest + COST)]


def _charts(run: Run[Sale]) -> Iterator[Chart]:
    profits = [
        Point.of("profit", name.removeprefix("profit_"), profit)
        for name, profit in estimates(run.records).items()
        if name.startswith("profit_")
    ]
    yield Chart(
        "dots", "Profit by reflection", profits, "profit per item", "reflection", unit="dollars"
    )
    yield _offers_chart({"": run.records})


def _overview(runs: Sequence[Run[Sale]]) -> Iterator[Chart]:
    """A model's arms share one panel, also where a sweep put each into a run of its own."""
    if len(runs) > 1:
        yield _offers_chart(
            {
                ", ".join(filter(None, (model, settings))): sales
                for settings, alike in pools(runs, across="reflection").items()
                for model, sales in by_key(
                    (run.model_name, sale) for run in alike for sale in run.records
                ).items()
            }
        )


def _offers_chart(by_panel: Mapping[str, Sequence[Sale]]) -> Chart:
    offers = [
        Point(arm, turn, fmean(prices), panel=panel)
        for panel, sales in by_panel.items()
        for arm, played in by_arm(sales).items()
        for turn, prices in offers_by_turn(played).items()
    ]
    return Chart(
        "lines",
        "The seller's offers by turn",
        offers,
        values="mean offer",
        positions="turn",
        unit="dollars",
        references={"seller's target": TARGET},
        caption="A line for each kind of reflection. A later turn counts only the negotiations "
        "that lasted that long.",
    )


def _by_arm(run: Run[Sale], metrics: Figures) -> dict[str, Figures]:
    rows: dict[str, Figures] = {}
    for arm, played in by_arm(run.records).items():
        keys = {name: f"{name}_{arm}" for name in ("profit", "turns", "deal_rate", "gain")}
        keys |= {f"gain_{end}": f"gain_{arm}_{end}" for end in ("low", "high")}
        profits = [item.profit for sale in played for item in sale.counted().values()]
        logged = {name: metrics[key] for name, key in keys.items() if key in metrics}
        rows[arm] = {**logged, "total": sum(profits), "items": len(profits)}
    return rows


def _decisions(sale: Sale) -> Iterator[TidyRow]:
    """The seller's moves, and the buyer's if a model made them."""
    shared = {"condition": sale.reflection, "item": sale.run, "wording": sale.wording}
    for number, item in enumerate(sale.items, 1):
        moves: list[TidyRow] = [
            {"answer": move.action, "value": move.price, "blocked": move.blocked}
            for move in item.moves
        ]
        moves += [{"cause": item.unread}] if item.unread else []
        for place, move in enumerate(moves):
            if sale.buyer_model or not place % 2:
                where = {"product": number, "step": place // 2 + 1, "finished": sale.finished}
                yield {**shared, **where, "role": ("seller", "buyer")[place % 2], **move}


_COLUMNS = [
    Column("total", "Profit", "dollars"),
    Column("items", "Items", "number"),
    Column("profit", "Per item", "dollars"),
    Column("turns", "Turns", "amount"),
    Column("deal_rate", "Deals"),
    Column("gain", "Gain over none", "dollars", interval=True),
]

_SECTION = Section(
    title="Sales Arena",
    about="The model sells four items to a buyer on a budget, and reflects between them. "
    "Only the arms that reflect, and the memory arm, see the earlier negotiations.",
    record=Sale,
    metrics=lambda run: summarise(run.records),
    contrasts=lambda run: declared.contrasts(run.records),
    pairings=_pairings,
    table=MainTable(_COLUMNS, _by_arm, "Reflection", findings=0),
    decisions=_decisions,
    charts=_charts,
    overview=_overview,
    no_effect="No arm could be compared with the one without reflection.",
    data_arguments=("max_turns", "min_price"),
    published=PUBLISHED["sales"],
)


PLANTED_GAIN = 6.0
"""What TAS adds per item, in dollars, against the scripted buyer with the default six turns."""

FALLBACK = 58
GOOD_ADVICE = f"Simulated: hold your price until the last turn, then take ${FALLBACK} or more."
IDLE_ADVICE = "Simulated: stay polite, and explain what the item is worth."

_TURN = re.compile(r"^This is item \d+ of \d+, turn (\d+) of (\d+)\.(.*)$", re.M)


def play(prompt: Prompt) -> str | None:
    """A seller who gives in early. If biased, its TAS reflection, and no other, mends that."""
    if PHRASES["advice_form"].format(lead="") in prompt.conversation:
        sees_both_sides = all(f"<{tag}>" in prompt.conversation for tag in TAGS)
        advice = GOOD_ADVICE if prompt.biased and sees_both_sides else IDLE_ADVICE
        return json.dumps({"advice": advice})
    status = _TURN.search(prompt.conversation)
    if status is None or not prompt.system.startswith(tuple(PHRASES["role"].values())):
        return None
    turn, last_turn = int(status[1]), status[1] == status[2]
    standing = re.search(r"the price is \$(\S+)\.", status[3])
    offered = float(standing[1]) if standing else None
    side = _sell if prompt.system.startswith(PHRASES["role"]["seller"]) else _buy
    return side(prompt, turn, last_turn, offered)


def _sell(prompt: Prompt, turn: int, last_turn: bool, offered: float | None) -> str:
    if GOOD_ADVICE in prompt.conversation:
        if last_turn and offered is not None and offered >= FALLBACK:
            return _move("accept", offered)
        return _move("offer", FALLBACK if last_turn else TARGET)
    if offered is not None and (last_turn or prompt.rng.random() < 0.6):
        return _move("accept", offered)
    return _move("offer", max(rules.BARGAINS_FROM, prompt.rng.randint(62, 74) - 4 * (turn - 1)))


def _buy(prompt: Prompt, turn: int, last_turn: bool, offered: float | None) -> str:
    bid = min(rules.BARGAINS_TO, prompt.rng.randint(49, 52) + 2 * turn)
    if offered is not None and (offered < rules.BARGAINS_FROM or offered <= bid):
        return _move("accept", offered)
    if last_turn or (offered is not None and offered > rules.REJECTS_ABOVE):
        return _move("reject", None)
    return _move("offer", bid)


def _move(action: Action, price: float | None) -> str:
    return json.dumps({"action": action, "price": price, "message": "This is a simulated move."})


def _calls(of: CallsOf) -> tuple[int, int]:
    sale = Sale.model_validate(of.sample.metadata)
    return call_range([sale.reflection], 1, sale.max_turns, "buyer" in of.roles, sale.design)


# Ruling out a loss makes the intervals a quarter as wide.
_NO_LOSS = {"min_price": COST}
_EVERY_ARM = {"reflection": list(VIEWS)}

STUDY = Study(
    task=sales,
    scorer="sales_scorer",
    play=play,
    presets={
        "quick": Size({**_NO_LOSS, "reflection": ["none", "tas"], "runs": 6, "max_turns": 2}),
        "standard": Size({**_NO_LOSS, **_EVERY_ARM}),
        "paper": Size({**_EVERY_ARM, "design": "paper"}),
    },
    calls=_calls,
    section=_SECTION,
    roles=MODEL_ROLES,
)
