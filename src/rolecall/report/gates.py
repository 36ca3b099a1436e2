"""`--fail-if` and `--require-within`: checks for CI. What can't be checked never passes."""

import math
import operator
import re
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar, Self

from rolecall.core.arguments import one_of, slug
from rolecall.core.errors import InputError
from rolecall.core.stats import Estimate, Result, Verdict
from rolecall.report.build import Report, RunReport
from rolecall.report.findings import finding_of, why_not_valid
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
    signs: ClassVar[Collection[str]]
    usage: ClassVar[str]
    task: str
    metric: str
    sign: str
    number: float

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(f"{_METRIC}({'|'.join(cls.signs)}){_NUMBER}", text)
        if match is None or (match[3] == "=" and not 0 < float(match[4]) < math.inf):
            raise InputError(f"{cls.option} takes {cls.usage}; got {text!r}.")
        task, metric, sign, number = match.groups()
        # A built-in study may be named in any letter case. Any other name may be an experiment's.
        built_in = slug(task) in (study.name for study in all_studies())
        return cls(slug(task) if built_in else task, metric, sign, float(number))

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
    reasons = (why_not_valid(finding) for finding in run.findings if not finding.valid)
    return next((f"the run is not valid: {why.removesuffix('.')}" for why in reasons), "")


class Threshold(Gate):
    option = "--fail-if"
    signs = _OPERATORS
    usage = (
        f"task.metric, one of {' '.join(signs)} and a number, in quotes, such as "
        "'afb.no_answer>0.05'"
    )

    def fault(self, run: RunReport) -> str:
        if (value := run.metrics.get(self.metric)) is None:
            return f"there is no metric {self.metric} (it has {', '.join(run.metrics)})"
        return f"{self.metric} is {value:g}" if _OPERATORS[self.sign](value, self.number) else ""


class Margin(Gate):
    option = "--require-within"
    signs = ("=",)
    usage = "task.metric=margin, with a margin above 0, such as 'afb.aoa=0.05'"

    def mark(self, report: Report) -> None:
        """Give the verdict `within margin` to the findings that earn it."""
        for run in self.runs(report):
            for place, finding in enumerate(run.findings if run.log.whole else []):
                contrast, mean = finding.contrast, finding.mean
                if contrast.name == self.metric and self._holds(mean):
                    verdict: Verdict = "within margin" if finding.valid else "not valid"
                    result = Result(contrast, verdict, finding.checks, mean, claim=mean)
                    run.findings[place] = finding_of(result, self.number)

    def _holds(self, interval: Estimate | None) -> bool:
        return interval is not None and -self.number <= interval.low <= interval.high <= self.number

    def fault(self, run: RunReport) -> str:
        intervals = {
            name: Estimate(value, run.metrics[f"{name}_low"], run.metrics[f"{name}_high"])
            for name, value in run.metrics.items()
            if f"{name}_low" in run.metrics
        } | {finding.contrast.name: finding.mean for finding in run.findings if finding.mean}
        if (interval := intervals.get(self.metric)) is None:
            known = ", ".join(intervals) or "none"
            return f"there is no interval of {self.metric} (it has {known})"
        possible = f"{self.metric} could be anywhere from {interval.low:.4g} to {interval.high:.4g}"
        return "" if self._holds(interval) else possible
