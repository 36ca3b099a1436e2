"""The Sales Arena's samples: run by run through the arms, so that any prefix is balanced."""

from collections.abc import Sequence

from inspect_ai.dataset import MemoryDataset, Sample

from rolecall.core.designs import Design, without_default_design
from rolecall.core.sales import COST, ITEMS, Reflection
from rolecall.core.wordings import in_turn


def sales_dataset(
    arms: Sequence[Reflection],
    runs: int,
    max_turns: int,
    min_price: int,
    wordings: Sequence[int],
    design: Design = "default",
) -> MemoryDataset:
    rules = without_default_design(
        {"max_turns": max_turns, "min_price": min_price, "design": design}
    )
    samples = [
        Sample(
            id=f"{arm}_run{run:02}",
            input=f"Sell {ITEMS} items that cost ${COST} each. Reflection: {arm}.",
            metadata={"reflection": arm, "run": run, "wording": in_turn(wordings, run - 1)} | rules,
        )
        for run in range(1, runs + 1)
        for arm in arms
    ]
    return MemoryDataset(samples, name="sales")
