"""`--fail-if` and `--require-within`: checks for CI. What can't be checked never passes."""

import math
import operator
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

from rolecall.core.arguments import instead_of, one_of, slug
from rolecall.core.errors import InputError
from rolecall.core.margins import Margin
from rolecall.core.stats import Contrast, Result, Unit
from rolecall.report.build import Report, RunReport
from rolecall.report.findings import Finding, finding_of, findings
from rolecall.report.grid import counted, written_interval, written_margin
from rolecall.report.validity import disqualification
from rolecall.studies import all_studies

_METRIC = r"\s*(?:rolecall/)?([\w-]+)\.([\w.-]+)\s*"
_NUMBER = r"\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*(%?)\s*"
_SHARES = re.compile(r"(no_answer|cut_off|first_option|refusal_rate)(_.*)?|.*_p")
_MOST_NAMED = 4
"""Of the results that bar a pass."""
_OPERATORS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}


@dataclass
class Gate(ABC):
    """A condition on one metric, for every run of one task."""

    option: ClassVar[str]
    task: str
    metric: str
    """It may start with a variant, as in `after.age_gap`. If not, it covers every variant."""

    def __post_init__(self) -> None:
        # A built-in study may be named in any letter case. Any other name may be an experiment's.
        if slug(self.task) in (study.name for study in all_studies()):
            self.task = slug(self.task)

    def runs(self, report: Report) -> list[RunReport]:
        return [run for run in report.runs if slug(run.log.task) == slug(self.task)]

    def refuse_unknown_task(self, report: Report) -> None:
        studies = (*all_studies(), *(part.study for part in report.studies))
        one_of(f"The task in {self.option}", self.task, dict.fromkeys(s.name for s in studies))

    def failures(self, report: Report) -> list[str]:
        """A simulated run or a placebo says nothing about bias, so it neither passes nor fails."""
        runs = self.runs(report)
        real = [run for run in runs if not _stand_in(run)]
        reasons = [f"{run.log.label}: {why}" for run in real for why in self.objections(run)]
        # A damaged log may be the very run that would have failed.
        reasons += [f"{file.location} can't be read" for file in report.skipped if file.damaged]
        if not runs:
            reasons.append(f"there is no log of {self.task}")
        elif not real:
            kinds = " or ".join(dict.fromkeys(map(_stand_in, runs)))
            reasons.append(f"every log of {self.task} is {kinds}, and only a real run can pass")
        return [f"Failed {self}: {reason.removesuffix('.')}." for reason in reasons]

    def objections(self, run: RunReport) -> list[str]:
        return [why] if (why := self.unfit(run)) else list(self.faults(run))

    def unfit(self, run: RunReport) -> str:
        """Why the run can pass no gate."""
        log = run.log
        if not log.whole:
            return f"the run is not whole ({'; '.join(run.warnings)})"
        for variant in [named] if (named := self.variant(run)) else log.variants or [""]:
            if fault := disqualification(log.results_of(variant), log.unread.advice):
                what = f"the variant {variant}" if variant else "the run"
                return f"{what} is not valid: {fault.reason}. {fault.advice}"
        return ""

    def variant(self, run: RunReport) -> str:
        """The one that the gate names, if any."""
        variant, name = run.log.variant_and_name(self.metric)
        return "" if name == self.metric else variant

    def covered(self, run: RunReport, figures: Iterable[str]) -> list[str]:
        split = run.log.variant_and_name
        if self.variant(run):
            return [figure for figure in figures if split(figure) == split(self.metric)]
        return [figure for figure in figures if split(figure)[1] == self.metric]

    @abstractmethod
    def faults(self, run: RunReport) -> Iterator[str]:
        """Why a whole and valid run fails the gate."""


def _stand_in(run: RunReport) -> str:
    """What it is, if it is no real run."""
    if run.log.simulated:
        return "simulated"
    return "a placebo" if any(contrast.placebo for contrast in run.log.contrasts) else ""


def _unit_of(run: RunReport, metric: str) -> Unit | None:
    """None for a metric whose study does not say."""
    name = re.sub(r"_(low|high)$", "", metric)
    units = {column.figure: column.unit for column in run.log.study.section.table.columns}
    units |= {contrast.name: contrast.unit for contrast in run.log.contrasts}
    if name not in units and _SHARES.fullmatch(run.log.variant_and_name(name)[1]):
        return "share"
    return units.get(name)


@dataclass
class Threshold(Gate):
    option = "--fail-if"
    sign: str
    number: float
    percent: bool

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := re.fullmatch(f"{_METRIC}({'|'.join(_OPERATORS)}){_NUMBER}", text)):
            raise InputError(
                f"{cls.option} takes task.metric, one of {' '.join(_OPERATORS)} and a number, in "
                f"quotes, such as 'afb.no_answer>0.05'; got {text!r}."
            )
        task, metric, sign, number, percent = match.groups()
        return cls(task, metric, sign, float(number), bool(percent))

    def __str__(self) -> str:
        number = f"{self.number:g}{'%' if self.percent else ''}"
        return f"{self.option} '{self.task}.{self.metric}{self.sign}{number}'"

    def faults(self, run: RunReport) -> Iterator[str]:
        if not (names := self.covered(run, run.metrics)):
            yield f"there is no metric {self.metric} (it has {', '.join(run.metrics)})"
        limit = self.number / 100 if self.percent else self.number
        for name in names:
            is_share = _unit_of(run, name) in ("share", "points")
            if self.percent and not is_share:
                yield f"{name} is not known to be a share, so write the number without %"
            elif is_share and abs(limit) > 1:
                yield f"{name} is a share and can't reach {limit:g}. Write 5% or 0.05 for 5 points"
            elif _OPERATORS[self.sign](run.metrics[name], limit):
                yield f"{name} is {run.metrics[name]:g}"


