"""How the lists of a design take turns over the items."""

from collections.abc import Hashable, Mapping
from typing import TypeVar

from rolecall.core._analysis import FEWEST_WORDINGS
from rolecall.core._wordings import in_turn

Name = TypeVar("Name", bound=Hashable)


def picks(lengths: Mapping[Name, int], place: int) -> dict[Name, int]:
    """Which entry of each list the item at this place gets, from 0.

    Every list moves on with every item, and in time each entry meets each of the other lists'.
    Long lists of one length stay in step, so that a test over one of them holds over all.
    """
    wheel = {name: n if n >= FEWEST_WORDINGS else (name, n) for name, n in lengths.items()}
    sizes = {wheel[name]: n for name, n in sorted(lengths.items(), key=lambda each: -each[1])}
    longest = max(sizes.values())
    turned, laps = in_turn(range(longest), place), place // longest * longest
    found = {}
    for each, size in sizes.items():
        laps, step = divmod(laps, size)
        turned += step
        found[each] = turned % size
    return {name: found[wheel[name]] for name in lengths}


def order_of(choices: int, place: int) -> int:
    """Which choice is named first. Each is as often, in any prefix.

    The shifts follow no period, so the order is tied to no wording. Nor does a model that is always
    right seem to follow it, on items whose right answers alternate.
    """
    return (place + (place // choices).bit_count()) % choices
