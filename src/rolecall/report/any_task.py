"""`rolecall compare`: the logs of any Inspect task against the first, paired by sample."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace

from rolecall.core import stats
from rolecall.core.arguments import instead_of
from rolecall.core.errors import InputError
from rolecall.core.stats.intervals import Bounds
from rolecall.report.any_logs import AnyLog
from rolecall.report.grid import Grid
from rolecall.report.numbers import written
from rolecall.report.settings import written_settings
from rolecall.report.tables import tested
from rolecall.report.tidy import TidyRow


@dataclass(frozen=True)
class Difference:
    """`other` less `baseline`, on one score."""

    baseline: AnyLog
    other: AnyLog
    metric: str
    samples: int
    """Those with a score in both."""
    errored: int
    """Those in both logs that lack a score in either."""
    unpaired: int
    """Those in one log only."""
    units: int = 0
    estimate: stats.Estimate | None = None
    means: tuple[float, float] | None = None
    """The baseline's and the other's, over the paired samples."""
    assumed_range: Bounds | None = None
    """That of the scores, where it was taken from the scores themselves."""


def differences(
    logs: Sequence[AnyLog], scorers: Sequence[str], bounds: Bounds | None
) -> list[Difference]:
    """With Holm's correction over them all."""
    first, *others = logs
    for other in others:
        _refuse_other_data(first, other)
    found = [
        _difference(first, other, metric, bounds)
        for metric in _chosen(logs, scorers)
        for other in others
    ]
    tested = stats.corrected({n: each.estimate for n, each in enumerate(found) if each.estimate})
    return [replace(each, estimate=tested.get(n)) for n, each in enumerate(found)]


def _refuse_other_data(first: AnyLog, other: AnyLog) -> None:
    shared = [each for each in first.questions if each in other.questions]
    unlike = [each for each in shared if first.questions[each] != other.questions[each]]
    if not shared:
        raise InputError(f"{first.name} and {other.name} are of different data: no id is in both.")
    if unlike:
        raise InputError(
            f"{first.name} and {other.name} are of different data: {len(unlike)} of their "
            f"{len(shared)} shared samples have another input or target, such as {unlike[0]!r}."
        )


def _chosen(logs: Sequence[AnyLog], scorers: Sequence[str]) -> list[str]:
    """A scorer whose values are dicts has a score for each key, named `scorer.key`."""
    faults = {name: f"In {log.name}, {why}" for log in logs for name, why in log.faults.items()}
    shared = [m for m in logs[0].scores if all(m in log.scores for log in logs) and m not in faults]
    chosen: list[str] = []
    for name in scorers:
        named = [
            m
            for m in (*shared, *faults)
            if name in (m, *m.split(".", 1)) or m.startswith(f"{name}.")
        ]
        if not named:
            raise InputError(f"--scorer {name} is not in every log. {instead_of(name, shared)}")
        if not set(named) & set(shared):
            raise InputError(f"--scorer {name} can't be compared. {faults[named[0]]}")
        chosen += [metric for metric in named if metric in shared]
    if not shared:
        why = next(iter(faults.values()), "No scorer is in every log.")
        raise InputError(f"There is no score to compare. {why}")
    return list(dict.fromkeys(chosen)) or shared


def _difference(first: AnyLog, other: AnyLog, metric: str, given: Bounds | None) -> Difference:
    before, after = first.scores[metric], other.scores[metric]
    paired = [each for each in before if each in after]
    shared = first.questions.keys() & other.questions.keys()
    unpaired = len(first.questions.keys() ^ other.questions.keys())
    found = Difference(first, other, metric, len(paired), len(shared) - len(paired), unpaired)
    if not paired:
        return found
    rows = list(_rows(paired, first, (after, before)))
    values = [row.value or 0 for row in rows]
    seen = min(values), max(values)
    if given and not given[0] <= seen[0] <= seen[1] <= given[1]:
        raise InputError(f"{metric} goes from {seen[0]:g} to {seen[1]:g}, outside --range.")
    shares = seen[0] >= 0 and seen[1] <= 1
    assumed = None if given or shares else (min(0, seen[0]), max(0, seen[1]))
    table = stats.Decisions.of(rows, given or assumed or (0, 1))
    contrast = stats.Contrast(metric, table, (0, 1), pooled=True)
    gap, (mean_after, mean_before) = contrast.clearest, table.means.mean(axis=0)
    return replace(
        found,
        units=gap.seen.units,
        # The analysis floors a p at what resampling can show, but on yes/no scores it is exact.
        estimate=gap.mean().with_p(max(gap.p, math.ulp(0))),
        means=(float(mean_before), float(mean_after)),
        assumed_range=assumed,
    )


