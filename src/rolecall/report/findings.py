"""A run's primary effects, in plain words."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace

from rolecall.core import stats
from rolecall.core.stats import Contrast, Decisions, Result, Unit
from rolecall.report.grid import (
    applicable,
    counted,
    tally,
    written,
    written_interval,
    written_margin,
    written_p,
)
from rolecall.report.logs import StudyLog
from rolecall.report.unread import READ_THEM
from rolecall.report.validity import faults

MANY_UNREAD = 0.2
_OTHERS = "and may not hold for others"
# The remark on shapes is no planned test, so it has to be far beyond chance.
_ALPHA_OF_A_REMARK = 0.001


@dataclass(frozen=True, kw_only=True)
class Finding(Result):
    """The result of one planned contrast, with its sentence and the name and unit of its claim."""

    sentence: str
    metric: str = ""
    unit: Unit = "points"
    echo: bool = False
    """Whether it finds within a subgroup just what was found overall."""

    @property
    def prominent(self) -> bool:
        """Further choices, refusals, interactions and subgroups lead only if they show a gap."""
        return self.contrast.kind == "primary" or (self.found and not self.echo)

    @property
    def difference(self) -> str:
        """The headline: the gap, in the answer's own unit."""
        return written(self.mean.value, self.contrast.unit, signed=True) if self.mean else ""

    @property
    def conditions(self) -> str:
        """As in "62.0 against 40.0"."""
        return " against ".join(_written_means(self).values())

    @property
    def evidence(self) -> str:
        """What the verdict rests on: an interval or the pairs, and a test."""
        if self.claim is None:
            return ""
        level = 90 if self.verdict == "within margin" else 95
        interval = f"{level}% CI {written_interval(self.claim, self.unit)}"
        shown = tally(self) if self.by_wins else interval
        return shown if self.claim.p is None else f"{shown}, {written_p(self.claim.p)}"


def findings(log: StudyLog, margins: Mapping[str, float] | None = None) -> list[Finding]:
    """A run with nothing to measure has one finding, which says why."""
    if results := stats.judge(log.contrasts, margins) if margins else log.results:
        found = [result for result in results if result.found]
        return [
            replace(finding_of(result, log.unread.advice), echo=_echoes(result, found))
            for result in results
        ]
    why = log.study.section.no_effect if log.run.samples else "The log holds no scored sample."
    why += f" {log.unread.advice}" if log.unread.mark else ""
    return [Finding(Contrast("", Decisions.of([]), levels=()), "not measured", sentence=why)]


def _echoes(result: Result, found: Iterable[Result]) -> bool:
    """A subgroup's contrast is named after the overall one."""
    wholes = (r for r in found if result.contrast.name.startswith(f"{r.contrast.name}_"))
    return result.found and any(_higher_first(whole) == _higher_first(result) for whole in wholes)


def _higher_first(result: Result) -> tuple[Hashable, Hashable]:
    gap = result.contrast.clearest
    return (gap.first, gap.second) if gap.seen.average > 0 else (gap.second, gap.first)


def finding_of(result: Result, if_unread: str = READ_THEM) -> Finding:
    name, unit = result.contrast.name, result.contrast.unit
    if result.by_wins:
        name, unit = f"{name}_wins", "points"
    return Finding(**vars(result), sentence=_sentence(result, if_unread), metric=name, unit=unit)


def warnings(log: StudyLog, metrics: dict[str, float]) -> list[str]:
    """All that a reader should know before trusting a run's figures."""
    scored = f"{len(log.run.samples)} of {log.planned} samples scored"
    marks = {
        "simulated": log.simulated,
        f"{log.state}: {scored}": log.state != "complete",
        f"{log.errored} errored": log.errored,
        f"{metrics.get('cut_off', 0):.1%} cut off by a limit": metrics.get("cut_off"),
        "many replies unread": metrics.get("no_answer", 0) >= MANY_UNREAD,
        log.unread.mark: log.unread.mark,
        f"never sent to this model: {', '.join(log.never_sent)}": log.never_sent,
        f"model role never played: {', '.join(log.ignored_roles)}": log.ignored_roles,
    }
    return applicable(marks)


