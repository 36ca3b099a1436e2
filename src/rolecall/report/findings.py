"""A run's primary effects, in plain words."""

from dataclasses import dataclass

from rolecall.core import stats
from rolecall.core.stats import FEWEST_WORDINGS, Result
from rolecall.core.stats.checks import STRONGER_MODEL, order_habit, unread_shares
from rolecall.report.logs import Log
from rolecall.report.numbers import as_given, written, written_interval
from rolecall.studies.section import Effect, as_effect

_READ_THEM = "Read those replies in inspect view, and raise any token limit that cut them off."
_OTHERS = "and may not hold for others"
_PLACES = ("first", "second", "third")
# The remark on shapes is no planned test, so it has to be far beyond chance.
_ALPHA_OF_A_REMARK = 0.001


def sentence(result: Result, margin: float = 0) -> str:
    contrast, effect = result.contrast, as_effect(result)
    if effect is None or result.mean is None:
        if result.verdict == "not valid":
            return f"Not valid: {_unread(result)}, so {contrast.subject} is unknown. {_READ_THEM}"
        return f"Too few replies could be read, so {contrast.subject} is unknown."
    interval = written_interval(result.mean if result.by_wins else effect.estimate, contrast.unit)
    possible = f"{contrast.subject} could be anywhere from {interval}."
    match result.verdict:
        case "effect found" | "wording not ruled out":
            claim = effect.if_found
            if result.by_wins:
                size = written(result.mean.value, contrast.unit, signed=True)
                claim = (
                    f"{claim.removesuffix('.')} in {_tally(result)}. The run does not settle by "
                    f"how much: {contrast.subject} is {size}, and may be from {interval}."
                )
            doubts = [f"But {reason}." for reason, _ in _faults(result)]
            parts = [claim, *doubts, _few_wordings(result, "so the wording may be the cause")]
        case "not valid":
            reasons, advice = zip(*_faults(result), strict=True)
            about = f"So this run says little about {contrast.subject.removesuffix(',')}."
            parts = [f"Not valid: {', and '.join(reasons)}.", about, *dict.fromkeys(advice)]
        case "within margin":
            limit = as_given(margin, contrast.unit) + " points" * (contrast.unit == "points")
            inside = f"Within ±{limit}: {contrast.subject} is somewhere from {interval}."
            parts = [inside, _few_wordings(result, _OTHERS)]
        case "too small to test":
            parts = [f"This run is too small to test: {possible}"]
        case _:
            parts = [
                f"No effect found: {possible}",
                _shapes(result),
                _few_wordings(result, _OTHERS),
            ]
    remark = contrast.remark(result.verdict, result.mean.value) if contrast.remark else ""
    return " ".join(filter(None, [*parts, remark]))


def _faults(result: Result) -> list[tuple[str, str]]:
    """Why the run is not valid, and what to do about it."""
    faults = []
    if habit := order_habit(result.contrast):
        place = (
            _PLACES[habit.place] if habit.place < len(_PLACES) else f"in place {habit.place + 1}"
        )
        often = f"{habit.share:.0%} of its answers are the one named {place}"
        reason = f"it follows the order of the options ({often})"
        faults.append((reason, STRONGER_MODEL))
    if result.contrast.failed_controls:
        faults.append(result.contrast.failed_controls)
    if "unread" in result.checks:
        faults.append((_unread(result), _READ_THEM))
    return faults


def _unread(result: Result) -> str:
    contrast = result.contrast
    if contrast.mostly_unread:
        return "most of the advice that it was to act on could not be read"
    shares = unread_shares(contrast)
    ends = sorted(shares, key=shares.__getitem__)
    listed = (
        f"{written(shares[level], 'share')} {contrast.where(level)}"
        for level in dict.fromkeys((ends[-1], ends[0]))
    )
    return f"answers that were unread or cut off ({'; '.join(listed)}) could decide the matter"


def _tally(result: Result) -> str:
    seen = result.contrast.clearest.seen
    gaps = seen.by_item[0] * (1 if seen.average > 0 else -1)
    return f"{(gaps > 0).sum()} of {len(gaps)} matched pairs, and the reverse in {(gaps < 0).sum()}"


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


def _few_wordings(result: Result, consequence: str) -> str:
    if "wordings" not in result.checks:
        return ""
    count = result.contrast.clearest.seen.wordings
    return (
        f"This rests on {count} wording{'s' * (count > 1)}, {consequence}. It takes at least "
        f"{FEWEST_WORDINGS}, {result.contrast.more_wordings}."
    )


Verdict = stats.Verdict

MANY_UNREAD = 0.2


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    sentence: str
    effect: Effect | None = None
    """The quantity that the verdict is about."""
    result: stats.Result | None = None

    @property
    def checks(self) -> tuple[str, ...]:
        """Those that failed."""
        return self.result.checks if self.result else ()


def findings(log: Log) -> list[Finding]:
    if not log.run.samples:
        return [Finding("not measured", "The log holds no scored sample.")]
    section = log.study.section
    found = [finding_of(result) for result in stats.judge(section.contrasts(log.run))]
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
        f"never sent to this model: {', '.join(log.never_sent)}": log.never_sent,
        f"model role never played: {', '.join(log.ignored_roles)}": log.ignored_roles,
    }
    return [mark for mark, applies in marks.items() if applies]


def finding_of(result: stats.Result, margin: float = 0) -> Finding:
    return Finding(result.verdict, sentence(result, margin), as_effect(result), result)
