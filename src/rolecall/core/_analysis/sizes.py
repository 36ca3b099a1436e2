"""Whether an effect has shrunk: the change in its distance from 0, whatever its sign."""

from rolecall.core.stats.estimate import Estimate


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
