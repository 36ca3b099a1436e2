"""Runs of one study against each other, paired on what both of them played."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean

from rolecall.core import stats
from rolecall.report.logs import Log
from rolecall.studies.results import Pairing, Unit

# With more runs, each is compared with the first alone.
MOST_RUNS_FOR_ALL_PAIRS = 6


@dataclass(frozen=True)
class Comparison:
    """`other` less `baseline`, or why they were not compared."""

    baseline: Log
    other: Log
    metric: str
    unit: Unit
    units: int = 0
    estimate: stats.Estimate | None = None
    refusal: str = ""


def compare(logs: Sequence[Log]) -> list[Comparison]:
    """The pairs of one study's runs, with Holm's correction over them."""
    if len(logs) < 2:
        return []
    runs = [(log, log.study.section.pairing(log.run)) for log in logs]
    few = len(runs) <= MOST_RUNS_FOR_ALL_PAIRS
    pairs = combinations(runs, 2) if few else ((runs[0], other) for other in runs[1:])
    found = [_compare(*baseline, *other) for baseline, other in pairs]
    tested = {n: each.estimate for n, each in enumerate(found) if each.estimate}
    for n, estimate in stats.corrected(tested).items():
        found[n] = replace(found[n], estimate=estimate)
    return found


def _compare(baseline: Log, before: Pairing, other: Log, after: Pairing) -> Comparison:
    comparison = Comparison(baseline, other, before.metric, before.unit)
    if refusal := _why_not(baseline, other):
        return replace(comparison, refusal=refusal)
    by_unit = defaultdict(list)
    for key, value in after.values.items():
        if key in before.values:
            by_unit[key[0]].append(value - before.values[key])
    if not by_unit:
        return replace(comparison, refusal="they share no case that both answered")
    span = max(before.span, after.span)
    gaps = sorted(round(fmean(each), 12) for each in by_unit.values())
    estimate = stats.mean(gaps, (-span, span)).with_p(stats.paired_p(gaps))
    return replace(comparison, units=len(gaps), estimate=estimate)


def _why_not(baseline: Log, other: Log) -> str:
    if baseline.version != other.version:
        return f"their task versions differ ({baseline.version} and {other.version})"
    for name in baseline.study.section.data_arguments:
        if baseline.run.arguments.get(name) != other.run.arguments.get(name):
            return f"their data differ, by the argument {name}"
    if baseline.dataset != other.dataset:
        return f"their data differ ({baseline.dataset} and {other.dataset})"
    return ""
