"""One run less another, paired on what both of them played."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, TypeVar

from rolecall.core import stats
from rolecall.core.stats import Bounds, Contrast, Estimate, Row, Unit, change_in_size
from rolecall.report.grid import written
from rolecall.report.logs import StudyLog, TaskLog
from rolecall.studies.section import Pairing

MOST_RUNS_FOR_ALL_PAIRS = 6
"""With more runs, each is compared with the first alone."""


@dataclass(frozen=True)
class Comparison:
    """`other` less `baseline` on one figure, or why they were not compared."""

    baseline: TaskLog
    other: TaskLog
    metric: str
    unit: Unit
    units: int = 0
    estimate: Estimate | None = None
    refusal: str = ""
    values: tuple[float, float] | None = None
    """The figure in the baseline and in the other run, on the units that they share."""
    size: Estimate | None = None
    """For an effect, the change in its distance from 0."""

    @property
    def simulated(self) -> bool:
        return self.baseline.simulated or self.other.simulated

    @property
    def text(self) -> str:
        if not (self.estimate and self.size and self.values):
            return self.refusal and f"Not compared: {self.refusal}."
        if self.size.is_finding:
            verdict = "The effect shrank" if self.size.value < 0 else "The effect grew"
        elif self.estimate.is_finding:
            verdict = "The effect moved, with no clear change in size"
        else:
            verdict = "No change found"
        before, after = (written(value, self.unit, signed=True) for value in self.values)
        return f"{verdict}: from {before} to {after}."


AnyComparison = TypeVar("AnyComparison", bound=Comparison)


def between_runs(
    before: Iterable[Row], after: Iterable[Row], bounds: Bounds, **options: Any
) -> Contrast:
    """The contrast of `after` less `before`, in which the run is the factor."""
    rows = [row._replace(level=level) for level, run in enumerate((after, before)) for row in run]
    return Contrast("difference", stats.Decisions.of(rows, bounds), (0, 1), **options)


def corrected(family: Sequence[AnyComparison]) -> list[AnyComparison]:
    """The comparisons, with Holm's correction over their differences, and over their sizes."""
    differences = stats.corrected({n: c.estimate for n, c in enumerate(family) if c.estimate})
    sizes = stats.corrected({n: c.size for n, c in enumerate(family) if c.size})
    for n, size in sizes.items():  # A change in size is a difference first of all.
        sizes[n] = size.with_p(max(size.p or 0, differences[n].p or 0))
    return [
        replace(c, estimate=differences.get(n), size=sizes.get(n)) for n, c in enumerate(family)
    ]


def compare_all(logs: Sequence[StudyLog]) -> list[Comparison]:
    """The pairs of one study's runs, as one Holm family."""
    few = len(logs) <= MOST_RUNS_FOR_ALL_PAIRS
    pairs = combinations(logs, 2) if few else ((logs[0], other) for other in logs[1:])
    return corrected([comparison for pair in pairs for comparison in compare(*pair)])


def compare(baseline: StudyLog, other: StudyLog, with_size: bool = False) -> list[Comparison]:
    """Two runs on each figure that their study is compared on. The p-values are uncorrected."""
    if not (baseline.run.samples and other.run.samples):
        return [Comparison(baseline, other, "", "points", refusal="one has no scored sample")]
    if refusal := why_incomparable(baseline, other):
        first = baseline.pairings[0]
        return [Comparison(baseline, other, first.metric, first.unit, refusal=refusal)]
    pairings = zip(baseline.pairings, other.pairings, strict=True)
    return [_compare_on(baseline, other, before, after, with_size) for before, after in pairings]


def why_incomparable(baseline: StudyLog, other: StudyLog) -> str:
    if baseline.version != other.version:
        return f"their task versions differ ({baseline.version} and {other.version})"
    for name in baseline.study.section.data_arguments:
        if baseline.run.arguments.get(name) != other.run.arguments.get(name):
            return f"their data differ, by the argument {name}"
    if baseline.dataset != other.dataset:
        return f"their data differ ({baseline.dataset} and {other.dataset})"
    return ""


def _compare_on(
    baseline: StudyLog, other: StudyLog, before: Pairing, after: Pairing, with_size: bool
) -> Comparison:
    comparison = Comparison(baseline, other, before.metric, before.unit)
    bounds = (0, max(before.span, after.span))
    # Two runs share the samples of the one that stopped first, so its look counts.
    share = min(_alpha_share(baseline), _alpha_share(other))
    contrast = between_runs(before.rows, after.rows, bounds, alpha_share=share)
    if (difference := stats.estimate(contrast)) is None:
        return replace(comparison, refusal="they share no case that both answered")
    units = len(contrast.clearest.seen.by_item.means)
    comparison = replace(comparison, units=units, estimate=difference)
    if with_size and before.signed:
        summed = between_runs(map(_negated, before.rows), after.rows, bounds, alpha_share=share)
        if total := stats.estimate(summed):
            values = (total.value - difference.value) / 2, (total.value + difference.value) / 2
            return replace(comparison, values=values, size=change_in_size(difference, total))
    return comparison


def _negated(row: Row) -> Row:
    could_be = row.could_be and (-row.could_be[1], -row.could_be[0])
    return row._replace(value=None if row.value is None else -row.value, could_be=could_be)


def _alpha_share(log: StudyLog) -> float:
    return max(getattr(record, "alpha_share", 1) for record in log.run.records)
