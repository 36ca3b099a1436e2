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
    def _is_finding(self) -> bool:
        """Its test and its interval both have to show it."""
        return self.p is not None and self.p < ALPHA and self.low * self.high > 0

    def with_p(self, p: float) -> "Estimate":
        return replace(self, p=p)

    def metrics(self, name: str) -> dict[str, float]:
        """As the metrics `name`, `name_low`, `name_high` and `name_p`."""
        named = {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}
        return named if self.p is None else {**named, f"{name}_p": self.p}