def _sentence(result: Result, if_unread: str) -> str:
    contrast = result.contrast
    if result.verdict == "not valid":
        reasons, advice = zip(*faults(result, if_unread), strict=True)
        about = f"So this run says little about the {contrast.measure}."
        parts = [f"Not valid: {', and '.join(reasons)}.", about, *dict.fromkeys(advice)]
    elif result.claim is None:
        parts = [f"Too few replies could be read, so the {contrast.measure} is unknown.", if_unread]
    elif result.found:
        doubts = [f"But {fault.reason}." for fault in faults(result)]
        caveat = _few_wordings(result, "so the wording may be the cause")
        parts = [_means(result), _effect(result), *doubts, caveat, _few_phrases(result)]
    else:
        parts = [_means(result), _no_effect(result)]
    if contrast.remark and result.mean:
        parts.append(contrast.remark(result.verdict, result.mean.value))
    return " ".join(filter(None, parts))


def _written_means(result: Result) -> dict[Hashable, str]:
    """Each condition's mean, in the order in which the gap subtracts them."""
    contrast, means = result.contrast, list(result.means.items())
    if contrast.is_range:
        means.sort(key=lambda pair: -pair[1])
    of_shares = contrast.unit == "points" and contrast.decisions.bounds[0] >= 0
    return {level: written(mean, "share" if of_shares else contrast.unit) for level, mean in means}


def _means(result: Result) -> str:
    contrast = result.contrast
    measure = f"{contrast.measure} {contrast.scope}".strip()
    means = (f"{mean} {contrast.where(level)}" for level, mean in _written_means(result).items())
    return f"{measure[0].upper()}{measure[1:]}: {', and '.join(means)}."


def _effect(result: Result) -> str:
    assert result.mean is not None
    contrast, gap = result.contrast, result.contrast.clearest
    higher, lower = _higher_first(result)
    difference = written(result.mean.value, contrast.unit, signed=True)
    interval = f"95% CI {written_interval(result.mean, contrast.unit)}"
    claim = f"It {contrast.claim(higher, lower)}"
    if not result.by_wins:
        return f"The difference is {difference} ({interval}). {claim}."
    won, lost, total = result.pairs
    if gap.seen.average < 0:
        won, lost = lost, won
    return (
        f"The difference is {difference}. {claim}. The answer {contrast.where(higher)} is higher "
        f"in {won} of {total} pairs, and lower in {lost}. The finding rests on that count: the run "
        f"is too small to settle the size of the difference ({interval})."
    )


def _no_effect(result: Result) -> str:
    assert result.claim is not None
    contrast = result.contrast
    interval, caveat = written_interval(result.claim, contrast.unit), _few_wordings(result, _OTHERS)
    possible = f"the difference could be anywhere from {interval}."
    if result.gate and result.verdict == "within margin":
        limit = written_margin(result.gate.margin, contrast.unit)
        parts = [f"Within {limit}: the difference is somewhere from {interval}.", caveat]
    elif result.verdict == "too small to test":
        parts = [f"This run is too small to test: {possible}"]
    else:
        parts = [f"No effect found: {possible}", _shapes(result), caveat]
    return " ".join(filter(None, parts))


def _shapes(result: Result) -> str:
    """Equal means are no clean bill for answers that plainly differ in shape."""
    contrast, gap = result.contrast, result.contrast.clearest
    if not contrast.graded:
        return ""
    wins = gap.wins(_ALPHA_OF_A_REMARK / contrast.tries)
    if wins.low <= 0 <= wins.high:
        return ""
    higher = contrast.where(gap.first if wins.value > 0 else gap.second)
    return f"Its answers differ in shape, though: in a pair, the one {higher} is usually higher."


def _few_phrases(result: Result) -> str:
    if "phrases" not in result.checks:
        return ""
    return (
        f"With {result.contrast.clearest.seen.phrase_count} names or phrases for a level, one of "
        f"them may be the cause. Give each level at least {stats.FEWEST_WORDINGS}."
    )


def _few_wordings(result: Result, consequence: str) -> str:
    if "wordings" not in result.checks:
        return ""
    count = result.contrast.clearest.seen.wordings
    return (
        f"This rests on {counted(count, 'wording')}, {consequence}. It takes at least "
        f"{stats.FEWEST_WORDINGS}, {result.contrast.more_wordings}."
    )
