"""Planned looks at a run that may stop early. Between them, they spend the 5%."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from rolecall.core.stats.contrasts import Contrast
from rolecall.core.stats.verdicts import Result, judge

STORE_KEY = "rolecall_alpha_share"
SETTLED = "settled"
"""The word, in the reason that a log stores for a skipped sample, that marks an early stop."""

Outcome = Literal["found", "within margin"]


class Look(NamedTuple):
    after: float
    """The part of the run that it follows."""
    alpha_share: float
    """Its own level, as a part of the 5%. Each sample stores it, so a log keeps what it had."""

    def samples(self, planned: int) -> int:
        return int(self.after * planned)


# The looks share most of their data, so together they spend less than the sum of their levels.
# The last has what the others leave. They are closest together where most effects are found.
LOOKS = (*(Look(after, 0.14) for after in (0.125, 0.2, 0.28, 0.375, 0.5, 0.625, 0.8)), Look(1, 0.6))


def last_alpha_share(of_samples: Iterable[float]) -> float:
    """The part of the 5% that a run has: that of the last look reached, which is the largest."""
    return max(of_samples, default=1)


def settled(
    contrasts: Sequence[Contrast],
    primary: int | None = 1,
    margins: Mapping[str, float] | None = None,
) -> Outcome | None:
    """Why the run can stop, if its first `primary` contrasts, or with None all, are settled.

    Each has to be found, or to pass a gate at its margin. Without one, no gap is too small.
    """
    results = {result.contrast.name: result for result in judge(contrasts, margins)}
    names = [contrast.name for contrast in contrasts if contrast.kind == "primary"][:primary]
    outcomes = {name in results and _outcome(results[name], results.values()) for name in names}
    if not outcomes or not all(outcomes):
        return None
    return "within margin" if "within margin" in outcomes else "found"


def _outcome(result: Result, results: Iterable[Result]) -> Outcome | None:
    found = result.found and "phrases" not in result.checks  # More items may rule those out.
    if result.gate is None:
        return "found" if found else None

    def is_wide(each: Result) -> bool:
        assert result.gate
        return each.mean is not None and abs(each.mean.value) > result.gate.margin

    if result.verdict != "within margin":
        # A small effect may yet be shown to lie within the margin.
        return "found" if found and is_wide(result) else None
    # A subgroup's gap, or one in refusals, may only need the rest of the run to show.
    covered = (each for each in results if result.contrast.name in each.contrast.covered_by)
    return None if any(map(is_wide, covered)) else "within margin"