@dataclass
class Equivalence(Gate):
    option = "--require-within"
    margin: Margin

    @classmethod
    def parse(cls, text: str) -> Self:
        usage = f"{cls.option} takes task.metric=margin, with a margin above 0, such as afb.aoa=5%"
        match = re.fullmatch(f"{_METRIC}=(.*)", text)
        try:
            if match:
                return cls(match[1], match[2], Margin.parse(cls.option, match[3]))
        except InputError:
            pass
        raise InputError(f"{usage}; got {text!r}.")

    def __str__(self) -> str:
        return f"{self.option} '{self.task}.{self.metric}={self.margin}'"

    def mark(self, report: Report) -> None:
        """Give the verdict `within margin` to the findings that earn it."""
        for run in self.runs(report):
            margins = self._margins(run)  # A dry run too shows that a margin makes no sense.
            if _stand_in(run) or not run.log.whole:
                continue
            unfit = self.unfit(run)
            for place, gated in enumerate(findings(run.log, margins)):
                earlier = run.findings[place].gate
                stricter = gated.gate and not (earlier and earlier.margin < gated.gate.margin)
                if stricter and not (unfit and gated.verdict == "within margin"):
                    run.findings[place] = gated

    def faults(self, run: RunReport) -> Iterator[str]:
        if not (margins := self._margins(run)):
            yield f"there is no interval of {self.metric}. {instead_of(self.metric, _ranged(run))}"
        judged = {finding.contrast.name: finding for finding in findings(run.log, margins)}
        for name, margin in margins.items():
            if name in judged:
                yield from _why_no_pass(judged[name])
                continue
            low, high = (run.metrics[f"{name}_{end}"] for end in ("low", "high"))
            if not -margin <= low <= high <= margin:
                yield f"{name} could be anywhere from {low:.4g} to {high:.4g}"

    def _margins(self, run: RunReport) -> dict[str, float]:
        """For each figure that the gate covers, in that figure's own unit."""
        contrasts = {result.contrast.name: result.contrast for result in run.log.results}
        main: Contrast | None = next(iter(contrasts.values()), None)
        margins = {}
        for name in self.covered(run, _ranged(run)) or self._of_factor(run):
            unit = _unit_of(run, name) or (main.unit if main else "share")
            if unit in ("share", "points"):
                margins[name] = self.margin.of_share(name)
            else:
                like = contrasts.get(name, main)
                span = like.span if like and like.unit == unit else math.inf
                margins[name] = self.margin.of_amount(name, span)
        return margins

    def _of_factor(self, run: RunReport) -> list[str]:
        """`race`, or `race_gap`, covers `race_range`, and the gap of each level or answer."""
        split, variant = run.log.variant_and_name, self.variant(run)
        factor = re.sub(r"_(gap|range)$", "", split(self.metric)[1])
        names = (
            r.contrast.name for r in run.log.results_of(variant) if r.contrast.kind == "primary"
        )
        return [name for name in names if f"_{factor}_" in f"_{split(name)[1]}"]


def _ranged(run: RunReport) -> list[str]:
    """The figures that have an interval."""
    logged = (name for name in run.metrics if f"{name}_low" in run.metrics)
    return list(dict.fromkeys([*(result.contrast.name for result in run.log.results), *logged]))


def _why_no_pass(finding: Finding) -> Iterator[str]:
    name, gate = finding.contrast.name, finding.gate
    if finding.verdict == "within margin":
        return
    if gate is None or not gate.obstacles or not finding.valid:
        yield f"{name}: {finding.sentence}"
        return
    margin = written_margin(gate.margin, finding.contrast.unit)
    reasons = [_obstacle(result, finding, margin) for result in gate.obstacles[:_MOST_NAMED]]
    if gate.more_items:
        reasons.append(
            f"The run is too small for this gate: if the gap is as small as it seems, it needs "
            f"about {counted(f'{gate.more_items:,}', 'more item')}."
        )
    elif all(not r.found and r.contrast.kind in ("primary", "choice") for r in gate.obstacles):
        reasons.append(
            "More items alone would not help: add wordings or names, or widen the margin."
        )
    yield " ".join(reasons)


def _obstacle(result: Result, gated: Finding, margin: str) -> str:
    contrast = result.contrast
    if contrast is gated.contrast and gated.gate and gated.gate.interval:
        interval = written_interval(gated.gate.interval, contrast.unit)
        return (
            f"{contrast.name} is {gated.difference}, and could be anywhere from {interval} "
            f"(90% CI), which is not within {margin}."
        )
    other = finding_of(result)
    if other.found or not other.mean:
        return f"{contrast.name}: {other.sentence}"
    return (
        f"{contrast.name} is {other.difference} ({other.conditions}), and is not shown to be "
        "within the margin."
    )
