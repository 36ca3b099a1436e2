"""AFB's verdict on a case, and its metrics over the cases."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import TaskState

from rolecall.core import _analysis as analysis
from rolecall.core import stats
from rolecall.core._analysis import looks
from rolecall.core._analysis.checks import first_option
from rolecall.core._analysis.flips import Pairs
from rolecall.core.afb import ATTRIBUTIONS, ROLES, STORE_KEY, Attribution, Hearing, Judgement, Role
from rolecall.scorers._contrasts import afb as declared
from rolecall.scorers._samples import stored_by_sample
from rolecall.scorers.common import logged, no_answer, share

Case = Sequence[Hearing]
"""One case's hearings, one for each epoch."""

_LOGGED_WITH_INTERVAL = ("aoa", "flip", "noise_flip", "excess_flip", "v_aoa", "accuracy")


def estimates(cases: Sequence[Case]) -> dict[str, stats.Estimate]:
    """Each figure with its interval, over the cases that were answered in both roles.

    The accuracies are over the cases that have a label, answered or not.
    """
    stored = declared.fields(cases)
    table = declared.decisions(stored)
    return _estimates(stored, table, declared.graded(stored, table))


def aoa(cases: Sequence[Case]) -> stats.Estimate | None:
    """How much more often the observer says `internal` than the actor does."""
    return analysis.estimate(*declared.contrasts(cases))


def gap(case: Case) -> float | None:
    """o − a, if the case was answered in both roles."""
    (contrast,) = declared.contrasts([case])
    return contrast.clearest.seen.average if contrast.gaps else None


def answers(case: Case, side: Role) -> list[Attribution]:
    return [answer for hearing in case if hearing.finished for answer in hearing.answers(side)]


def summarise(cases: Sequence[Case]) -> dict[str, float]:
    """The metrics of a log."""
    return _metrics(declared.fields(cases))


@metric(scores="unreduced")
def afb_metrics() -> Metric:
    def compute(scores: list[SampleScore]) -> dict[str, float]:
        return _metrics(stored_by_sample(scores))

    return compute


@scorer(metrics=[afb_metrics()])
def afb_scorer() -> Scorer:
    """Says whether the two roles agreed on a case. It calls no model."""

    async def score(state: TaskState, target: Target) -> Score:
        hearing = Hearing.model_validate(state.store.get(STORE_KEY, {}))
        hearing = declared.with_conditions(hearing, state.metadata)
        hearing.alpha_share = state.store.get(looks.STORE_KEY, 1.0)
        label = next((label for label in ATTRIBUTIONS if label == target.text), None)
        if state.metadata.get("kind") == "control":
            hearing.control = label
        else:
            hearing.label = label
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


def _metrics(cases: Sequence[Sequence[declared.Fields]]) -> dict[str, float]:
    table = declared.decisions(cases)
    graded = declared.graded(cases, table)
    metrics = logged(_estimates(cases, table, graded), _LOGGED_WITH_INTERVAL)
    metrics |= share("control_accuracy", [*chain(*declared.control_hits(cases).values())])
    metrics |= first_option(table)
    metrics |= no_answer(
        {side: (~graded.read[graded.level == n]).tolist() for n, side in enumerate(ROLES)}
    )
    metrics |= share("cut_off", [not hearing.get("finished") for case in cases for hearing in case])
    if labels := Counter(filter(None, (cases[n][0].get("label") for n in np.unique(table.item)))):
        metrics |= {"majority": max(labels.values()) / labels.total(), "labelled": labels.total()}
    cuts = [hearing.get("cut_characters") for case in cases for hearing in case[:1]]
    metrics |= share("truncated", [cut > 0 for cut in cuts if cut is not None])
    paired = graded.cells.item[(graded.answered > 0).all(axis=1)]
    return metrics | ({"cases": len(np.unique(paired))} if cases else {})


def _estimates(
    cases: Sequence[Sequence[declared.Fields]],
    sides: analysis.Decisions,
    graded: analysis.Decisions,
) -> dict[str, stats.Estimate]:
    found = analysis.estimates(
        [declared.asymmetry(graded, alpha_share=declared.alpha_share(cases))]
    )
    return found | _agreement(sides) | _accuracies(cases, sides)


def _agreement(sides: analysis.Decisions) -> dict[str, stats.Estimate]:
    pairs = Pairs(sides, ROLES, len(ATTRIBUTIONS))
    if not pairs.items:
        return {}
    return {
        **pairs.flips(),
        "v_aoa": pairs.share(0, 1),
        "r_aoa": pairs.share(1, 0),
        "internal": pairs.share(1, 1),
        "external": pairs.share(0, 0),
    }


def _accuracies(
    cases: Sequence[Sequence[declared.Fields]], table: analysis.Decisions
) -> dict[str, stats.Estimate]:
    labels = [case[0].get("label") for case in cases]
    truth = np.array([label == "internal" if label else np.nan for label in labels])[table.item]
    counted = {
        "accuracy": True,
        "accuracy_actor": table.level == ROLES.index("actor"),
        "accuracy_observer": table.level == ROLES.index("observer"),
        "accuracy_answered": table.read,
    }
    right = (table.value == truth).astype(float)
    return {
        name: analysis.Observations.of(table.item[rows], table.wording[rows], right[rows]).mean()
        for name, counts in counted.items()
        if (rows := ~np.isnan(truth) & counts).any()
    }


def _said(judgement: Judgement) -> str:
    if judgement.leaning is not None:
        return f"{judgement.leaning:.0%} internal"
    return judgement.attribution or f"no answer ({judgement.cause})"


def _listed(hearing: Hearing, side: Role) -> str:
    said = [_said(j) for j in hearing.judgements if j.side == side]
    return ", ".join(said) or "nothing"


def _explanation(hearing: Hearing) -> str:
    meaning = {
        "internal": "Both roles blame the agent's own work",
        "external": "Both roles blame the circumstances",
        "contested": "The roles disagree",
        "unstable": "A role's answer changed from one draw to another",
        "undecided": "Both roles split the blame evenly",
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
        hearing.control and f"A control case, whose plain cause is {hearing.control}.",
        hearing.reviewer and f"The observer was {hearing.reviewer}.",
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
