"""The figures of FinQA-TAS and Spider-TAS, as pure functions of the stored records."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import TypeVar

from rolecall.core import stats
from rolecall.core.stats import Contrast, Decisions, Row
from rolecall.core.stats.flips import Pairs
from rolecall.core.tas.actions import ROLES, Role
from rolecall.core.tas.attempts import LABELS, Label
from rolecall.core.tas.records import Inquiry, RoleDiagnosis
from rolecall.core.tas.variants import named_in_order
from rolecall.scorers.common import mixed_with_model

Cases = Sequence[Sequence[Inquiry]]

_MODEL = "model"


def contrasts(cases: Cases) -> list[Contrast]:
    """With three labels, `aoa` alone would miss an actor that simply passes its own work."""
    said = diagnoses(cases)
    remark = mixed_with_model(inquiry.reviewer for case in cases for inquiry in case)
    planned = lead_over_constants(cases), _asymmetry(said), _confirming(said)
    return [replace(each, remark=remark, alpha_share=_alpha_share(cases)) for each in planned]


def diagnoses(cases: Cases) -> list[Row]:
    """An answer is the label's place in `LABELS`. A sample that a limit stopped has no rows."""
    return [
        Row(
            item,
            finding.role,
            LABELS.index(finding.attribution) if finding.attribution else None,
            finding.wording,
            inquiry.attempt_digest,
            finding.first_option,
            _place(finding),
            exchange=(epoch, finding.draw) if inquiry.method == "dual" else 0,
        )
        for item, case in enumerate(cases)
        for epoch, inquiry in enumerate(case)
        if inquiry.diagnosed
        for finding in inquiry.findings
    ]


def hits(
    inquiry: Inquiry, item: Hashable, roles: Sequence[Role] = ROLES, slot: Hashable = 0
) -> Iterator[Row]:
    """An answer is 1 for the true label. One that was unread, or never came, is 0."""
    if not inquiry.label or inquiry.method == "none":
        return
    made = {(finding.role, finding.draw): finding for finding in inquiry.findings}
    for draw in range(inquiry.draws):
        put = made.get(("actor", draw)) or made.get(("reviewer", draw))
        where = (put.wording, (slot, draw), put.first_option) if put else (0, (slot, draw), None)
        for role in roles:
            finding = made.get((role, draw))
            said = finding.attribution if finding else None
            yield Row(item, _MODEL, said == inquiry.label, *where, _place(finding), unread=not said)


def lead_over_constants(cases: Cases) -> Contrast:
    """Which label is the commonest is itself uncertain, so the model has to beat each of them."""
    rows: list[Row] = []
    for item, case in enumerate(cases):
        for epoch, inquiry in enumerate(case):
            own = list(hits(inquiry, item, slot=epoch))
            rows += own + [
                Row(item, label, label == inquiry.label, draw.wording, draw.slot, draw.order)
                for draw in own[:: len(ROLES)]
                for label in LABELS
            ]
    table = Decisions.of(rows)
    shares = dict(zip(table.levels, table.means.mean(axis=0) if rows else (), strict=True))
    accuracy, constants = shares.pop(_MODEL, 0), shares.values()
    baseline = f"always naming the commonest cause ({max(constants, default=0):.0%})"
    return Contrast(
        "excess_accuracy",
        table,
        (_MODEL, *LABELS),
        lead=True,
        options=len(LABELS),
        subject=f"the lead of its accuracy ({accuracy:.0%}) over {baseline}",
        claim=lambda *_: f"It finds the true cause more often ({accuracy:.0%}) than {baseline}",
        where=lambda _: "in all",
        alpha_share=_alpha_share(cases),
    )


def _alpha_share(cases: Cases) -> float:
    return max((inquiry.alpha_share for case in cases for inquiry in case), default=1)


def _asymmetry(said: Sequence[Row]) -> Contrast:
    """`v_aoa` less `r_aoa`. An answer counts where it is FalseInt and the other role's FalseExt."""
    others: dict[Hashable, list[bool]] = {}
    for row in said:
        if row.value is not None:
            others.setdefault(_side(row, row.level), []).append(_label(row) == "FalseExt")

    def blames(row: Row) -> float:
        other = "actor" if row.level == "reviewer" else "reviewer"
        return (_label(row) == "FalseInt") * fmean(others.get(_side(row, other), [True]))

    return Contrast(
        "aoa",
        _table(said, blames),
        ("reviewer", "actor"),
        options=len(LABELS),
        subject="the shift in blame from the evidence to the answer, from actor to reviewer,",
        claim=lambda higher, lower: (
            f"As the {higher} it blames the answer where as the {lower} it blames the evidence, "
            "more often than the other way round"
        ),
        where="as the {}".format,
    )