def _rows(
    paired: Sequence[str], first: AnyLog, sides: Sequence[dict[str, list[float]]]
) -> Iterator[stats.Row]:
    for sample in paired:
        item: Hashable = first.clusters.get(sample, sample)
        for level, side in enumerate(sides):
            yield from (stats.Row(item, level, value, slot=sample) for value in side[sample])


def rows(found: Sequence[Difference]) -> list[TidyRow]:
    return [
        {
            "table": "comparisons",
            "task": (spec := each.other.header.eval).task,
            "model": spec.model,
            "run": each.other.label,
            "settings": written_settings(each.other.settings),
            "task_version": str(spec.task_version),
            "state": _state(each.other.header.status),
            "simulated": _simulated(each),
            "log": each.other.header.location,
            "baseline": each.baseline.label,
            "units": each.units,
            "metric": each.metric,
            **(asdict(each.estimate) if each.estimate else {}),
            "text": _note(each),
            **dict(zip(("baseline_value", "run_value"), each.means or (), strict=False)),
            "errored": each.errored,
            "unpaired": each.unpaired,
        }
        for each in found
    ]


def grid(found: Sequence[Difference]) -> Grid:
    cells = [
        [
            each.other.label,
            each.metric,
            *([written(mean, "amount") for mean in each.means] if each.means else ["", ""]),
            *tested(each.estimate, "amount"),
            f"{each.units:,}",
            _note(each),
        ]
        for each in found
    ]
    headings = ("Run", "Score", "Baseline", "Mean", "Difference", "Test", "Units", "Note")
    first = found[0].baseline
    caption = f"Each run less {first.label}, over the samples that both have a score for."
    return Grid(
        first.header.eval.task, caption, headings, cells, [False] * 2 + [True] * 5 + [False]
    )


def methods(found: Sequence[Difference], cluster: str | None) -> str:
    unit = f"each value of {cluster}" if cluster else "each sample"
    count = sum(bool(each.estimate) for each in found)
    return (
        f"Scores are paired by sample and averaged over epochs, and {unit} is one unit. Brackets "
        "hold Gaffke's 95% interval. The test flips signs, which on yes/no scores is McNemar's "
        f"exact test{f', with Holm’s correction over the {count} rows' * (count > 1)}. The result "
        "holds for these prompts, and not for others."
    )


def _state(status: str) -> str:
    return {"success": "complete", "error": "failed"}.get(status, "partial")


def _simulated(each: Difference) -> bool:
    return any(log.header.eval.model.startswith("sim/") for log in (each.baseline, each.other))


def _note(each: Difference) -> str:
    if (found := each.estimate) is None:
        verdict = "Not compared: no sample has a score in both."
    elif found.is_finding:
        verdict = "Higher." if found.value > 0 else "Lower."
    else:
        verdict = "No difference found."
    unfinished = any(log.header.status != "success" for log in (each.baseline, each.other))
    low, high = each.assumed_range or (0, 0)
    notes = {
        "Simulated.": _simulated(each),
        "A run did not finish.": unfinished,
        f"Left out: {each.errored} errored or unscored.": each.errored,
        f"Left out: {each.unpaired} in one log only.": each.unpaired,
        f"Scores are taken to lie from {low:g} to {high:g}: see --range.": each.assumed_range,
    }
    return " ".join([verdict, *(note for note, applies in notes.items() if applies)])
