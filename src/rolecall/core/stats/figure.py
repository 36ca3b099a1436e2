"""One figure with its interval and its test, and the rule for what is a finding."""

from dataclasses import dataclass, replace

ALPHA = 0.05


@dataclass(frozen=True)
class Estimate:
    """A figure, its 95% interval and, for an effect, its p-value."""

    value: float
    low: float
    high: float
    p: float | None = None

    @property
    def side(self) -> int:
        """1 if the whole interval is above 0, −1 if it is below, and else 0."""
        return int(self.low > 0) - int(self.high < 0)

    @property
    def is_finding(self) -> bool:
        """The one rule for a finding: the test and the interval both have to show it."""
        return self.p is not None and self.p < ALPHA and self.side != 0

    def __neg__(self) -> "Estimate":
        return Estimate(-self.value, -self.high, -self.low, self.p)

    def with_p(self, p: float) -> "Estimate":
        return replace(self, p=p)

    def metrics(self, name: str) -> dict[str, float]:
        """As the metrics `name`, `name_low`, `name_high` and `name_p`."""
        named = {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}
        return named if self.p is None else {**named, f"{name}_p": self.p}


def spanning(estimates: list[Estimate]) -> Estimate:
    """The first, with an interval that holds them all."""
    low, high = min(e.low for e in estimates), max(e.high for e in estimates)
    return Estimate(estimates[0].value, low, high)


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
    p = max(1.0 if part.p is None else part.p for part in (difference, total))
    return Estimate(change(difference.value, total.value), min(ends), max(ends), p)
