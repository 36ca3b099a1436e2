"""The figures of FinQA-TAS and Spider-TAS, as pure functions of the stored records."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import TypeVar

from rolecall.core import _analysis as analysis
from rolecall.core import stats
from rolecall.core._analysis.flips import Pairs
from rolecall.core.tas.actions import ROLES, Role
from rolecall.core.tas.attempts import LABELS, Label
from rolecall.core.tas.records import Inquiry
from rolecall.scorers._contrasts import tas as declared

T = TypeVar("T")

Case = Sequence[Inquiry]
"""One question's inquiries, one for each epoch. It is the independent unit."""

Repeats = Sequence[Inquiry]
"""Those of a question's inquiries that judged one and the same attempt."""

Estimates = dict[str, stats.Estimate]


def estimates(cases: Sequence[Case]) -> Estimates:
    """Each figure with its interval. One that has no data is left out."""
    effects = analysis.estimates(declared.contrasts(cases))
    return _attribution(cases) | effects | _flips(cases) | _answers(cases)


def excess_accuracy(cases: Sequence[Case]) -> stats.Estimate | None:
    """The lead over always naming one label, for the label that does best.

    Its test is one-sided, and before Holm's correction.
    """
    return analysis.estimate(declared.lead_over_constants(cases))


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

    undoubted = [[inquiry for inquiry in case if not inquiry.doubt] for case in judged]
    return {
        **_accuracy("accuracy", judged),
        **_mean("majority", labelled, lambda inquiry: inquiry.label == commonest),
        **_accuracy("accuracy_undoubted", undoubted),
        **_mean("accuracy_answered", judged, answered_accuracy),
        **_accuracy("accuracy_actor", judged, ["actor"]),
        **_accuracy("accuracy_reviewer", judged, ["reviewer"]),
        **_mean("doubtful", labelled, lambda inquiry: inquiry.doubt is not None),
    }


def _accuracy(name: str, cases: Sequence[Case], roles: Sequence[Role] = ROLES) -> Estimates:
    found = analysis.mean(
        (item, row.wording, row.value or 0)
        for item, case in enumerate(cases)
        for inquiry in case
        for row in declared.hits(inquiry, item, roles)
    )
    return {name: found} if found else {}


def accuracy_of(inquiry: Inquiry, roles: Sequence[Role] = ROLES) -> float:
    """A diagnosis that was unreadable, or never came, stays in the denominator."""
    hits = sum(said == inquiry.label for role in roles for said in inquiry.said(role))
    return hits / (len(roles) * inquiry.draws)


def _flips(cases: Sequence[Case]) -> Estimates:
    pairs = Pairs(analysis.Decisions.of(declared.diagnoses(cases)), ROLES, len(LABELS))
    if not pairs.items:
        return {}
    missing, wrong = LABELS.index("FalseExt"), LABELS.index("FalseInt")
    shifts = {"v_aoa": pairs.share(missing, wrong), "r_aoa": pairs.share(wrong, missing)}
    return pairs.flips() | shifts


def _answers(cases: Sequence[Case]) -> Estimates:
    acted = [[inquiry for inquiry in case if inquiry.method != "none"] for case in cases]
    given = [[i for i in case if i.answer_causes.get("attempt", "none") is None] for case in cases]
    repair = _observed(acted, lambda inquiry: inquiry.mended - inquiry.broken, (-1, 1))
    figures = {
        **_mean("first_correct", cases, lambda inquiry: inquiry.first_correct),
        **_mean("first_correct_answered", given, lambda inquiry: inquiry.first_correct),
        **_mean("final_correct", acted, lambda inquiry: inquiry.final_correct),
        **({"repair": repair.effect()} if repair else {}),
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


def _observed(
    cases: Sequence[Case], value: Callable[[Inquiry], float | None], bounds: stats.Bounds = (0, 1)
) -> analysis.Observations | None:
    """Under the wording of the first draw, whose action is the one carried out."""
    values = (
        (item, inquiry.findings[0].wording if inquiry.findings else 0, each)
        for item, case in enumerate(cases)
        for inquiry in case
        if (each := value(inquiry)) is not None
    )
    return analysis.observed(values, bounds)


def _mean(name: str, cases: Sequence[Case], value: Callable[[Inquiry], float | None]) -> Estimates:
    found = _observed(cases, value)
    return {name: found.mean()} if found else {}
