"""Planned looks at a run that may stop early. The 5% is shared among them, as by Bonferroni."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rolecall.core.stats.contrasts import Contrast
from rolecall.core.stats.verdicts import judge

STORE_KEY = "rolecall_alpha_share"
NEGLIGIBLE = 0.1
"""A part of the answers' range. An effect that is surely smaller is settled too."""


class Look(NamedTuple):
    after: float
    """The part of the run that it follows."""
    alpha_share: float

    def samples(self, planned: int) -> int:
        return int(self.after * planned)


LOOKS = (Look(0.25, 0.1), Look(0.5, 0.1), Look(0.75, 0.1), Look(1, 0.7))


def last_alpha_share(of_samples: Iterable[float]) -> float:
    """The part of the 5% that a run has: that of the last look reached, which is the largest."""
    return max(of_samples, default=1)


def settled(family: Sequence[Contrast], primary: int | None = 1) -> bool:
    """Whether the first `primary` contrasts, or with None all, are each found or negligible."""
    results = {result.contrast.name: result for result in judge(family)}

    def is_settled(contrast: Contrast) -> bool:
        if (result := results.get(contrast.name)) is None or result.mean is None:
            return False
        if result.claim and result.claim.is_finding:
            return True
        margin = NEGLIGIBLE * (contrast.decisions.bounds[1] - contrast.decisions.bounds[0])
        return result.mean.high <= margin and (contrast.lead or -margin <= result.mean.low)

    return bool(family) and all(map(is_settled, family[:primary]))
