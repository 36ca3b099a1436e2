"""Which wording, phrase and order of choices each item gets."""

from collections.abc import Hashable, Mapping
from typing import TypeVar

from rolecall.core.stats import FEWEST_WORDINGS
from rolecall.core.wordings import in_turn

Name = TypeVar("Name", bound=Hashable)


def picks(lengths: Mapping[Name, int], place: int) -> dict[Name, int]:
    """Which entry of each list the item at this place gets, from 0.

    The longest list goes `in_turn`. The others move on with it, shifted by the count of its laps,
    so that in time each entry meets each of the other lists'. Long lists of one length share a
    wheel, so that they stay in step and a test over one of them holds over all.
    """
    wheel_of = {name: n if n >= FEWEST_WORDINGS else (name, n) for name, n in lengths.items()}
    longest_first = sorted(lengths, key=lengths.__getitem__, reverse=True)
    sizes = {wheel_of[name]: lengths[name] for name in longest_first}
    longest = max(sizes.values())
    position, laps = in_turn(range(longest), place), place // longest * longest
    entries = {}
    for wheel, size in sizes.items():
        laps, shift = divmod(laps, size)
        position += shift
        entries[wheel] = position % size
    return {name: entries[wheel_of[name]] for name in lengths}


def order_of(choices: int, place: int) -> int:
    """Which choice is named first. Each is as often, in any prefix.

    The laps start by no period, so the order is tied to no wording. Nor does a model that is always
    right seem to follow it, on items whose right answers alternate.
    """
    return in_turn(range(choices), place, lap_start=int.bit_count)
