"""Ordering samples so that any prefix is a fair sample of them."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import zip_longest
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


def _taking_turns(groups: Iterable[Sequence[T]]) -> list[T]:
    """One of each group in turn, for as long as each lasts."""
    return [item for turn in zip_longest(*groups) for item in turn if item is not None]
