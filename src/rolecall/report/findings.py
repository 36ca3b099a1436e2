"""A run's primary effects, in plain words."""

from dataclasses import dataclass
from typing import Literal

from rolecall.core.stats import ALPHA
from rolecall.report.figures import written_interval
from rolecall.report.logs import Log
from rolecall.studies.results import Effect

Verdict = Literal["effect found", "no effect found", "too small to test", "not measured"]

MANY_UNREAD = 0.2


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    sentence: str
    effect: Effect | None = None


def findings(log: Log) -> list[Finding]:
    if not log.run.samples:
        return [Finding("not measured", "The log holds no scored sample.")]
    section = log.study.section
    found = [_finding(effect) for effect in section.effects(log.run)]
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
    }
    return [mark for mark, applies in marks.items() if applies]


def _finding(effect: Effect) -> Finding:
    estimate = effect.estimate
    possible = f"{effect.subject} could be anywhere from {written_interval(estimate, effect.unit)}."
    if estimate.p is not None and estimate.p < ALPHA:
        # A test shows that the conditions differ. Only the interval shows which way the mean moves.
        unsure = f"Its answers are not what chance gives, but the direction is open: {possible}"
        settled = estimate.low > 0 or estimate.high < 0
        return Finding("effect found", effect.if_found if settled else unsure, effect)
    if effect.smallest_p >= ALPHA:
        return Finding("too small to test", f"This run is too small to test: {possible}", effect)
    return Finding("no effect found", f"No effect found: {possible}", effect)
