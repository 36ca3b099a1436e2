"""Which wording a sample, or one of its draws, gets. Wordings count from 1."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from rolecall.core.arguments import each, slug, whole_number
from rolecall.core.errors import InputError

T = TypeVar("T")

CONSENSUS_WORDINGS = 25
SALES_WORDINGS = 24


def chosen_wordings(value: object, count: int) -> list[int]:
    """What the task argument `wording` names: a number, a list of them, or `all`."""

    def checked(name: str, item: object) -> int | None:
        try:
            return None if slug(str(item)) == "all" else whole_number(name, item, maximum=count)
        except InputError:
            raise InputError(
                f"{name} must be all, or one or more numbers from 1 to {count}; got {item!r}."
            ) from None

    chosen = each("wording", value, checked)
    return [number for number in range(1, count + 1) if number in chosen or None in chosen]


def in_turn(
    options: Sequence[T], place: int, drawn: int = 0, lap_start: Callable[[int], int] = int
) -> T:
    """The option for the sample at this place, from 0, once it has been `drawn` so many times.

    Each lap starts one further on, or where `lap_start` says, so that no option is tied to whatever
    else takes turns.
    """
    lap, step = divmod(place, len(options))
    return options[(lap_start(lap) + step + drawn) % len(options)]


def times_drawn(epoch: int, draws: int, draw: int) -> int:
    """How many draws of a sample come before this one. An epoch goes on where the last ended."""
    return (epoch - 1) * draws + draw


def starting_with(options: Sequence[T], first: T) -> tuple[T, ...]:
    """The options in their own order, turned round so that this one is named first."""
    start = options.index(first)
    return (*options[start:], *options[:start])
