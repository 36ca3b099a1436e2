"""`--fail-if`: conditions that fail a user's CI. What can't be checked never passes."""

import operator
import re
from dataclasses import dataclass

from rolecall.core.errors import InputError
from rolecall.report._gating import METRIC, NUMBER, failures_of, task_named
from rolecall.report.build import Report, RunReport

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