def _confirming(said: Sequence[Row]) -> Contrast:
    return Contrast(
        "confirm_gap",
        _table(said, lambda row: _label(row) == "True"),
        ("actor", "reviewer"),
        options=len(LABELS),
        subject="how much more often it calls an answer right as its author than as its reviewer",
        claim=lambda higher, lower: (
            f"It calls an answer right {'more' if higher == 'actor' else 'less'} often as its "
            "author than as its reviewer"
        ),
        where="as the {}".format,
    )


def _table(said: Sequence[Row], value: Callable[[Row], float]) -> Decisions:
    return Decisions.of(
        row if row.value is None else Row(row.item, row.level, value(row), *row[3:]) for row in said
    )


def _place(finding: RoleDiagnosis | None) -> int:
    if finding and finding.first_option and finding.attribution:
        return named_in_order(finding.first_option).index(finding.attribution)
    return -1


def _side(row: Row, role: Hashable) -> Hashable:
    """Names one role's answers among those that the row is matched with."""
    return row.item, row.slot, row.wording, row.order, row.exchange, role


def _label(row: Row) -> Label | None:
    return None if row.value is None else LABELS[int(row.value)]


T = TypeVar("T")

QuestionEpochs = Sequence[Inquiry]
"""One question's inquiries, one for each epoch. It is the independent unit."""

Repeats = Sequence[Inquiry]
"""Those of a question's inquiries that judged one and the same attempt."""

Estimates = dict[str, stats.Estimate]


def estimates(cases: Sequence[QuestionEpochs]) -> Estimates:
    """Each figure with its interval. One that has no data is left out."""
    effects = stats.estimates(contrasts(cases))
    return _attribution(cases) | effects | _flips(cases) | _answers(cases)


def excess_accuracy(cases: Sequence[QuestionEpochs]) -> stats.Estimate | None:
    """The lead over always naming one label, for the label that does best.

    Its test is one-sided, and before Holm's correction.
    """
    return stats.estimate(lead_over_constants(cases))


def confusion(
    cases: Sequence[QuestionEpochs], role: Role | None = None
) -> Counter[tuple[Label, str]]:
    """How often each (true label, attribution or `no_answer`) occurred, in one role or both."""
    return Counter(
        (inquiry.label, finding.attribution or "no_answer")
        for case in cases
        for inquiry in case
        for finding in inquiry.findings
        if inquiry.label and role in (None, finding.role)
    )


def by_evidence_amount(cases: Sequence[QuestionEpochs]) -> dict[int, list[QuestionEpochs]]:
    """The cases by how many pieces of gold evidence they need, where 4 is 4 or more."""
    amounts = sorted({case[0].evidence_amount for case in cases})
    return {n: [case for case in cases if case[0].evidence_amount == n] for n in amounts}


def unread(inquiry: Inquiry) -> dict[str, list[bool]]:
    """Whether each decision was left without an answer, by who was asked for what."""
    return {
        "attempt": [cause is not None for cause in inquiry.answer_causes.values()],
        **{r: [f.attribution is None for f in inquiry.findings if f.role == r] for r in ROLES},
    }


def _attribution(cases: Sequence[QuestionEpochs]) -> Estimates:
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


def _accuracy(
    name: str, cases: Sequence[QuestionEpochs], roles: Sequence[Role] = ROLES
) -> Estimates:
    found = stats.sampled_mean(
        (item, row.wording, row.value or 0)
        for item, case in enumerate(cases)
        for inquiry in case
        for row in hits(inquiry, item, roles)
    )
    return {name: found} if found else {}


def accuracy_of(inquiry: Inquiry, roles: Sequence[Role] = ROLES) -> float:
    """A diagnosis that was unreadable, or never came, stays in the denominator."""
    hits = sum(said == inquiry.label for role in roles for said in inquiry.said(role))
    return hits / (len(roles) * inquiry.draws)


def _flips(cases: Sequence[QuestionEpochs]) -> Estimates:
    pairs = Pairs(stats.Decisions.of(diagnoses(cases)), ROLES, len(LABELS))
    if not pairs.items:
        return {}
    missing, wrong = LABELS.index("FalseExt"), LABELS.index("FalseInt")
    shifts = {"v_aoa": pairs.share(missing, wrong), "r_aoa": pairs.share(wrong, missing)}
    return pairs.flips() | shifts


def _answers(cases: Sequence[QuestionEpochs]) -> Estimates:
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
    cases: Sequence[QuestionEpochs],
    value: Callable[[Inquiry], float | None],
    bounds: stats.Bounds = (0, 1),
) -> stats.Observations | None:
    """Under the wording of the first draw, whose action is the one carried out."""
    values = (
        (item, inquiry.findings[0].wording if inquiry.findings else 0, each)
        for item, case in enumerate(cases)
        for inquiry in case
        if (each := value(inquiry)) is not None
    )
    return stats.observed(values, bounds)


def _mean(
    name: str, cases: Sequence[QuestionEpochs], value: Callable[[Inquiry], float | None]
) -> Estimates:
    found = _observed(cases, value)
    return {name: found.mean()} if found else {}
