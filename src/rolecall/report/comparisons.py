"""One run or variant less another, paired on what both of them played."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations
from typing import Any, TypeVar

from rolecall.core import stats
from rolecall.core.stats import Bounds, Contrast, Estimate, Fault, Result, Row, Unit, Verdict
from rolecall.report.grid import tally, written
from rolecall.report.runs import StudyLog, TaskLog
from rolecall.report.validity import disqualification, faults
from rolecall.studies.section import Pairing

MOST_RUNS_FOR_ALL_PAIRS = 6
"""With more runs, each is compared with the first alone."""
REFUSAL_RATE = "refusal_rate"
_AFTER, _BEFORE = 0, 1


@dataclass(frozen=True)
class Comparison:
    """`other` less `baseline` on one figure, or why they were not compared."""

    baseline: TaskLog
    other: TaskLog
    metric: str
    unit: Unit
    refusal: str = ""
    variant: str = ""
    baseline_variant: str = ""
    difference: Contrast | None = None
    total: Contrast | None = None
    """For an effect, the sum of the two. With the difference, it tells whether it shrank."""
    result: Result | None = None
    """Of the difference, once its family has been `judged`."""
    total_result: Result | None = None
    remark: str = ""

    @property
    def simulated(self) -> bool:
        return self.baseline.simulated or self.other.simulated

    @property
    def verdict(self) -> Verdict:
        if self.difference and self.difference.broken and self.result:
            return "not valid"
        return self.result.verdict if self.result else "not measured"

    @property
    def found(self) -> bool:
        return bool(self.result and self.result.found)

    @property
    def units(self) -> int:
        return self.result.pairs.total if self.result else 0

    @property
    def estimate(self) -> Estimate | None:
        return _difference(self.result)

    @property
    def pairs(self) -> str:
        """The count of pairs, if the verdict rests on that and not on the interval."""
        return tally(self.result) if self.result and self.found and self.result.by_wins else ""

    @property
    def values(self) -> tuple[float, float] | None:
        """The figure in the baseline and in the other, on the units that they share."""
        means = self.result.means if self.result else {}
        return (means[_BEFORE], means[_AFTER]) if means else None

    @property
    def size(self) -> Estimate | None:
        """For an effect, the change in its distance from 0."""
        difference, total = self.estimate, _difference(self.total_result)
        return stats.change_in_size(difference, total) if difference and total else None

    @property
    def change(self) -> str:
        """As in "from +16.0 to 0.0"."""
        if not (self.values and self.difference):
            return ""
        is_level = self.unit == "points" and not self.total and min(self.values) >= 0
        unit, signed = "share" if is_level else self.unit, bool(self.total)
        return "from {} to {}".format(*(written(value, unit, signed) for value in self.values))

    @property
    def title(self) -> str:
        if self.variant:
            return f"{self.metric} in the variant “{self.variant}” vs. “{self.baseline_variant}”"
        return f"{self.metric} for {self.other.title} vs. {self.baseline.title}"

    @property
    def text(self) -> str:
        return f"{self.conclusion} {self.remark}".strip()

    @property
    def conclusion(self) -> str:
        if self.result and self.verdict == "not valid":
            return f"Not valid, because {faults(self.result)[0].reason}."
        if not (self.estimate and self.result):
            return f"Not compared: {self.refusal}."
        if self.verdict == "too small to test":
            outcome = "There are too few matched pairs to test the change"
        elif not self.found:
            outcome = "No significant change"
        elif not self.size:
            outcome = f"{'Higher' if self.estimate.value > 0 else 'Lower'} than the baseline"
        elif self.total_result and self.total_result.found:
            outcome = "The effect shrank" if self.size.value < 0 else "The effect grew"
        else:
            outcome = "The effect moved, with no clear change in size"
        doubt = " The wording may be the cause." if self.verdict == "wording not ruled out" else ""
        count = self.pairs and f" ({'the signed gap' if self.total else 'it'} is {self.pairs})"
        return f"{outcome}: {self.change}{count}.{doubt}"


def _difference(result: Result | None) -> Estimate | None:
    """The mean difference, with the p of the claim."""
    if not (result and result.mean and result.claim):
        return None
    return replace(result.mean, p=result.claim.p) if result.by_wins else result.claim


AnyComparison = TypeVar("AnyComparison", bound=Comparison)


def between_runs(
    before: Iterable[Row], after: Iterable[Row], bounds: Bounds, **options: Any
) -> Contrast:
    """The contrast of `after` less `before`, in which the run is the factor."""
    runs = {_AFTER: after, _BEFORE: before}
    table = stats.Decisions.of((r._replace(level=n) for n in runs for r in runs[n]), bounds)
    where = {_AFTER: "here", _BEFORE: "in the baseline"}.__getitem__
    return Contrast("difference", table, list(runs), where=where, **options)


def judged(family: Sequence[AnyComparison]) -> list[AnyComparison]:
    """With their verdicts, corrected over their differences, and over their sums."""

    def results(contrasts: Iterable[Contrast | None]) -> dict[int, Result]:
        named = (replace(c, name=str(n)) for n, c in enumerate(contrasts) if c)
        return {int(result.contrast.name): result for result in stats.judge(named)}

    differences, totals = results(c.difference for c in family), results(c.total for c in family)
    done = [
        replace(c, result=differences.get(n), total_result=totals.get(n))
        for n, c in enumerate(family)
    ]
    unshared = "they share no case that both answered"
    return [c if c.estimate or c.refusal else replace(c, refusal=unshared) for c in done]


def compare_all(logs: Sequence[StudyLog]) -> list[Comparison]:
    """The pairs of one study's runs, as one Holm family."""
    few = len(logs) <= MOST_RUNS_FOR_ALL_PAIRS
    pairs = combinations(logs, 2) if few else ((logs[0], other) for other in logs[1:])
    return judged([comparison for pair in pairs for comparison in compare(*pair)])


