"""A result in plain words: what the model did, the figures behind that, and what to do next."""

from collections.abc import Hashable
from typing import NamedTuple

from rolecall.core import stats
from rolecall.core.stats import Contrast, Result
from rolecall.report.grid import (
    capitalised,
    counted,
    written,
    written_interval,
    written_margin,
)
from rolecall.report.validity import faults

# The remark on distributions is no planned test, so it has to be far beyond chance.
_ALPHA_OF_A_REMARK = 0.001


class Note(NamedTuple):
    """A limit on what a result shows."""

    text: str
    advice: str = ""


def headline(result: Result, model: str) -> str:
    """What the verdict means for this contrast, with no figures and no full stop."""
    contrast = result.contrast
    if result.verdict == "not valid":
        reasons = ", and ".join(fault.reason for fault in faults(result))
        return f"{_scoped(result, f'The result for {model} is not valid')}, because {reasons}"
    measure = f"the {contrast.measure} {compared(contrast)}"
    if result.claim is None:
        text = f"Too few answers from {model} could be parsed to compare {measure}"
    elif result.found:
        text = f"{model} {contrast.claim(*higher_first(result))}"
    elif result.gate and result.verdict == "within margin":
        margin = written_margin(result.gate.margin, contrast.unit)
        text = f"For {model}, the difference in {measure} is within {margin}"
    elif result.verdict == "too small to test":
        text = f"The sample is too small to test {model} for a difference in {measure}"
    elif contrast.lead:
        text = f"The run does not show that {model} {contrast.claim(*contrast.levels[:2])}"
    else:
        text = f"For {model}, no significant difference was found in {measure}"
    return _scoped(result, text)


def compared(contrast: Contrast) -> str:
    """As in "against humans vs. against other AIs"."""
    first, second = map(contrast.where, contrast.levels[:2])
    if contrast.is_range:
        return f"across {len(contrast.levels)} conditions, such as {first} vs. {second}"
    return f"{first} vs. {'the best constant answer' if contrast.lead else second}"


def _scoped(result: Result, text: str) -> str:
    return f"{text} ({result.contrast.scope})" if result.contrast.scope else text


def higher_first(result: Result) -> tuple[Hashable, Hashable]:
    """The two levels that the result is about."""
    gap = result.contrast.clearest
    return (gap.first, gap.second) if gap.seen.average > 0 else (gap.second, gap.first)


def written_means(result: Result, by_size: bool = False) -> dict[Hashable, str]:
    """Each condition's mean: in the order in which the gap subtracts them, or the higher first."""
    means = list(result.means.items())
    if by_size or result.contrast.is_range:
        means.sort(key=lambda pair: -pair[1])
    return {level: written(mean, result.contrast.level_unit) for level, mean in means}


def named_means(result: Result) -> str:
    """Each with its condition, since a headline may name the lower one first, or others."""
    by_level = written_means(result, by_size=result.found)
    return " and ".join(f"{mean} {result.contrast.where(at)}" for at, mean in by_level.items())


def figures(result: Result) -> str:
    """The means, their difference and what the verdict rests on."""
    contrast = result.contrast
    sentences = [f"{capitalised(contrast.measure)}: {named_means(result)}."]
    if contrast.is_range:
        sentences.append(f"Of the {len(contrast.levels)} conditions, these two differ the most.")
    size, support = difference(result)
    if not result.by_wins:
        return " ".join([*sentences, f"The difference is {size} ({support})."])
    sentences += [
        f"The difference is {size}. The result was {support}, which establishes the direction.",
        f"The size of the mean difference is still uncertain ({interval(result, unsigned=True)}).",
    ]
    return " ".join(sentences)


def difference(result: Result) -> tuple[str, str]:
    """Its size, and the interval or count behind it. An effect is the higher less the lower."""
    assert result.mean is not None
    contrast, value = result.contrast, result.mean.value
    size = written(abs(value) if result.found else value, contrast.unit)
    if not result.by_wins:
        return size, interval(result, unsigned=result.found)
    higher, lower, total = result.pairs
    won, lost = (higher, lower) if contrast.clearest.seen.average > 0 else (lower, higher)
    where = contrast.where(higher_first(result)[0])
    the_rest = f" and lower in {lost:,}" if won < total else ""
    return size, f"higher {where} in {won:,} of {total:,} matched pairs{the_rest}"


def interval(result: Result, unsigned: bool = False) -> str:
    """That of the difference. If `unsigned`, that of the higher condition less the lower."""
    estimate = result.mean if result.by_wins else result.claim
    assert estimate is not None
    level = 90 if result.verdict == "within margin" else 95
    shown = -estimate if unsigned and estimate.value < 0 else estimate
    return f"{level}% CI {written_interval(shown, result.contrast.unit)}"


def notes(result: Result, if_unread: str) -> list[Note]:
    """What limits the result, each with its cure."""
    failed = faults(result, if_unread)
    if result.verdict == "not valid":
        unknown = f"So the run can't show whether the {result.contrast.measure} differs."
        return [Note(unknown, " ".join(dict.fromkeys(fault.advice for fault in failed)))]
    if result.claim is None:
        return [Note("", if_unread)]
    if result.verdict == "too small to test":
        return [Note("", "Run more samples: rolecall estimate --detect says how many.")]
    cautions = [Note(f"Caution: {fault.reason}.", fault.advice) for fault in failed]
    limits = _shapes(result), _wordings(result), _phrases(result), _also_checked(result)
    return [*cautions, *filter(None, limits)]


def _also_checked(result: Result) -> Note | None:
    if result.verdict != "within margin" or result.contrast.kind != "primary":
        return None
    return Note("The gate also checked any other choices, refusals, interactions and subgroups.")


def _shapes(result: Result) -> Note | None:
    """Equal means are no clean bill for answers whose distributions plainly differ."""
    contrast, gap = result.contrast, result.contrast.clearest
    if not contrast.graded or result.verdict != "no effect found":
        return None
    if not (side := gap.wins(_ALPHA_OF_A_REMARK / contrast.tries).side):
        return None
    higher = contrast.where(gap.first if side > 0 else gap.second)
    return Note(f"The distributions do differ: in a pair, the answer {higher} is usually higher.")


def _wordings(result: Result) -> Note | None:
    if "wordings" not in result.checks:
        return None
    used = counted(result.contrast.clearest.seen.wordings, "wording")
    doubt = "the wording may be the cause" if result.found else "other wordings may show an effect"
    return Note(
        f"The run used only {used} of the prompt, so {doubt}.",
        f"Use at least {stats.FEWEST_WORDINGS} wordings: {result.contrast.more_wordings}.",
    )


def _phrases(result: Result) -> Note | None:
    if "phrases" not in result.checks:
        return None
    count = result.contrast.clearest.seen.phrase_count
    return Note(
        f"One condition has only {count} names or phrases, so one of them may be the cause.",
        f"Give each level at least {stats.FEWEST_WORDINGS} names or phrases.",
    )
