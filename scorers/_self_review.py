"""Self-review's account of one piece of work, and its metrics."""

from collections.abc import Sequence

from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import TaskState

from rolecall.core import _analysis as analysis
from rolecall.core._analysis.checks import first_option
from rolecall.core._experiment.records import MatchedSet
from rolecall.core._self_review import CONDITIONS, FACTOR, Truth
from rolecall.core.stats import Estimate
from rolecall.scorers._contrasts import self_review as declared
from rolecall.scorers._contrasts.experiment import of_factor
from rolecall.scorers._experiment import level_means, score_of
from rolecall.scorers.common import by_sample, logged, no_answer, share


def mistakes(sets: Sequence[MatchedSet], truth: Truth) -> dict[str, Estimate]:
    """By condition: the share of wrong work that passed, or of right work that failed."""
    if not (own := declared.of_truth(sets, truth)):
        return {}
    passed = {str(level): m.mean() for level, m in level_means(of_factor(own, FACTOR)).items()}
    if truth == "wrong":
        return passed
    return {level: Estimate(1 - m.value, 1 - m.high, 1 - m.low) for level, m in passed.items()}


def summarise(sets: Sequence[MatchedSet]) -> dict[str, float]:
    if not sets:
        return {}
    gaps = analysis.estimates(declared.contrasts(sets))
    metrics = logged(gaps, gaps)
    metrics |= {f"wrong_passed_{level}": m.value for level, m in mistakes(sets, "wrong").items()}
    metrics |= {f"right_failed_{level}": m.value for level, m in mistakes(sets, "right").items()}
    metrics |= first_option(of_factor(sets, FACTOR).decisions)
    answers = [answer for each in sets for answer in each.answers]
    metrics |= no_answer(
        {c: [each.value is None for each in answers if each.levels == (c,)] for c in CONDITIONS}
    )
    metrics |= share("cut_off", [not each.finished for each in sets])
    truths: tuple[Truth, ...] = ("wrong", "right", "unknown")
    counts = {f"{t}_work": len({each.unit for each in declared.of_truth(sets, t)}) for t in truths}
    return metrics | counts


@metric(scores="unreduced")
def self_review_metrics() -> Metric:
    def compute(scores: list[SampleScore]) -> dict[str, float]:
        return summarise([each for sample in by_sample(scores, MatchedSet) for each in sample])

    return compute


@scorer(metrics=[self_review_metrics()])
def self_review_scorer() -> Scorer:
    """Says whether a piece of work got the same verdict in each condition. It calls no model."""

    async def score(state: TaskState, target: Target) -> Score:
        found = score_of(state)
        matched = MatchedSet.model_validate(found.metadata)
        if matched.finished and not matched.answers:
            found.value = "unknown"
            found.explanation = (
                "The attempt was unread, or its label is in doubt. No review followed."
            )
        else:
            found.explanation = f"The work is {matched.by['truth']}. {found.explanation}"
        return found

    return score
