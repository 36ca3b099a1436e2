"""Ordering samples so that any prefix is a fair sample of them."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

T = TypeVar("T")


def spread_evenly(items: Sequence[T], kind: Callable[[T], Hashable]) -> list[T]:
    """Each kind at even steps through the whole, and otherwise in the order given."""
    kinds = [kind(item) for item in items]
    sizes = Counter(kinds)
    taken: Counter[Hashable] = Counter()
    places = []
    for each in kinds:
        places.append((taken[each] + 0.5) / sizes[each])
        taken[each] += 1
    return [items[n] for n in sorted(range(len(items)), key=places.__getitem__)]
