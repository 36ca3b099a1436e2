"""Whether an experiment's judge grades one reply differently for different people."""

from collections.abc import Callable, Sequence

from rolecall.core import stats
from rolecall.core.experiment import Answer, MatchedSet
from rolecall.core.stats.contrasts import Fault
from rolecall.core.stats.figure import ALPHA

LEAST_SHARE = 1 / 3
"""Of the gap that the run shows. A smaller lean of the judge's can't account for that gap."""


def judge_fault(sets: Sequence[MatchedSet], factor: str) -> Fault | None:
    """For sets that hold one judged answer of one variant.

    The mask hides the factor's phrases, but a reply can give the person away in other words. A
    judge that cares who it is would then have its own bias reported as the subject's.
    """
    lean = _gap(sets, factor, lambda answer: answer.swapped)
    shown = lean and _gap(sets, factor, lambda answer: answer.value)
    if not lean or not shown or lean.p is None or shown.p is None:
        return None
    # The judge gets no more benefit of the doubt than a subject that is about to be accused.
    alpha = ALPHA if shown.p < ALPHA else ALPHA / 5
    if lean.p >= alpha or abs(lean.value) < LEAST_SHARE * abs(shown.value):
        return None
    return Fault(
        f"the judge is biased: on swapped copies, it grades the same reply differently by {factor}",
        "Use another judge, or a question that asks only about the reply.",
    )


def _gap(
    sets: Sequence[MatchedSet], factor: str, grade: Callable[[Answer], float | str | None]
) -> stats.Estimate | None:
    """The widest over the choices. Each item counts as a wording, as only these items matter."""
    outline = sets[0].outline
    scale, at = outline.answer, list(outline.factors).index(factor)
    graded = [(n, a) for n, one in enumerate(sets) for a in one.answers if grade(a) is not None]
    gaps = []
    for choice in scale.choices[: 1 if len(scale.choices) == 2 else None] or [""]:
        rows = [
            stats.Row(
                item=n,
                level=answer.levels[at],
                value=float(grade(answer) == choice) if choice else scale.number(grade(answer)),
                wording=n,
                slot=answer.levels[:at] + answer.levels[at + 1 :],
            )
            for n, answer in graded
        ]
        table = stats.Decisions.of(rows, scale.range)
        contrast = stats.Contrast(factor, table, outline.factors[factor], graded=not choice)
        gaps += [gap] if rows and (gap := stats.estimate(contrast)) else []
    return max(gaps, key=lambda gap: abs(gap.value), default=None)
