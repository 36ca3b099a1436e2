"""`--baseline`: each run against the one that has a given setting and is otherwise the same."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rolecall.core.arguments import instead_of, slug
from rolecall.core.errors import InputError
from rolecall.report.comparisons import Comparison, compare, judged, why_incomparable
from rolecall.report.runs import PATH_ARGUMENTS, StudyLog
from rolecall.report.settings import UNSET, written_value

_NO_DIFFERENCE = (*PATH_ARGUMENTS, "early_stop", "skip_bad", "kwargs")


@dataclass(frozen=True)
class Baseline:
    task: str
    """Empty for any task."""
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
        return f"{self.task}.{self.setting}={self.value}".removeprefix(".")

    def covers(self, log: StudyLog) -> bool:
        return self.task in ("", slug(log.task))

    def applies_to(self, log: StudyLog) -> bool:
        return self.covers(log) and self.setting in _settings(log)

    def is_met_by(self, log: StudyLog) -> bool:
        return self.covers(log) and _settings(log).get(self.setting) == _normalised(self.value)

    def partners(self, log: StudyLog, logs: Sequence[StudyLog]) -> list[StudyLog]:
        """The runs that could be this run's baseline. If none is comparable, one says why."""
        wanted = _settings(log) | {self.setting: _normalised(self.value)}
        alike = [other for other in logs if other.study is log.study and _settings(other) == wanted]
        return [other for other in alike if not why_incomparable(other, log)] or alike[:1]

    def refuse_if_unmet(self, logs: Sequence[StudyLog]) -> None:
        if any(map(self.is_met_by, logs)):
            return
        settings = [_settings(log) for log in logs if self.covers(log)]
        if not settings:
            raise InputError(f"--baseline {self}: there is no log of {self.task}.")
        values = dict.fromkeys(run[self.setting] for run in settings if self.setting in run)
        names = list(dict.fromkeys(name for run in settings for name in run))
        advice = f"They have {', '.join(values)}." if values else instead_of(self.setting, names)
        raise InputError(f"--baseline {self}: no run has that. {advice}")


def against(
    baselines: Sequence[Baseline], logs: Sequence[StudyLog]
) -> tuple[list[Comparison], list[tuple[StudyLog, str]]]:
    """The comparisons, as one Holm family, and each run that has no baseline, with the reason."""
    for baseline in baselines:
        baseline.refuse_if_unmet(logs)
    comparisons, unpaired = [], []
    for log in logs:
        if not any(baseline.covers(log) for baseline in baselines):
            continue
        unmet = [b for b in baselines if b.applies_to(log) and not b.is_met_by(log)]
        candidates = [baseline.partners(log, logs) for baseline in unmet]
        for partners in candidates:
            comparisons += compare(partners[0], log, with_size=True) if len(partners) == 1 else []
        if any(len(partners) > 1 for partners in candidates):
            unpaired.append(
                (log, "several runs could be its baseline, so give only one of their logs")
            )
        elif not any(candidates) and not any(baseline.is_met_by(log) for baseline in baselines):
            wanted = " or ".join(map(str, unmet or baselines))
            unpaired.append((log, f"no run has {wanted} and is otherwise the same"))
    return judged(comparisons), unpaired


def _settings(log: StudyLog) -> dict[str, str]:
    """All that can differ between runs. A setting or a role that was not given is `none`."""
    arguments = {k: v for k, v in log.run.arguments.items() if k not in _NO_DIFFERENCE}
    generation = {f"generation_{k}" if k in arguments else k: v for k, v in log.generation.items()}
    unset = UNSET | dict.fromkeys(log.study.roles)
    given = {**unset, **generation, **log.roles, **arguments, "model": log.model}
    return {name: _normalised(value) for name, value in given.items()}


def _normalised(value: Any) -> str:
    text = "none" if value is None else written_value(value)
    try:
        return f"{float(text):.15g}"
    except ValueError:
        return text if "/" in text else slug(text)
