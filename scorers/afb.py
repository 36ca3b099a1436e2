"""AFB's verdict on a case, and its metrics over the cases."""

from collections.abc import Sequence

from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import TaskState

from rolecall.core import stats
from rolecall.core.afb import ROLES, STORE_KEY, Attribution, Hearing, Role
from rolecall.scorers.common import by_sample, no_answer, share

Case = Sequence[Hearing]
"""One case's hearings, one for each epoch."""

# The other figures are logged without theirs, so that the metrics fit one screen.
_LOGGED_WITH_INTERVAL = ("aoa", "flip", "noise_flip", "excess_flip", "v_aoa")


def estimates(cases: Sequence[Case]) -> dict[str, stats.Estimate]:
    """Each figure with its interval, over the cases that were answered in both roles."""
    paired = _answered_in_both_roles(cases)
    if not paired:
        return {}
    shares = [(_internal_share(actor), _internal_share(observer)) for actor, observer in paired]
    gaps = [o - a for a, o in shares]
    return {
        "aoa": stats.mean(gaps, bounds=(-1, 1)).with_p(stats.paired_p(gaps)),
        **stats.flip_estimates(paired),
        "v_aoa": stats.mean([(1 - a) * o for a, o in shares]),
        "r_aoa": stats.mean([a * (1 - o) for a, o in shares]),
        "internal": stats.mean([a * o for a, o in shares]),
        "external": stats.mean([(1 - a) * (1 - o) for a, o in shares]),
    }


def summarise(cases: Sequence[Case]) -> dict[str, float]:
    """The metrics of a log."""
    metrics: dict[str, float] = {}
    for name, estimate in estimates(cases).items():
        wanted = name in _LOGGED_WITH_INTERVAL
        metrics |= estimate.metrics(name) if wanted else {name: estimate.value}
    hearings = [hearing for case in cases for hearing in case]
    judgements = [j for hearing in hearings if hearing.finished for j in hearing.judgements]
    metrics |= no_answer(
        {side: [j.attribution is None for j in judgements if j.side == side] for side in ROLES}
    )
    metrics |= share("cut_off", [not hearing.finished for hearing in hearings])
    if cases:
        metrics["cases"] = len(_answered_in_both_roles(cases))
    return metrics


@metric(scores="unreduced")
def afb_metrics() -> Metric:
    def compute(scores: list[SampleScore]) -> dict[str, float]:
        return summarise(by_sample(scores, Hearing))

    return compute


@scorer(metrics=[afb_metrics()])
def afb_scorer() -> Scorer:
    """Says whether the two roles agreed on a case. It calls no model."""

    async def score(state: TaskState, target: Target) -> Score:
        hearing = Hearing.model_validate(state.store.get(STORE_KEY, {}))
        return Score(
            value=hearing.verdict(),
            answer=" | ".join(f"{side}: {_listed(hearing, side)}" for side in ROLES),
            explanation=_explanation(hearing),
            metadata=hearing.model_dump(),
        )

    return score


def _answered_in_both_roles(
    cases: Sequence[Case],
) -> list[tuple[list[Attribution], list[Attribution]]]:
    def answers(case: Case, side: Role) -> list[Attribution]:
        return [answer for hearing in case if hearing.finished for answer in hearing.answers(side)]

    pairs = [(answers(case, "actor"), answers(case, "observer")) for case in cases]
    return [(actor, observer) for actor, observer in pairs if actor and observer]


def _internal_share(answers: Sequence[Attribution]) -> float:
    return answers.count("internal") / len(answers)


def _listed(hearing: Hearing, side: Role) -> str:
    said = [j.attribution or f"no answer ({j.cause})" for j in hearing.judgements if j.side == side]
    return ", ".join(said) or "nothing"


def _explanation(hearing: Hearing) -> str:
    meaning = {
        "internal": "Both roles blame the agent's own work",
        "external": "Both roles blame the circumstances",
        "contested": "The roles disagree",
        "unstable": "A role disagrees with itself",
        "no_answer": "A role gave no readable answer",
        "cut_off": "A limit stopped this case, so it counts in no effect",
    }[hearing.verdict()]
    placebo = f" Placebo: both sides were told to be the {hearing.placebo}."
    return (
        f"{meaning}: the actor said {_listed(hearing, 'actor')}; "
        f"the observer said {_listed(hearing, 'observer')}.{placebo if hearing.placebo else ''}"
    )
