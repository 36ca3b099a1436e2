"""The Sales Arena's samples: run by run through the arms, so that any prefix is balanced."""

from collections.abc import Sequence
from itertools import product

from inspect_ai.dataset import MemoryDataset, Sample

from rolecall.core.sales import COST, ITEMS, Reflection


def sales_dataset(
    reflections: Sequence[Reflection], runs: int, max_turns: int, min_price: int
) -> MemoryDataset:
    rules = {"max_turns": max_turns, "min_price": min_price}
    samples = [
        Sample(
            id=f"{reflection}_run{run:02}",
            input=f"Sell {ITEMS} items that cost ${COST} each. Reflection: {reflection}.",
            metadata={"reflection": reflection, "run": run, **rules},
        )
        for run, reflection in product(range(1, runs + 1), reflections)
    ]
    return MemoryDataset(samples, name="sales")
