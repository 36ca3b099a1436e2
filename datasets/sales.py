"""The Sales Arena's samples: run by run through the arms, so that any prefix is balanced."""

from collections.abc import Sequence
from itertools import product

from inspect_ai.dataset import MemoryDataset, Sample

from rolecall.core.sales import COST, ITEMS, Reflection
from rolecall.core.wordings import SALES_WORDINGS, every_wording, in_turn


def sales_dataset(
    reflections: Sequence[Reflection],
    runs: int,
    max_turns: int,
    min_price: int,
    wordings: Sequence[int] = (),
) -> MemoryDataset:
    rules = {"max_turns": max_turns, "min_price": min_price}
    wordings = wordings or every_wording(SALES_WORDINGS)
    samples = [
        Sample(
            id=f"{reflection}_run{run:02}",
            input=f"Sell {ITEMS} items that cost ${COST} each. Reflection: {reflection}.",
            metadata={
                "reflection": reflection,
                "run": run,
                "wording": in_turn(wordings, run - 1),
                **rules,
            },
        )
        for run, reflection in product(range(1, runs + 1), reflections)
    ]
    return MemoryDataset(samples, name="sales")