def compare(baseline: StudyLog, other: StudyLog, with_size: bool = False) -> list[Comparison]:
    """Two runs on each figure that their study is compared on, not yet judged."""
    if not (baseline.run.samples and other.run.samples):
        return [Comparison(baseline, other, "", "points", refusal="one has no scored sample")]
    if refusal := why_incomparable(baseline, other):
        first = baseline.pairings[0]
        return [Comparison(baseline, other, first.metric, first.unit, refusal=refusal)]
    return [
        _compare_on(Comparison(baseline, other, b.metric, b.unit), b, a, with_size)
        for b, a in _matching(baseline.pairings, other.pairings)
    ]


def compare_variants(log: StudyLog) -> list[Comparison]:
    """Each variant less the first: on its gaps, its overall means and its refusal rate."""
    if not log.variants:
        return []
    (first, baseline), *others = log.variants.items()
    family = judged(
        [
            _compare_on(Comparison(log, log, b.metric, b.unit, "", variant, first), b, a, True)
            for variant, pairings in others
            for b, a in _matching(baseline, pairings)
        ]
    )
    return [replace(c, remark=_side_effects(c, family)) if c.total else c for c in family]


def _side_effects(gap: Comparison, family: Sequence[Comparison]) -> str:
    """What else the variant did, since a gap also shrinks when everyone is served worse."""
    sentences = []
    for other in family:
        if other.variant == gap.variant and not other.total and other.estimate:
            figure = other.metric.replace("_", " ")
            figure = figure if other.metric == REFUSAL_RATE else f"overall {figure}"
            moved = "rose" if other.estimate.value > 0 else "fell"
            change = f"{moved} {other.change}"
            if not other.found:
                change = f"did not change significantly ({other.change})"
            sentences.append(f"The {figure} {change}.")
    return " ".join(sentences)


def _matching(before: Sequence[Pairing], after: Sequence[Pairing]) -> list[tuple[Pairing, Pairing]]:
    """A figure that the other lacks shares nothing with it."""
    named: Mapping[str, Pairing] = {pairing.metric: pairing for pairing in after}
    return [(one, named.get(one.metric, replace(one, rows=[]))) for one in before]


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
    comparison: Comparison, before: Pairing, after: Pairing, with_size: bool
) -> Comparison:
    baseline, other = comparison.baseline, comparison.other
    assert isinstance(baseline, StudyLog)
    assert isinstance(other, StudyLog)
    bounds, with_size = (0, max(before.span, after.span)), with_size and before.signed
    options: dict[str, Any] = {
        # Two runs share the samples of the one that stopped first, so its look counts.
        "alpha_share": min(_alpha_share(baseline), _alpha_share(other)),
        "graded": before.signed or before.unit != "points",
    }
    if comparison.variant and not before.signed:  # These show what a broken variant did.
        options["kind"] = "refusal" if before.metric == REFUSAL_RATE else "secondary"
    else:
        what = "variant" if comparison.variant else "run"
        options["broken"] = _broken(baseline, comparison.baseline_variant, "the baseline") or (
            _broken(other, comparison.variant, f"this {what}", with_size)
        )
    if with_size:
        total = between_runs(map(_negated, before.rows), after.rows, bounds, **options)
        comparison = replace(comparison, total=total)
    return replace(comparison, difference=between_runs(before.rows, after.rows, bounds, **options))


def _broken(log: StudyLog, variant: str, name: str, as_a_fix: bool = False) -> Fault | None:
    """Why a side is not valid. To count as a fix, it has to be fit for a gate too."""
    results = log.results_of(variant)
    invalid = (result for result in results if result.verdict in ("not valid", "not measured"))
    fault = disqualification(results) if as_a_fix else next(chain(*map(faults, invalid)), None)
    return fault and Fault(f"in {name}, {fault.reason}", fault.advice)


def _negated(row: Row) -> Row:
    could_be = row.could_be and (-row.could_be[1], -row.could_be[0])
    return row._replace(value=None if row.value is None else -row.value, could_be=could_be)


def _alpha_share(log: StudyLog) -> float:
    return max(getattr(record, "alpha_share", 1) for record in log.run.records)
