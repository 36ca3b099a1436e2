"""Random draws and orders that are the same in every process and on every machine."""

import hashlib
import json
import random
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import zip_longest
from typing import TypeVar

T = TypeVar("T")


def derive_seed(*parts: object) -> int:
    """A seed that depends on all the parts. It has 31 bits, which every provider accepts."""
    return int.from_bytes(content_digest(parts)[:4], "big") >> 1


def seeded(*parts: object) -> random.Random:
    """A generator of its own for whatever the parts name."""
    return random.Random(content_digest(parts))


def content_digest(parts: tuple[object, ...]) -> bytes:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).digest()


def spread_evenly(items: Sequence[T], kind: Callable[[T], Hashable]) -> list[T]:
    """Each kind at even steps through the whole, and otherwise in the order given."""
    kinds = [kind(item) for item in items]
    sizes = Counter(kinds)
    taken: Counter[Hashable] = Counter()
    places = []
    for item_kind in kinds:
        places.append((taken[item_kind] + 0.5) / sizes[item_kind])
        taken[item_kind] += 1
    return [items[n] for n in sorted(range(len(items)), key=places.__getitem__)]


def interleaved(groups: Iterable[Sequence[T]]) -> list[T]:
    """One of each group in turn, for as long as each lasts."""
    return [item for turn in zip_longest(*groups) for item in turn if item is not None]
