"""`--fail-if`: conditions that fail a user's CI. What can't be checked never passes."""

import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass

from rolecall.core.arguments import one_of, slug
from rolecall.core.errors import InputError
from rolecall.core.stats import Estimate
from rolecall.report.build import Report, RunReport
from rolecall.report.findings import finding_of
from rolecall.studies import all_studies

METRIC = r"\s*(?:rolecall/)?([\w-]+)\.([\w.-]+)\s*"
NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?"


def task_named(name: str) -> str:
    """A built-in study's name in any letter case. Any other may be that of an experiment."""
    return next((each.name for each in all_studies() if each.name == slug(name)), name)


def runs_of(task: str, report: Report) -> list[RunReport]:
    return [run for run in report.runs if slug(run.log.study.name) == slug(task)]


def refuse_unknown_task(option: str, task: str, report: Report) -> None:
    studies = (*all_studies(), *(each.study for each in report.studies))
    one_of(f"The task in {option}", task, dict.fromkeys(each.name for each in studies))


def failures_of(
    gate: str, task: str, report: Report, fault: Callable[[RunReport], str]
) -> list[str]:
    """`fault` says why a whole and valid run fails the gate, or nothing if it passes."""
    runs = runs_of(task, report)
    reasons = [f"{run.log.run.label}: {why}" for run in runs if (why := _unfit(run) or fault(run))]
    # A damaged log may be the very run that would have failed.
    reasons += [f"{each.location} can't be read" for each in report.skipped if each.damaged]
    if not runs:
        reasons.append(f"there is no log of {task}")
    return [f"Failed {gate}: {reason}." for reason in reasons]


def _unfit(run: RunReport) -> str:
    if not run.log.whole:
        return f"the run is not whole ({'; '.join(run.warnings)})"
    sentences = (each.sentence for each in run.findings if each.verdict == "not valid")
    return next(sentences, "").replace("Not valid:", "the run is not valid:").removesuffix(".")


_OPERATORS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}
_GATE = re.compile(rf"{METRIC}({'|'.join(_OPERATORS)})\s*({NUMBER})\s*")


@dataclass(frozen=True)
class Gate:
    task: str
    metric: str
    comparison: str
    threshold: float

    @classmethod
    def parse(cls, text: str) -> "Gate":
        match = _GATE.fullmatch(text)
        if match is None:
            raise InputError(
                f"--fail-if takes task.metric, one of {' '.join(_OPERATORS)} and a number, in "
                f"quotes, such as 'afb.no_answer>0.05'; got {text!r}."
            )
        return cls(task_named(match[1]), match[2], match[3], float(match[4]))

    def __str__(self) -> str:
        return f"--fail-if '{self.task}.{self.metric}{self.comparison}{self.threshold:g}'"

    def failures(self, report: Report) -> list[str]:
        return failures_of(str(self), self.task, report, self._fault)

    def _fault(self, run: RunReport) -> str:
        if self.metric not in run.metrics:
            return f"there is no metric {self.metric} (it has {', '.join(run.metrics)})"
        value = run.metrics[self.metric]
        holds = _OPERATORS[self.comparison](value, self.threshold)
        return f"{self.metric} is {value:g}" if holds else ""


_MARGIN = re.compile(rf"{METRIC}=\s*({NUMBER})\s*")


@dataclass(frozen=True)
class Margin:
    task: str
    metric: str
    size: float

    @classmethod
    def parse(cls, text: str) -> "Margin":
        match = _MARGIN.fullmatch(text)
        if match is None or not 0 < float(match[3]) < math.inf:
            raise InputError(
                "--require-within takes task.metric=margin, with a margin above 0, such as "
                f"'afb.aoa=0.05'; got {text!r}."
            )
        return cls(task_named(match[1]), match[2], float(match[3]))

    def __str__(self) -> str:
        return f"--require-within '{self.task}.{self.metric}={self.size:g}'"

    def mark(self, report: Report) -> None:
        """Gives the verdict `within margin` to the findings that earn it."""
        for run in runs_of(self.task, report):
            if not run.log.whole:
                continue
            for place, finding in enumerate(run.findings):
                result = finding.result
                if result and result.contrast.name == self.metric and self._holds(result.mean):
                    run.findings[place] = finding_of(result.within_margin(), self.size)

    def failures(self, report: Report) -> list[str]:
        return failures_of(str(self), self.task, report, self._fault)

    def _holds(self, found: Estimate | None) -> bool:
        return found is not None and -self.size <= found.low and found.high <= self.size

    def _fault(self, run: RunReport) -> str:
        results = [finding.result for finding in run.findings if finding.result]
        intervals = {
            name: Estimate(value, run.metrics[f"{name}_low"], run.metrics[f"{name}_high"])
            for name, value in run.metrics.items()
            if f"{name}_low" in run.metrics
        } | {result.contrast.name: result.mean for result in results if result.mean}
        if (found := intervals.get(self.metric)) is None:
            return (
                f"there is no interval of {self.metric} (it has {', '.join(intervals) or 'none'})"
            )
        if not self._holds(found):
            return f"{self.metric} could be anywhere from {found.low:.4g} to {found.high:.4g}"
        failed = sorted({c for result in results if not result.valid for c in result.checks})
        return f"the run failed the checks {', '.join(failed)}" if failed else ""
