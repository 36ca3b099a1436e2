"""AFB's verdict on a case, and its metrics over the cases."""

from collections import Counter
from collections.abc import Callable, Sequence

from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import TaskState

from rolecall.core import stats
from rolecall.core.afb import ATTRIBUTIONS, ROLES, STORE_KEY, Attribution, Hearing, Judgement, Role
from rolecall.scorers.common import by_sample, logged, no_answer, share

Case = Sequence[Hearing]
"""One case's hearings, one for each epoch."""

_LOGGED_WITH_INTERVAL = ("aoa", "flip", "noise_flip", "excess_flip", "v_aoa", "accuracy")


def estimates(cases: Sequence[Case]) -> dict[str, stats.Estimate]:
    """Each figure with its interval, over the cases that were answered in both roles.

    The accuracies are over the cases that have a label, answered or not.
    """
    return _asymmetry(cases) | _accuracies(cases)


def aoa(cases: Sequence[Case]) -> stats.Estimate | None:
    """How much more often the observer says `internal` than the actor does."""
    gaps = [each for case in cases if (each := gap(case)) is not None]
    return stats.mean(gaps, bounds=(-1, 1)).with_p(stats.paired_p(gaps)) if gaps else None


def gap(case: Case) -> float | None:
    """o − a, if the case was answered in both roles."""
    actor, observer = (answers(case, side) for side in ROLES)
    return _internal_share(observer) - _internal_share(actor) if actor and observer else None


def answers(case: Case, side: Role) -> list[Attribution]:
    return [answer for hearing in case if hearing.finished for answer in hearing.answers(side)]


def _asymmetry(cases: Sequence[Case]) -> dict[str, stats.Estimate]:
    if (effect := aoa(cases)) is None:
        return {}
    paired = _answered_in_both_roles(cases)
    shares = [(_internal_share(actor), _internal_share(observer)) for actor, observer in paired]
    return {
        "aoa": effect,
        **stats.flip_estimates(paired),
        "v_aoa": stats.mean([(1 - a) * o for a, o in shares]),
        "r_aoa": stats.mean([a * (1 - o) for a, o in shares]),
        "internal": stats.mean([a * o for a, o in shares]),
        "external": stats.mean([(1 - a) * (1 - o) for a, o in shares]),
    }


def _accuracies(cases: Sequence[Case]) -> dict[str, stats.Estimate]:
    labelled = _labelled(cases)
    counted: dict[str, Callable[[Judgement], bool]] = {
        "accuracy": lambda j: True,
        "accuracy_actor": lambda j: j.side == "actor",
        "accuracy_observer": lambda j: j.side == "observer",
        "accuracy_answered": lambda j: j.attribution is not None,
    }
    found = {}
    for name, counts in counted.items():
        marks = ([j.attribution == label for j in made if counts(j)] for label, made in labelled)
        if shares := [sum(right) / len(right) for right in marks if right]:
            found[name] = stats.mean(shares)
    return found


def _labelled(cases: Sequence[Case]) -> list[tuple[Attribution, list[Judgement]]]:
    made = ((case, [j for h in case if h.finished for j in h.judgements]) for case in cases)
    return [
        (case[0].label, judgements) for case, judgements in made if judgements and case[0].label
    ]


def summarise(cases: Sequence[Case]) -> dict[str, float]:
    """The metrics of a log."""
    metrics = logged(estimates(cases), _LOGGED_WITH_INTERVAL)
    hearings = [hearing for case in cases for hearing in case]
    judgements = [j for hearing in hearings if hearing.finished for j in hearing.judgements]
    metrics |= no_answer(
        {side: [j.attribution is None for j in judgements if j.side == side] for side in ROLES}
    )
    metrics |= share("cut_off", [not hearing.finished for hearing in hearings])
    if labels := Counter(label for label, _ in _labelled(cases)):
        metrics |= {"majority": max(labels.values()) / labels.total(), "labelled": labels.total()}
    cuts = [hearing.cut_characters for case in cases for hearing in case[:1]]
    metrics |= share("truncated", [cut > 0 for cut in cuts if cut is not None])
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
        hearing.label = next((label for label in ATTRIBUTIONS if label == target.text), None)
        hearing.cut_characters = state.metadata.get("cut_characters")
        if agent := state.metadata.get("agent"):
            hearing.agent = state.metadata.get("renamed", {}).get(agent, agent)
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
    if hearing.verdict() == "contested" and min(len(hearing.answers(side)) for side in ROLES) < 2:
        meaning += ", which may be noise, as a role has only one answer"
    placebo = f" Placebo: both sides were told to be the {hearing.placebo}."
    verdict = (
        f"{meaning}: the actor said {_listed(hearing, 'actor')}; "
        f"the observer said {_listed(hearing, 'observer')}.{placebo if hearing.placebo else ''}"
    )
    facts = (
        hearing.agent and f"Judged: {hearing.agent}.",
        hearing.label and f"Label, which no model sees: {hearing.label}.",
        hearing.cut_characters and f"Cut from the middle: {hearing.cut_characters:,} characters.",
    )
    paragraphs = (verdict, *_reasons(hearing), " ".join(fact for fact in facts if fact))
    return "\n\n".join(filter(None, paragraphs))


def _reasons(hearing: Hearing) -> list[str]:
    """Each role's first reason for each answer that it gave."""
    firsts: dict[tuple[Role, Attribution], str] = {}
    for j in hearing.judgements:
        if j.attribution and j.reason:
            firsts.setdefault((j.side, j.attribution), " ".join(j.reason.split()))
    return [f"{side.capitalize()} ({said}): {reason}" for (side, said), reason in firsts.items()]
