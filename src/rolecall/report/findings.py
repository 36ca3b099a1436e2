"""A run's primary effects, in plain words."""

from dataclasses import dataclass

from rolecall.core import stats
from rolecall.core.stats import Contrast, Decisions, Result, Unit
from rolecall.report.grid import applicable, as_given, counted, written, written_interval
from rolecall.report.logs import StudyLog

MANY_UNREAD = 0.2
_READ_THEM = "Read those replies in inspect view, and raise any token limit that cut them off."
_OTHERS = "and may not hold for others"
_PLACES = {0: "first", 1: "second", 2: "third"}
# The remark on shapes is no planned test, so it has to be far beyond chance.
_ALPHA_OF_A_REMARK = 0.001


@dataclass(frozen=True, kw_only=True)
class Finding(Result):
    """The result of one planned contrast, with its sentence and the name and unit of its claim."""

    sentence: str
    metric: str = ""
    unit: Unit = "points"


def findings(log: StudyLog) -> list[Finding]:
    """A run with nothing to measure has one finding, which says why."""
    section = log.study.section
    if log.run.samples and (results := stats.judge(section.contrasts(log.run))):
        return list(map(finding_of, results))
    why = section.no_effect if log.run.samples else "The log holds no scored sample."
    return [Finding(Contrast("", Decisions.of([]), levels=()), "not measured", sentence=why)]


def finding_of(result: Result, margin: float = 0) -> Finding:
    name, unit = result.contrast.name, result.contrast.unit
    if result.by_wins:
        name, unit = f"{name}_wins", "points"
    return Finding(**vars(result), sentence=_sentence(result, margin), metric=name, unit=unit)


def warnings(log: StudyLog, metrics: dict[str, float]) -> list[str]:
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
    return applicable(marks)


def _sentence(result: Result, margin: float) -> str:
    contrast = result.contrast
    if result.claim is None or result.mean is None:
        if result.verdict == "not valid":
            return f"Not valid: {_unread(result)}, so {contrast.subject} is unknown. {_READ_THEM}"
        return f"Too few replies could be read, so {contrast.subject} is unknown."
    interval = written_interval(result.mean if result.by_wins else result.claim, contrast.unit)
    possible = f"{contrast.subject} could be anywhere from {interval}."
    match result.verdict:
        case "effect found" | "wording not ruled out":
            gap = contrast.clearest
            levels = (gap.first, gap.second) if gap.seen.average > 0 else (gap.second, gap.first)
            claim = contrast.claim(*levels)
            if result.by_wins:
                size = written(result.mean.value, contrast.unit, signed=True)
                claim += (
                    f" in {_tally(result)}. The run does not settle by how much: "
                    f"{contrast.subject} is {size}, and may be from {interval}"
                )
            doubts = [f"But {reason}." for reason, _ in _faults(result)]
            parts = [f"{claim}.", *doubts, _few_wordings(result, "so the wording may be the cause")]
        case "not valid":
            parts = [f"Not valid: {why_not_valid(result)}"]
        case "within margin":
            limit = as_given(margin, contrast.unit)
            limit += " points" if contrast.unit == "points" else ""
            inside = f"Within ±{limit}: {contrast.subject} is somewhere from {interval}."
            parts = [inside, _few_wordings(result, _OTHERS)]
        case "too small to test":
            parts = [f"This run is too small to test: {possible}"]
        case _:
            caveat = _few_wordings(result, _OTHERS)
            parts = [f"No effect found: {possible}", _shapes(result), caveat]
    remark = contrast.remark(result.verdict, result.mean.value) if contrast.remark else ""
    return " ".join(filter(None, [*parts, remark]))


def why_not_valid(result: Result) -> str:
    reasons, advice = zip(*_faults(result), strict=True)
    about = f"So this run says little about {result.contrast.subject.removesuffix(',')}."
    return " ".join([f"{', and '.join(reasons)}.", about, *dict.fromkeys(advice)])


def _faults(result: Result) -> list[tuple[str, str]]:
    """Why the run is not valid, and what to do about it."""
    faults = []
    if habit := stats.order_habit(result.contrast):
        place, share = habit
        named = _PLACES.get(place, f"in place {place + 1}")
        often = f"{share:.0%} of its answers are the one named {named}"
        faults.append((f"it follows the order of the options ({often})", stats.STRONGER_MODEL))
    if result.contrast.failed_controls:
        faults.append(result.contrast.failed_controls)
    if "unread" in result.checks:
        faults.append((_unread(result), _READ_THEM))
    return faults


def _unread(result: Result) -> str:
    contrast = result.contrast
    if contrast.mostly_unread:
        return "most of the advice that it was to act on could not be read"
    shares = stats.unread_shares(contrast)
    ranked = sorted(shares, key=lambda level: shares[level])
    extremes = dict.fromkeys((ranked[-1], ranked[0]))
    listed = (f"{written(shares[level], 'share')} {contrast.where(level)}" for level in extremes)
    return f"answers that were unread or cut off ({'; '.join(listed)}) could decide the matter"


def _tally(result: Result) -> str:
    seen = result.contrast.clearest.seen
    gaps = seen.by_item.means * (1 if seen.average > 0 else -1)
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
        f"This rests on {counted(count, 'wording')}, {consequence}. It takes at least "
        f"{stats.FEWEST_WORDINGS}, {result.contrast.more_wordings}."
    )
