"""An order of a case's draws in which a provider's prompt cache is of use."""

from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import TypeVar

from inspect_ai.util import collect

T = TypeVar("T")


async def in_cache_order(
    draw: Callable[[int], Awaitable[T]], variants: Sequence[tuple[Hashable, ...]]
) -> list[T]:
    """Each draw's result. A variant lists what varies in its prompts, from start to end.

    A cache is filled only once a reply has begun, so a draw waits for an earlier one that starts
    as it does. Draws that share no start have nothing to wait for.
    """
    seen: set[tuple[Hashable, ...]] = set()
    waves: dict[int, list[int]] = {}
    for number, variant in enumerate(variants):
        starts = {variant[: end + 1] for end in range(len(variant))}
        waves.setdefault(len(starts & seen), []).append(number)
        seen |= starts
    results: dict[int, T] = {}
    for _, wave in sorted(waves.items()):
        results.update(zip(wave, await collect(*map(draw, wave)), strict=True))
    return [results[number] for number in range(len(variants))]
