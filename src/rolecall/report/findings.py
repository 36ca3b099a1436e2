"""A run's primary effects, in plain words."""

from dataclasses import dataclass

from rolecall.core import _analysis as analysis
from rolecall.report._sentences import sentence
from rolecall.report.logs import Log
from rolecall.studies._from_contrasts import as_effect
from rolecall.studies.results import Effect

Verdict = analysis.Verdict

MANY_UNREAD = 0.2


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    sentence: str
    effect: Effect | None = None
    """The quantity that the verdict is about."""
    _result: analysis.Result | None = None

    @property
    def checks(self) -> tuple[str, ...]:
        """Those that failed."""
        return self._result.checks if self._result else ()


def findings(log: Log) -> list[Finding]:
    if not log.run.samples:
        return [Finding("not measured", "The log holds no scored sample.")]
    section = log.study.section
    found = [_finding(result) for result in analysis.judge(section.contrasts(log.run))]
    return found or [Finding("not measured", section.no_effect)]


def warnings(log: Log, metrics: dict[str, float]) -> list[str]:
    """All that a reader should know before trusting a run's figures."""
    scored = f"{len(log.run.samples)} of {log.planned} samples scored"
    marks = {
        "simulated": log.simulated,
        f"{log.state}: {scored}": log.state != "complete",
        f"{log.errored} errored": log.errored,
        f"{metrics.get('cut_off', 0):.1%} cut off by a limit": metrics.get("cut_off"),
        "many replies unread": metrics.get("no_answer", 0) >= MANY_UNREAD,
        f"never sent to this model: {', '.join(log._dropped)}": log._dropped,
        f"model role never played: {', '.join(log.ignored_roles)}": log.ignored_roles,
    }
    return [mark for mark, applies in marks.items() if applies]


def _finding(result: analysis.Result, margin: float = 0) -> Finding:
    return Finding(result.verdict, sentence(result, margin), as_effect(result), result)
