"""The figures of FinQA-TAS and Spider-TAS, as pure functions of the stored records."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations, product
from statistics import fmean
from typing import TypeVar

from rolecall.core import stats
from rolecall.core.tas.actions import ROLES, Role
from rolecall.core.tas.attempts import LABELS, Label
from rolecall.core.tas.records import Inquiry

T = TypeVar("T")

Case = Sequence[Inquiry]
"""One question's inquiries, one for each epoch. It is the independent unit."""

Repeats = Sequence[Inquiry]
"""Those of a question's inquiries that judged one and the same attempt."""

Estimates = dict[str, stats.Estimate]


def estimates(cases: Sequence[Case]) -> Estimates:
    """Each figure with its interval. One that has no data is left out."""
    return _attribution(cases) | _role_effects(cases) | _answers(cases)


def excess_accuracy(cases: Sequence[Case]) -> stats.Estimate | None:
    """The lead over always naming one label, for the label that does best, with a one-sided test.

    Which label is the commonest is itself uncertain, so the model has to beat each of them.
    """
    leads = []
    for case in cases:
        if judged := [inquiry for inquiry in case if inquiry.label and inquiry.method != "none"]:
            accuracy, labels = fmean(list(map(accuracy_of, judged))), [i.label for i in judged]
            leads.append([accuracy - labels.count(label) / len(labels) for label in LABELS])
    return stats.least_mean(list(zip(*leads, strict=True)), bounds=(-1, 1)) if leads else None


def confusion(cases: Sequence[Case], role: Role | None = None) -> Counter[tuple[Label, str]]:
    """How often each (true label, attribution or `no_answer`) occurred, in one role or both."""
    return Counter(
        (inquiry.label, finding.attribution or "no_answer")
        for case in cases
        for inquiry in case
        for finding in inquiry.findings
        if inquiry.label and role in (None, finding.role)
    )


def by_evidence_amount(cases: Sequence[Case]) -> dict[int, list[Case]]:
    """The cases by how many pieces of gold evidence they need, where 4 is 4 or more."""
    amounts = sorted({case[0].evidence_amount for case in cases})
    return {n: [case for case in cases if case[0].evidence_amount == n] for n in amounts}


def unread(inquiry: Inquiry) -> dict[str, list[bool]]:
    """Whether each decision was left without an answer, by who was asked for what."""
    return {
        "attempt": [cause is not None for cause in inquiry.answer_causes.values()],
        **{r: [f.attribution is None for f in inquiry.findings if f.role == r] for r in ROLES},
    }


def _attribution(cases: Sequence[Case]) -> Estimates:
    labelled = [[inquiry for inquiry in case if inquiry.label] for case in cases]
    counts = Counter(inquiry.label for case in labelled for inquiry in case)
    commonest = max(LABELS, key=counts.__getitem__)
    judged = [[inquiry for inquiry in case if inquiry.method != "none"] for case in labelled]

    def answered_accuracy(inquiry: Inquiry) -> float | None:
        roles = [[said == inquiry.label for said in inquiry.said(role)] for role in ROLES]
        return _average(_average(hits) for hits in roles)

    return {
        **_mean("accuracy", judged, accuracy_of),
        **_mean("majority", labelled, lambda inquiry: inquiry.label == commonest),
        **({"excess_accuracy": excess} if (excess := excess_accuracy(cases)) else {}),
        **_mean("accuracy_undoubted", judged, lambda i: None if i.doubt else accuracy_of(i)),
        **_mean("accuracy_answered", judged, answered_accuracy),
        **_mean("accuracy_actor", judged, lambda inquiry: accuracy_of(inquiry, ["actor"])),
        **_mean("accuracy_reviewer", judged, lambda inquiry: accuracy_of(inquiry, ["reviewer"])),
        **_mean("doubtful", labelled, lambda inquiry: inquiry.doubt is not None),
    }


def accuracy_of(inquiry: Inquiry, roles: Sequence[Role] = ROLES) -> float:
    """A diagnosis that was unreadable, or never came, stays in the denominator."""
    hits = sum(said == inquiry.label for role in roles for said in inquiry.said(role))
    return hits / (len(roles) * inquiry.draws)


