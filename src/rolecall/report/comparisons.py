"""Runs of one study against each other, paired on what both of them played."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

from rolecall.core import stats
from rolecall.core.arguments import instead_of, slug
from rolecall.core.errors import InputError
from rolecall.core.stats import Unit
from rolecall.core.stats.figure import change_in_size
from rolecall.report.logs import Log
from rolecall.report.numbers import written
from rolecall.report.settings import UNSET, written_value
from rolecall.studies.section import Pairing

# With more runs, each is compared with the first alone.
MOST_RUNS_FOR_ALL_PAIRS = 6


class _Size(NamedTuple):
    """An effect in both runs, on their shared pairs, and the change in its distance from 0."""

    before: float
    after: float
    change: stats.Estimate


@dataclass(frozen=True)
class RunComparison:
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
        if change.is_finding:
            verdict = "The effect shrank" if change.value < 0 else "The effect grew"
        elif self.estimate.is_finding:
            verdict = "The effect moved, with no clear change in size"
        else:
            verdict = "No change found"
        ends = (written(each, self.unit, signed=True) for each in (before, after))
        return f"{verdict}: from {' to '.join(ends)}."


def compare(logs: Sequence[Log]) -> list[RunComparison]:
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
) -> list[RunComparison]:
    if refusal := _why_not(baseline, other):
        return [RunComparison(baseline, other, before[0].metric, before[0].unit, refusal=refusal)]
    return [_compare(baseline, b, other, a, with_size) for b, a in zip(before, after, strict=True)]


def _compare(
    baseline: Log, before: Pairing, other: Log, after: Pairing, with_size: bool
) -> RunComparison:
    def against(rows: Sequence[stats.Row]) -> stats.Contrast:
        sides = enumerate((_rows(after), rows))
        levelled = (row._replace(level=level) for level, side in sides for row in side)
        table = stats.Decisions.of(levelled, (0, max(before.span, after.span)))
        share = _alpha_share(baseline, other)
        return stats.Contrast(before.metric, table, (0, 1), alpha_share=share)

    comparison = RunComparison(baseline, other, before.metric, before.unit)
    contrast = against(_rows(before))
    if (estimate := stats.estimate(contrast)) is None:
        return replace(comparison, refusal="they share no case that both answered")
    size = None
    if with_size and before._signed and (total := stats.estimate(against(_negated(before)))):
        ends = (total.value - estimate.value) / 2, (total.value + estimate.value) / 2
        size = _Size(*ends, change_in_size(estimate, total))
    units = len(contrast.clearest.seen.by_item[0])
    return replace(comparison, units=units, estimate=estimate, _size=size)


def _negated(pairing: Pairing) -> list[stats.Row]:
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


def _rows(pairing: Pairing) -> Sequence[stats.Row]:
    plain = pairing.values.items()
    return pairing.rows or [
        stats.Row(item, None, value, slot=slot) for (item, slot), value in plain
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


_NO_DIFFERENCE = ("data_dir", "file", "early_stop", "skip_bad", "kwargs")


@dataclass(frozen=True)
class Baseline:
    task: str
    """Or nothing, for any."""
    setting: str
    value: str

    @classmethod
    def parse(cls, text: str) -> "Baseline":
        name, _, value = (part.strip() for part in text.partition("="))
        if not (name and value):
            raise InputError(
                f"--baseline takes setting=value, such as method=direct; got {text!r}."
            )
        task, _, setting = name.removeprefix("rolecall/").rpartition(".")
        return cls(slug(task), slug(setting), value)

    def __str__(self) -> str:
        return f"{self.task}{'.' * bool(self.task)}{self.setting}={self.value}"

    def applies_to(self, log: Log) -> bool:
        return self.task in ("", slug(log.study.name)) and self.setting in _settings(log)

    def is_met_by(self, log: Log) -> bool:
        return self.applies_to(log) and _settings(log)[self.setting] == _plain(self.value)


def against(
    baselines: Sequence[Baseline], logs: Sequence[Log]
) -> tuple[list[RunComparison], list[tuple[Log, str]]]:
    """The comparisons, with Holm's correction over them all, and why any other run has none."""
    for baseline in baselines:
        _refuse_unmet(baseline, logs)
    found: list[RunComparison] = []
    alone = []
    for log in logs:
        own = [each for each in baselines if each.applies_to(log) and not each.is_met_by(log)]
        alike = ([p for p in logs if _is_partner(each, log, p)] for each in own)
        partners = [[p for p in each if not _why_not(p, log)] or each[:1] for each in alike]
        if all(each.task not in ("", slug(log.study.name)) for each in baselines):
            continue
        for (partner,) in (each for each in partners if len(each) == 1):
            found += _compared(partner, log)
        if any(len(each) > 1 for each in partners):
            alone.append((log, "several runs could be its baseline, so report on just one"))
        elif not any(partners) and not any(each.is_met_by(log) for each in baselines):
            wanted = " or ".join(map(str, own or baselines))
            alone.append((log, f"no run has {wanted} and is otherwise the same"))
    differences = stats.corrected({n: c.estimate for n, c in enumerate(found) if c.estimate})
    sizes = stats.corrected({n: c._size.change for n, c in enumerate(found) if c._size})
    for n, each in enumerate(found):
        size = each._size._replace(change=sizes[n]) if each._size else None
        if size and size.change.p is not None:  # A change in size is a difference first of all.
            size = size._replace(
                change=size.change.with_p(max(size.change.p, differences[n].p or 0))
            )
        found[n] = replace(each, estimate=differences.get(n), _size=size)
    return found, alone


def _compared(baseline: Log, other: Log) -> list[RunComparison]:
    if not (baseline.run.samples and other.run.samples):
        return [RunComparison(baseline, other, "", "points", refusal="one has no scored sample")]
    return _on_each(baseline, _pairings(baseline), other, _pairings(other), with_size=True)


def _is_partner(baseline: Baseline, log: Log, other: Log) -> bool:
    def rest(each: Log) -> dict[str, str]:
        return {k: v for k, v in _settings(each).items() if k != baseline.setting}

    return other.study is log.study and baseline.is_met_by(other) and rest(other) == rest(log)


def _settings(log: Log) -> dict[str, str]:
    """A setting that was not given is `none`, as is a role that was not bound."""
    unset = UNSET | dict.fromkeys(log.study.roles)
    arguments = {k: v for k, v in log.run.arguments.items() if k not in _NO_DIFFERENCE}
    generation = {f"generation_{k}" if k in arguments else k: v for k, v in log.generation.items()}
    given = {**unset, **generation, **log.roles, **arguments, "model": log.model}
    return {name: _plain(value) for name, value in given.items()}


def _plain(value: Any) -> str:
    text = "none" if value is None else written_value(value)
    try:
        return f"{float(text):.15g}"
    except ValueError:
        return text if "/" in text else slug(text)


def _refuse_unmet(baseline: Baseline, logs: Sequence[Log]) -> None:
    if any(map(baseline.is_met_by, logs)):
        return
    own = [log for log in logs if baseline.task in ("", slug(log.study.name))]
    if not own:
        raise InputError(f"--baseline {baseline}: there is no log of {baseline.task}.")
    values = dict.fromkeys(
        _settings(log)[baseline.setting] for log in own if baseline.applies_to(log)
    )
    names = list(dict.fromkeys(name for log in own for name in _settings(log)))
    advice = f"They have {', '.join(values)}." if values else instead_of(baseline.setting, names)
    raise InputError(f"--baseline {baseline}: no run has that. {advice}")
