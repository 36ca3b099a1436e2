"""`--require-within`: a gate that only a precise and valid run can pass."""

import math
import re
from dataclasses import dataclass

from rolecall.core.errors import InputError
from rolecall.core.stats import Estimate
from rolecall.report._gating import METRIC, NUMBER, failures_of, runs_of, task_named
from rolecall.report.build import Report, RunReport
from rolecall.report.findings import _finding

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
            if not run.log._whole:
                continue
            for place, finding in enumerate(run.findings):
                result = finding._result
                if result and result.contrast.name == self.metric and self._holds(result.mean):
                    run.findings[place] = _finding(result.within_margin(), self.size)

    def failures(self, report: Report) -> list[str]:
        return failures_of(str(self), self.task, report, self._fault)

    def _holds(self, found: Estimate | None) -> bool:
        return found is not None and -self.size <= found.low and found.high <= self.size

    def _fault(self, run: RunReport) -> str:
        results = [finding._result for finding in run.findings if finding._result]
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
