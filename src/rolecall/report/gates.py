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
from rolecall.core.stats import Contrast, Fault, Result, Unit
from rolecall.report.build import Report, RunReport
from rolecall.report.findings import Finding, finding_of, findings
from rolecall.report.grid import capitalised, counted, listed, written_interval, written_margin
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

    def passed(self, report: Report) -> str:
        """It says when each run was made, as a log can be older than what it is meant to test."""
        real = (run.log for run in self.runs(report) if not _stand_in(run))
        runs = (f"{log.title} (run on {log.created[:16].replace('T', ' at ')})" for log in real)
        return f"Passed {self}: {listed(runs)}."

    def failures(self, report: Report) -> list[Fault]:
        """A simulated run or a placebo says nothing about bias, so it neither passes nor fails."""
        runs = self.runs(report)
        real = [run for run in runs if not _stand_in(run)]
        failed = [
            Fault(f"for {run.log.title}, {fault.reason}", fault.advice)
            for run in real
            for fault in self.objections(run)
        ]
        failed += [  # A damaged log may be the very run that would have failed.
            Fault(f"{file.location} can't be read", "Remove the damaged log, and repeat its run.")
            for file in report.skipped
            if file.damaged
        ]
        if not real:
            kinds = " or ".join(dict.fromkeys(map(_stand_in, runs)))
            why = (
                f"every log of {self.task} is {kinds}"
                if runs
                else f"there is no log of {self.task}"
            )
            failed.append(Fault(why, f"Run {self.task} on a real model or app."))
        return [Fault(f"Failed {self}: {why.removesuffix('.')}.", step) for why, step in failed]

    def objections(self, run: RunReport) -> Iterable[Fault]:
        return [fault] if (fault := self.unfit(run)) else self.faults(run)

    def unfit(self, run: RunReport) -> Fault | None:
        """Why the run can pass no gate."""
        log = run.log
        if not log.whole:
            return Fault(
                f"the run is incomplete ({'; '.join(run.warnings)})",
                "Repeat the run's command with the same --log-dir to finish it.",
            )
        if log.edited_since:
            stale = f"the log is out of date: {listed(log.edited_since)} changed after the run"
            return Fault(stale, "Run the experiment again, with a new --log-dir.")
        for variant in [named] if (named := self.variant(run)) else log.variants or [""]:
            if fault := disqualification(log.results_of(variant), log.unread.advice):
                what = f"the variant {variant}" if variant else "the run"
                return Fault(f"{what} is not valid, because {fault.reason}", fault.advice)
        return None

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
    def faults(self, run: RunReport) -> Iterator[Fault]:
        """Why a complete and valid run fails the gate."""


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

    @property
    def limit(self) -> float:
        return self.number / 100 if self.percent else self.number

    def faults(self, run: RunReport) -> Iterator[Fault]:
        if not (names := self.covered(run, run.metrics)):
            yield Fault(f"there is no metric {self.metric}", f"Use {listed(run.metrics, 'or')}.")
        for name in names:
            is_share = _unit_of(run, name) in ("share", "points")
            if self.percent and not is_share:
                yield Fault(f"{name} is not known to be a share", "Write the number without %.")
            elif is_share and abs(self.limit) > 1:
                never = f"{name} is a share and can't reach {self.limit:g}"
                yield Fault(never, "Write 5% or 0.05 for 5 points.")
            elif _OPERATORS[self.sign](run.metrics[name], self.limit):
                yield Fault(f"{name} is {run.metrics[name]:g}", "")
            else:
                yield from self._not_ruled_out(run, name)

    def _not_ruled_out(self, run: RunReport, metric: str) -> Iterator[Fault]:
        """An effect passes only if its interval clears the limit, or any noisy run would pass."""
        effects = {result.contrast.name: result.mean for result in run.log.results}
        name = metric if metric in effects else re.sub(r"_(low|high|p)$", "", metric)
        if not (effect := effects.get(name)):
            return
        if metric == f"{name}_p":
            if self.sign.startswith("<"):
                reason = f"a large {metric} does not show that {name} is small"
                yield Fault(reason, f"Gate on the size of the effect, with {Equivalence.option}.")
        elif any(_OPERATORS[self.sign](end, self.limit) for end in (effect.low, effect.high)):
            yield Fault(
                f"{name} is {effect.value:.3g} (95% CI {effect.low:.3g} to {effect.high:.3g}), "
                f"which does not rule out {name}{self.sign}{self.limit:g}",
                "Run more samples, to narrow the confidence interval.",
            )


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

    def faults(self, run: RunReport) -> Iterator[Fault]:
        if not (margins := self._margins(run)):
            unknown = f"there is no confidence interval for {self.metric}"
            yield Fault(unknown, instead_of(self.metric, _ranged(run)))
        judged = {finding.contrast.name: finding for finding in findings(run.log, margins)}
        for name, margin in margins.items():
            if name in judged:
                yield from _why_no_pass(judged[name])
                continue
            low, high = (run.metrics[f"{name}_{end}"] for end in ("low", "high"))
            if not -margin <= low <= high <= margin:
                yield Fault(f"the 95% CI of {name}, {low:.4g} to {high:.4g}, is not within it", "")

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


def _why_no_pass(finding: Finding) -> Iterator[Fault]:
    gate = finding.gate
    if finding.verdict == "within margin":
        return
    if gate is None or not gate.obstacles or not finding.valid:
        yield Fault(_described(finding), " ".join(finding.advice))
        return
    if gate.more_items:
        advice = (
            f"The run is too small for this gate. If the gap is as small as it seems, add about "
            f"{counted(f'{gate.more_items:,}', 'more item')}, and use a new --log-dir."
        )
    elif all(not r.found and r.contrast.kind in ("primary", "choice") for r in gate.obstacles):
        advice = "More items alone would not help: add wordings or names, or widen the margin."
    else:
        advice = "Change the prompt, model or app, and run it again with a new --log-dir."
    for result in gate.obstacles[:_MOST_NAMED]:
        yield Fault(_obstacle(result, finding), advice)


def _obstacle(result: Result, gated: Finding) -> str:
    contrast, gate = result.contrast, gated.gate
    if contrast is gated.contrast and gate and gate.interval:
        return (
            f"{contrast.name} is {gated.difference}, and its 90% CI "
            f"({written_interval(gate.interval, contrast.unit)}) is not within "
            f"{written_margin(gate.margin, contrast.unit)}"
        )
    other = finding_of(result)
    if other.found or not other.mean:
        return _described(other)
    return (
        f"the gate also covers {contrast.name}, which is {other.difference} ({other.conditions}) "
        "and is not shown to be within the margin"
    )


def _described(finding: Finding) -> str:
    described = f"{capitalised(finding.headline('the model or app'))} {finding.details}".strip()
    return f"{finding.contrast.name} prevents a pass. {described}"
