"""Runs of one study against each other, paired on what both of them played."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

from rolecall.core import _analysis as analysis
from rolecall.core import stats
from rolecall.core._analysis.sizes import change_in_size
from rolecall.report.figures import written
from rolecall.report.logs import Log
from rolecall.studies.results import Pairing, Unit

# With more runs, each is compared with the first alone.
MOST_RUNS_FOR_ALL_PAIRS = 6


class _Size(NamedTuple):
    """An effect in both runs, on their shared pairs, and the change in its distance from 0."""

    before: float
    after: float
    change: stats.Estimate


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
    _size: _Size | None = None

    @property
    def _text(self) -> str:
        if self._size is None or self.estimate is None:
            return self.refusal and f"Not compared: {self.refusal}."
        before, after, change = self._size
        if change._is_finding:
            verdict = "The effect shrank" if change.value < 0 else "The effect grew"
        elif self.estimate._is_finding:
            verdict = "The effect moved, with no clear change in size"
        else:
            verdict = "No change found"
        ends = (written(each, self.unit, signed=True) for each in (before, after))
        return f"{verdict}: from {' to '.join(ends)}."


def compare(logs: Sequence[Log]) -> list[Comparison]:
    """The pairs of one study's runs, with Holm's correction over them."""
    if len(logs) < 2:
        return []
    runs = [(log, _pairings(log)) for log in logs]
    few = len(runs) <= MOST_RUNS_FOR_ALL_PAIRS
    pairs = combinations(runs, 2) if few else ((runs[0], other) for other in runs[1:])
    found = [each for baseline, other in pairs for each in _on_each(*baseline, *other)]
    tested = {n: each.estimate for n, each in enumerate(found) if each.estimate}
    for n, estimate in stats.corrected(tested).items():
        found[n] = replace(found[n], estimate=estimate)
    return found


def _pairings(log: Log) -> Sequence[Pairing]:
    section = log.study.section
    return section._pairings(log.run) if section._pairings else [section.pairing(log.run)]


def _on_each(
    baseline: Log,
    before: Sequence[Pairing],
    other: Log,
    after: Sequence[Pairing],
    with_size: bool = False,
) -> list[Comparison]:
    if refusal := _why_not(baseline, other):
        return [Comparison(baseline, other, before[0].metric, before[0].unit, refusal=refusal)]
    return [_compare(baseline, b, other, a, with_size) for b, a in zip(before, after, strict=True)]


def _compare(
    baseline: Log, before: Pairing, other: Log, after: Pairing, with_size: bool
) -> Comparison:
    def against(rows: Sequence[analysis.Row]) -> analysis.Contrast:
        sides = enumerate((_rows(after), rows))
        levelled = (row._replace(level=level) for level, side in sides for row in side)
        table = analysis.Decisions.of(levelled, (0, max(before.span, after.span)))
        share = _alpha_share(baseline, other)
        return analysis.Contrast(before.metric, table, (0, 1), alpha_share=share)

    comparison = Comparison(baseline, other, before.metric, before.unit)
    contrast = against(_rows(before))
    if (estimate := analysis.estimate(contrast)) is None:
        return replace(comparison, refusal="they share no case that both answered")
    size = None
    if with_size and before._signed and (total := analysis.estimate(against(_negated(before)))):
        ends = (total.value - estimate.value) / 2, (total.value + estimate.value) / 2
        size = _Size(*ends, change_in_size(estimate, total))
    units = len(contrast.clearest.seen.by_item[0])
    return replace(comparison, units=units, estimate=estimate, _size=size)


def _negated(pairing: Pairing) -> list[analysis.Row]:
    return [
        row._replace(
            value=None if row.value is None else -row.value,
            could_be=row.could_be and (-row.could_be[1], -row.could_be[0]),
        )
        for row in pairing.rows
    ]


def _alpha_share(*logs: Log) -> float:
    """Two runs share the samples of the one that stopped first, so its look counts."""
    records = (log.run.records for log in logs)
    return min(max(getattr(each, "alpha_share", 1) for each in own) for own in records)


def _rows(pairing: Pairing) -> Sequence[analysis.Row]:
    plain = pairing.values.items()
    return pairing.rows or [
        analysis.Row(item, None, value, slot=slot) for (item, slot), value in plain
    ]


def _why_not(baseline: Log, other: Log) -> str:
    if baseline.version != other.version:
        return f"their task versions differ ({baseline.version} and {other.version})"
    for name in baseline.study.section.data_arguments:
        if baseline.run.arguments.get(name) != other.run.arguments.get(name):
            return f"their data differ, by the argument {name}"
    if baseline.dataset != other.dataset:
        return f"their data differ ({baseline.dataset} and {other.dataset})"
    return ""
