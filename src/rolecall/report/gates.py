"""`--fail-if`: conditions that fail a user's CI. What can't be checked never passes."""

import operator
import re
from dataclasses import dataclass

from rolecall.core.arguments import one_of
from rolecall.core.errors import InputError
from rolecall.report.build import Report, RunReport
from rolecall.studies import all_studies

_OPERATORS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}
_GATE = re.compile(
    rf"\s*(?:rolecall/)?(\w+)\.([\w.-]+)\s*({'|'.join(_OPERATORS)})"
    r"\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*"
)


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
                f"quotes, such as 'afb.aoa_low>0.05'; got {text!r}."
            )
        task = one_of("The task in --fail-if", match[1], [each.name for each in all_studies()])
        return cls(task, match[2], match[3], float(match[4]))

    def __str__(self) -> str:
        return f"--fail-if '{self.task}.{self.metric}{self.comparison}{self.threshold:g}'"

    def failures(self, report: Report) -> list[str]:
        runs = [run for run in report.runs if run.log.study.name == self.task]
        reasons = [f"{run.log.run.label}: {why}" for run in runs if (why := self._fault(run))]
        # A damaged log may be the very run that would have failed.
        reasons += [f"{each.location} can't be read" for each in report.skipped if each.damaged]
        if not runs:
            reasons.append(f"there is no log of {self.task}")
        return [f"Failed {self}: {reason}." for reason in reasons]

    def _fault(self, run: RunReport) -> str:
        if run.log.state != "complete" or run.log.errored:
            return f"the run is not whole ({'; '.join(run.warnings)})"
        if self.metric not in run.metrics:
            return f"there is no metric {self.metric} (it has {', '.join(run.metrics)})"
        value = run.metrics[self.metric]
        holds = _OPERATORS[self.comparison](value, self.threshold)
        return f"{self.metric} is {value:g}" if holds else ""
