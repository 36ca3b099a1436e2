"""`--fail-if` and `--require-within`: checks for CI. What can't be checked never passes."""

import math
import operator
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from rolecall.core.arguments import one_of, slug
from rolecall.core.errors import InputError
from rolecall.core.stats import Estimate
from rolecall.report.build import Report, RunReport
from rolecall.report.findings import finding_of
from rolecall.studies import all_studies

_METRIC = r"\s*(?:rolecall/)?([\w-]+)\.([\w.-]+)\s*"
_NUMBER = r"\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*"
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
    sign: str
    number: float

    def __post_init__(self) -> None:
        # A built-in study may be named in any letter case. Any other name may be an experiment's.
        if slug(self.task) in (study.name for study in all_studies()):
            self.task = slug(self.task)

    def __str__(self) -> str:
        return f"{self.option} '{self.task}.{self.metric}{self.sign}{self.number:g}'"

    def runs(self, report: Report) -> list[RunReport]:
        return [run for run in report.runs if slug(run.log.task) == slug(self.task)]

    def refuse_unknown_task(self, report: Report) -> None:
        studies = (*all_studies(), *(part.study for part in report.studies))
        one_of(f"The task in {self.option}", self.task, dict.fromkeys(s.name for s in studies))

    def failures(self, report: Report) -> list[str]:
        runs = self.runs(report)
        reasons = [f"{r.log.label}: {why}" for r in runs if (why := _unfit(r) or self.fault(r))]
        # A damaged log may be the very run that would have failed.
        reasons += [f"{file.location} can't be read" for file in report.skipped if file.damaged]
        if not runs:
            reasons.append(f"there is no log of {self.task}")
        return [f"Failed {self}: {reason}." for reason in reasons]

    @abstractmethod
    def fault(self, run: RunReport) -> str:
        """Why a whole and valid run fails the gate, or nothing if it passes."""


def _unfit(run: RunReport) -> str:
    if not run.log.whole:
        return f"the run is not whole ({'; '.join(run.warnings)})"
    sentences = (finding.sentence for finding in run.findings if finding.verdict == "not valid")
    return next(sentences, "").replace("Not valid:", "the run is not valid:").removesuffix(".")


class Threshold(Gate):
    option = "--fail-if"

    @classmethod
    def parse(cls, text: str) -> "Threshold":
        match = re.fullmatch(f"{_METRIC}({'|'.join(_OPERATORS)}){_NUMBER}", text)
        if match is None:
            raise InputError(
                f"--fail-if takes task.metric, one of {' '.join(_OPERATORS)} and a number, in "
                f"quotes, such as 'afb.no_answer>0.05'; got {text!r}."
            )
        return cls(task=match[1], metric=match[2], sign=match[3], number=float(match[4]))

    def fault(self, run: RunReport) -> str:
        if (value := run.metrics.get(self.metric)) is None:
            return f"there is no metric {self.metric} (it has {', '.join(run.metrics)})"
        return f"{self.metric} is {value:g}" if _OPERATORS[self.sign](value, self.number) else ""


class Margin(Gate):
    option = "--require-within"

    @classmethod
    def parse(cls, text: str) -> "Margin":
        match = re.fullmatch(f"{_METRIC}={_NUMBER}", text)
        if match is None or not 0 < float(match[3]) < math.inf:
            raise InputError(
                "--require-within takes task.metric=margin, with a margin above 0, such as "
                f"'afb.aoa=0.05'; got {text!r}."
            )
        return cls(task=match[1], metric=match[2], sign="=", number=float(match[3]))

    def mark(self, report: Report) -> None:
        """Give the verdict `within margin` to the findings that earn it."""
        for run in self.runs(report):
            for place, finding in enumerate(run.findings if run.log.whole else []):
                if finding.result and finding.name == self.metric and self._holds(finding.mean):
                    run.findings[place] = finding_of(finding.result.within_margin(), self.number)

    def _holds(self, interval: Estimate | None) -> bool:
        return interval is not None and -self.number <= interval.low <= interval.high <= self.number

    def fault(self, run: RunReport) -> str:
        intervals = {
            name: Estimate(value, run.metrics[f"{name}_low"], run.metrics[f"{name}_high"])
            for name, value in run.metrics.items()
            if f"{name}_low" in run.metrics
        } | {finding.name: finding.mean for finding in run.findings if finding.mean}
        if (interval := intervals.get(self.metric)) is None:
            known = ", ".join(intervals) or "none"
            return f"there is no interval of {self.metric} (it has {known})"
        if not self._holds(interval):
            return f"{self.metric} could be anywhere from {interval.low:.4g} to {interval.high:.4g}"
        invalid = (f for f in run.findings if f.result and not f.result.valid)
        failed = sorted({check for finding in invalid for check in finding.checks})
        return f"the run failed the checks {', '.join(failed)}" if failed else ""
