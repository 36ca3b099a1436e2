"""The record of one figure, and the settings that all figures share."""

from dataclasses import dataclass, replace

import numpy as np

ALPHA = 0.05
RESAMPLES = 9_999


def generator(*stream: int) -> np.random.Generator:
    """A fresh generator with a fixed seed, so that the same data always gives the same figure."""
    return np.random.default_rng(np.random.SeedSequence(0, spawn_key=stream))


@dataclass(frozen=True)
class Estimate:
    """A figure, its 95% interval and, for an effect, its p-value."""

    value: float
    low: float
    high: float
    p: float | None = None

    @property
    def is_finding(self) -> bool:
        """Its test and its interval both have to show it."""
        return self.p is not None and self.p < ALPHA and self.low * self.high > 0

    def with_p(self, p: float) -> "Estimate":
        return replace(self, p=p)

    def metrics(self, name: str) -> dict[str, float]:
        """As the metrics `name`, `name_low`, `name_high` and `name_p`."""
        named = {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}
        return named if self.p is None else {**named, f"{name}_p": self.p}


def change_in_size(difference: Estimate, total: Estimate) -> Estimate:
    """|b| − |a|, from b − a and b + a.

    It is as large as the smaller of the two, and above 0 just where their signs agree. So a change
    is shown only if both are, and its p is the larger of theirs.
    """

    def change(one: float, other: float) -> float:
        return (abs(other + one) - abs(other - one)) / 2

    ends = [
        change(d, t) for d in (difference.low, difference.high) for t in (total.low, total.high)
    ]
    p = max(1.0 if each.p is None else each.p for each in (difference, total))
    return Estimate(change(difference.value, total.value), min(ends), max(ends), p)