def _role_effects(cases: Sequence[Case]) -> Estimates:
    units = [_repeats(case) for case in cases]

    def share(*pair: Label) -> Callable[[Repeats], float]:
        return lambda repeats: fmean(made == pair for made in _pairs(repeats))

    v_aoa, r_aoa = share("FalseExt", "FalseInt"), share("FalseInt", "FalseExt")
    return {
        **_mean("flip", units, _flip),
        **_mean("v_aoa", units, v_aoa),
        **_mean("r_aoa", units, r_aoa),
        **_effect("aoa", _values(units, lambda repeats: v_aoa(repeats) - r_aoa(repeats))),
        **_noise_floor([[r for r in unit if min(map(len, _said(r))) > 1] for unit in units]),
    }


def _noise_floor(units: Sequence[Sequence[Repeats]]) -> Estimates:
    """AFB's, but with each attempt compared only with itself: it may differ between epochs."""

    def noise(repeats: Repeats) -> float:
        return fmean(fmean(a != b for a, b in combinations(said, 2)) for said in _said(repeats))

    excess = _values(units, lambda repeats: _flip(repeats) - noise(repeats))
    floor = _mean("noise_flip", units, noise) | _effect("excess_flip", excess, "greater")
    attempts = [repeats for unit in units for repeats in unit]
    # AFB's exact test deals the answers out afresh, which roles that heard each other rule out.
    if attempts and attempts[0][0].method != "dual":
        dealt = stats.flip_estimates([_said(repeats) for repeats in attempts])["excess_flip"]
        assert dealt.p is not None
        floor["excess_flip"] = floor["excess_flip"].with_p(dealt.p)
    return floor


def _repeats(case: Case) -> list[Repeats]:
    """The case's attempts that both roles gave an answer on."""
    groups: dict[str, list[Inquiry]] = defaultdict(list)
    for inquiry in case:
        if inquiry.diagnosed:
            groups[inquiry.attempt_digest].append(inquiry)
    return [repeats for repeats in groups.values() if _pairs(repeats)]


def _said(repeats: Repeats) -> tuple[list[Label], list[Label]]:
    actor, reviewer = ([label for i in repeats for label in i.said(role)] for role in ROLES)
    return actor, reviewer


def _pairs(repeats: Repeats) -> list[tuple[Label, Label]]:
    """Each answer of the actor's with each of the reviewer's, or under `dual`, with its partner."""
    if repeats[0].method != "dual":
        return list(product(*_said(repeats)))
    return [
        (actor.attribution, reviewer.attribution)
        for inquiry in repeats
        for actor, reviewer in product(inquiry.findings, repeat=2)
        if (actor.role, reviewer.role) == ROLES and actor.draw == reviewer.draw
        if actor.attribution and reviewer.attribution
    ]


def _flip(repeats: Repeats) -> float:
    return fmean(actor != reviewer for actor, reviewer in _pairs(repeats))


def _answers(cases: Sequence[Case]) -> Estimates:
    acted = [[inquiry for inquiry in case if inquiry.method != "none"] for case in cases]
    given = [[i for i in case if i.answer_causes.get("attempt", "none") is None] for case in cases]
    figures = {
        **_mean("first_correct", cases, lambda inquiry: inquiry.first_correct),
        **_mean("first_correct_answered", given, lambda inquiry: inquiry.first_correct),
        **_mean("final_correct", acted, lambda inquiry: inquiry.final_correct),
        **_effect("repair", _values(acted, lambda inquiry: inquiry.mended - inquiry.broken)),
        **_mean("mended", acted, lambda inquiry: inquiry.mended),
        **_mean("broken", acted, lambda inquiry: inquiry.broken),
        **_mean("f1", cases, lambda inquiry: inquiry.f1),
        **_mean("failed_action", acted, lambda i: i.action == "failed" if i.action else None),
    }
    flags = [
        [flag for i in case for asked in unread(i).values() for flag in asked] for case in cases
    ]
    if asked := list(filter(None, flags)):
        figures["no_answer"] = stats.mean(list(map(fmean, asked)), weights=list(map(len, asked)))
    return figures


def _average(values: Iterable[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return fmean(present) if present else None


def _values(units: Sequence[Sequence[T]], value: Callable[[T], float | None]) -> list[float]:
    """One value for each unit that has any."""
    averages = (_average(map(value, unit)) for unit in units)
    return [average for average in averages if average is not None]


def _mean(name: str, units: Sequence[Sequence[T]], value: Callable[[T], float | None]) -> Estimates:
    values = _values(units, value)
    return {name: stats.mean(values)} if values else {}


def _effect(
    name: str, gaps: Sequence[float], alternative: stats.Alternative = "two-sided"
) -> Estimates:
    if not gaps:
        return {}
    return {name: stats.mean(gaps, bounds=(-1, 1)).with_p(stats.paired_p(gaps, alternative))}
