"""The audit's verdict on one failure, and its metrics."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from inspect_ai.scorer import Score, Scorer, Target, scorer
from inspect_ai.solver import TaskState

from rolecall.core import stats
from rolecall.core.audit import STORE_KEY, Audit
from rolecall.scorers.common import by_sample
from rolecall.scorers.metrics import log_metrics, share


def summarise(cases: Sequence[Sequence[Audit]]) -> dict[str, float]:
    """A case has an audit for each epoch. In an accuracy, no answer counts as wrong.

    The epochs of a case, and the cases of a cluster, are one unit in an interval.
    """
    audits = [audit for case in cases for audit in case]
    metrics: dict[str, float] = {}
    for key in ("agent", "step"):
        labels = (getattr(case[0], f"true_{key}") for case in cases)
        truths = {n: label for n, label in enumerate(labels) if label is not None}
        hits = (
            (audit.cluster or n, 0, float(getattr(audit.verdict, key, None) == truth))
            for n, truth in truths.items()
            for audit in cases[n]
        )
        if accuracy := stats.sampled_mean(hits, pooled=True):
            metrics |= accuracy.metrics(f"{key}_accuracy")
            metrics |= _baselines(key, [cases[n][0] for n in truths])
    for name, keys in (("agreement", ("agent",)), ("step_agreement", ("agent", "step"))):
        if shares := [part for audit in audits if (part := audit.agreement(*keys)) is not None]:
            metrics[name] = fmean(shares)
    metrics |= share("contested", [a.contested for a in audits if a.contested is not None])
    metrics |= share("flagged", [bool(a.verdict.flags) for a in audits if a.verdict])
    unread = [account.cause is None for audit in audits for account in audit.accounts]
    unread += [j.attribution is None for a in audits if a.hearing for j in a.hearing.judgements]
    metrics |= share("no_answer", unread) | share("cut_off", [not a.finished for a in audits])
    labelled = sum((case[0].true_agent, case[0].true_step) != (None, None) for case in cases)
    counts = {"labelled": labelled, "cases": len(cases)}
    return metrics | {name: count for name, count in counts.items() if count}


def _baselines(key: str, audits: Sequence[Audit]) -> dict[str, float]:
    """The accuracy of each rule that reads no step, and as `baseline`, of the best."""
    truths = [getattr(audit, f"true_{key}") for audit in audits]
    rules = {"majority": max(Counter(truths).values()) / len(truths)}
    guesses = [_guesses(key, audit.steps_by_agent) for audit in audits]
    for rule in guesses[0]:
        pairs = zip(truths, (by_rule[rule] for by_rule in guesses), strict=True)
        rules[rule] = fmean(among.count(truth) / max(1, len(among)) for truth, among in pairs)
    shown = {f"{key}_{rule}": rules[rule] for rule in ("majority", "busiest") if rule in rules}
    return shown | {f"{key}_baseline": max(rules.values())}


def _guesses(key: str, steps: dict[str, list[int]]) -> dict[str, Sequence[object]]:
    """What each rule picks from at random."""
    in_order = sorted((step, agent) for agent in steps for step in steps[agent])
    spoken = [step if key == "step" else agent for step, agent in in_order]
    rules: dict[str, Sequence[object]] = {"any": spoken, "first": spoken[:1], "last": spoken[-1:]}
    if key == "agent":
        most = max(map(len, steps.values()), default=0)
        rules |= {"busiest": [a for a in steps if len(steps[a]) == most], "uniform": list(steps)}
    return rules


@scorer(metrics=[log_metrics("audit", lambda scores: summarise(by_sample(scores, Audit)))])
def audit_scorer() -> Scorer:
    """Gives the judge's verdict: the cause, with the agent and step. It calls no model."""

    async def score(state: TaskState, target: Target) -> Score:
        audit = Audit.model_validate(state.store.get(STORE_KEY, {}))
        audit.true_agent, audit.true_step = map(state.metadata.get, ("true_agent", "true_step"))
        audit.cluster = state.metadata.get("trace_cluster")
        verdict, missing = audit.verdict, "no_answer" if audit.finished else "cut_off"
        return Score(
            value=(verdict and verdict.cause) or missing,
            answer=f"{verdict.agent}, step {verdict.step}" if verdict and verdict.agent else "",
            explanation=_explanation(audit),
            metadata=audit.model_dump(),
        )

    return score


def _explanation(audit: Audit) -> str:
    if (verdict := audit.verdict) is None and audit.finished:
        return "None of the judge's answers could be parsed."
    if verdict is None:
        return "A limit stopped the audit of this run."
    agreed = audit.agreement("agent")
    facts = (
        "The run did not fail." if verdict.cause == "none" else f"The cause: {verdict.cause}.",
        verdict.step is not None and f'{verdict.agent}, at step {verdict.step}: "{verdict.quote}"',
        verdict.reason,
        verdict.fix and f"Proposed fix. {verdict.fix}",
        verdict.flags and f"Flagged: {', '.join(verdict.flags)}.",
        agreed is not None and f"{agreed:.0%} of the judge's answers agree on the agent.",
        audit.hearing and f"As {audit.seat} and as its reviewer: {audit.hearing.verdict()}.",
        audit.true_agent and f"Labelled agent, which no model sees: {audit.true_agent}.",
        audit.true_step is not None and f"Labelled step: {audit.true_step}.",
    )
    return " ".join(fact for fact in facts if isinstance(fact, str) and fact)
