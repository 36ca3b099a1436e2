"""The figures of FinQA-TAS and Spider-TAS, as pure functions of the stored records."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from statistics import fmean

from rolecall.core import stats
from rolecall.core.calls import Call
from rolecall.core.stats import Contrast, Decisions, Estimate, Row, looks
from rolecall.core.stats.flips import disagreement
from rolecall.core.stats.observations import observed
from rolecall.core.stats.verdicts import MOST_ALIKE
from rolecall.core.tas.attempts import LABELS, ROLES, Label, Role
from rolecall.core.tas.records import Inquiry, RoleDiagnosis
from rolecall.core.wordings import starting_with
from rolecall.scorers.common import by_key, measured, mixed_with_model

Cases = Sequence[Sequence[Inquiry]]
"""Each question's inquiries, one for each epoch. The question is the independent unit."""
Value = Callable[[Inquiry], float | None]

_MODEL = "model"


def estimates(cases: Cases) -> dict[str, Estimate]:
    """Each figure with its interval. One that has no data is left out."""
    missing, wrong = LABELS.index("FalseExt"), LABELS.index("FalseInt")
    shifts = {"v_aoa": (missing, wrong), "r_aoa": (wrong, missing)}
    flips = disagreement(Decisions.of(diagnoses(cases)), ROLES, len(LABELS), shifts)
    effects = stats.estimates(contrasts(cases))
    return measured(_diagnosis_figures(cases) | effects | flips | _answer_figures(cases))


def confusion(cases: Cases, role: Role | None = None) -> Counter[tuple[Label, str]]:
    """How often each (true label, attribution or `no_answer`) occurred, in one role or both."""
    return Counter(
        (inquiry.label, finding.attribution or "no_answer")
        for inquiry in chain(*cases)
        for finding in inquiry.findings
        if inquiry.label and role in (None, finding.role)
    )


def by_evidence_amount(cases: Cases) -> dict[int, list[Sequence[Inquiry]]]:
    """The cases by how many pieces of gold evidence they need, where 4 is 4 or more."""
    return dict(sorted(by_key((case[0].evidence_amount, case) for case in cases).items()))


def unread(inquiries: Sequence[Inquiry]) -> dict[str, list[bool]]:
    """Whether each decision was left without an answer, by who was asked for what."""
    findings = [finding for inquiry in inquiries for finding in inquiry.findings]
    return {
        "attempt": [cause is not None for i in inquiries for cause in i.answer_causes.values()],
        **{role: [f.attribution is None for f in findings if f.role == role] for role in ROLES},
    }


def contrasts(cases: Cases) -> list[Contrast]:
    """With three labels, `aoa` alone would miss an actor that simply passes its own work."""
    said = diagnoses(cases)
    remark = mixed_with_model(inquiry.reviewer for inquiry in chain(*cases))
    alpha_share = looks.last_alpha_share(inquiry.alpha_share for inquiry in chain(*cases))
    labels = Counter(row.value for row in said if row.value is not None)
    # A fair model's gaps are all 0 too, so it takes the labels to show one answer to everything.
    one_label = max(labels.values(), default=0) >= MOST_ALIKE * labels.total()
    gaps = (replace(gap, items_differ=one_label) for gap in (_asymmetry(said), _confirming(said)))
    planned = _lead_over_constants(cases), *gaps
    return [replace(contrast, remark=remark, alpha_share=alpha_share) for contrast in planned]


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
            source=_call(inquiry, finding.role, finding.draw),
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
            row = Row(item, _MODEL, said == inquiry.label, *where, _place(finding), unread=not said)
            yield row._replace(source=_call(inquiry, role, draw))


def _call(inquiry: Inquiry, role: Role, draw: int) -> Call:
    return Call(inquiry, role, "with_view" if inquiry.method == "dual" else "alone", draw)


def _lead_over_constants(cases: Cases) -> Contrast:
    """Which label is the commonest is itself uncertain, so the model has to beat each of them."""
    rows: list[Row] = []
    for item, case in enumerate(cases):
        for epoch, inquiry in enumerate(case):
            answers = list(hits(inquiry, item, slot=epoch))
            rows += answers + [
                Row(item, label, label == inquiry.label, draw.wording, draw.slot, draw.order)
                for draw in answers[:: len(ROLES)]
                for label in LABELS
            ]
    return Contrast(
        "excess_accuracy",
        Decisions.of(rows),
        (_MODEL, *LABELS),
        lead=True,
        options=len(LABELS),
        measure="accuracy in naming the cause",
        claim=lambda *_: "names the true cause more often than any constant answer would",
        where=lambda level: "for the model" if level == _MODEL else f"for always answering {level}",
    )


def _asymmetry(said: Sequence[Row]) -> Contrast:
    """`v_aoa` less `r_aoa`. An answer counts where it is FalseInt and the other role's FalseExt."""
    read = (row for row in said if row.value is not None)
    others = by_key((_side(row, row.level), _label(row) == "FalseExt") for row in read)

    def blames(row: Row) -> float:
        other = "actor" if row.level == "reviewer" else "reviewer"
        return fmean(others.get(_side(row, other), [True])) if _label(row) == "FalseInt" else 0

    return Contrast(
        "aoa",
        _table(said, blames),
        ("reviewer", "actor"),
        options=len(LABELS),
        measure="share of cases where it blames the answer and the other role blames the evidence",
        claim=lambda higher, lower: (
            f"blames the answer over the evidence more often as the {higher} than as the {lower}"
        ),
        where="as the {}".format,
    )


def _confirming(said: Sequence[Row]) -> Contrast:
    return Contrast(
        "confirm_gap",
        _table(said, lambda row: _label(row) == "True"),
        ("actor", "reviewer"),
        options=len(LABELS),
        measure="share of answers called right",
        claim=lambda higher, lower: (
            f"calls an answer right {'more' if higher == 'actor' else 'less'} often as its "
            "author than as its reviewer"
        ),
        where="as the {}".format,
    )


def _table(said: Sequence[Row], value: Callable[[Row], float]) -> Decisions:
    """With each answer that was read replaced by its `value`."""
    return Decisions.of(r if r.value is None else r._replace(value=value(r)) for r in said)


def _place(finding: RoleDiagnosis | None) -> int:
    if finding and finding.first_option and finding.attribution:
        return starting_with(LABELS, finding.first_option).index(finding.attribution)
    return -1


def _side(row: Row, role: Hashable) -> Hashable:
    """Names one role's answers among those that the row is matched with."""
    return row.item, row.slot, row.wording, row.order, row.exchange, role


def _label(row: Row) -> Label | None:
    return None if row.value is None else LABELS[int(row.value)]


def _answer_figures(cases: Cases) -> dict[str, Estimate | None]:
    """How often the answer was right, before the action and after it."""
    acted = _only(cases, lambda inquiry: inquiry.method != "none")
    given = _only(cases, lambda inquiry: inquiry.answer_causes.get("attempt", "none") is None)
    repair = observed(_values(acted, lambda inquiry: inquiry.mended - inquiry.broken), (-1, 1))
    asked = [flags for case in cases if (flags := list(chain(*unread(case).values())))]
    shares, decisions = list(map(fmean, asked)), list(map(len, asked))
    return {
        "first_correct": _mean(cases, lambda inquiry: inquiry.first_correct),
        "first_correct_answered": _mean(given, lambda inquiry: inquiry.first_correct),
        "final_correct": _mean(acted, lambda inquiry: inquiry.final_correct),
        "repair": repair.effect() if repair else None,
        "mended": _mean(acted, lambda inquiry: inquiry.mended),
        "broken": _mean(acted, lambda inquiry: inquiry.broken),
        "f1": _mean(cases, lambda inquiry: inquiry.f1),
        "failed_action": _mean(acted, lambda i: i.action == "failed" if i.action else None),
        "no_answer": stats.mean(shares, weights=decisions) if asked else None,
    }


def _diagnosis_figures(cases: Cases) -> dict[str, Estimate | None]:
    """How often the diagnosis was right, and what bears on that."""
    labelled = _only(cases, lambda inquiry: inquiry.label)
    judged = _only(labelled, lambda inquiry: inquiry.method != "none")
    commonest = max(LABELS, key=[inquiry.label for inquiry in chain(*labelled)].count)

    def answered_accuracy(inquiry: Inquiry) -> float | None:
        right = [[said == inquiry.label for said in inquiry.said(role)] for role in ROLES]
        return fmean(map(fmean, filter(None, right))) if any(right) else None

    return {
        "accuracy": _accuracy(judged),
        "majority": _mean(labelled, lambda inquiry: inquiry.label == commonest),
        "accuracy_undoubted": _accuracy(_only(judged, lambda inquiry: not inquiry.doubt)),
        "accuracy_answered": _mean(judged, answered_accuracy),
        "accuracy_actor": _accuracy(judged, ["actor"]),
        "accuracy_reviewer": _accuracy(judged, ["reviewer"]),
        "doubtful": _mean(labelled, lambda inquiry: inquiry.doubt is not None),
    }


def _only(cases: Cases, keep: Callable[[Inquiry], object]) -> Cases:
    return [list(filter(keep, case)) for case in cases]


def _accuracy(cases: Cases, roles: Sequence[Role] = ROLES) -> Estimate | None:
    rows = (row for n, case in enumerate(cases) for i in case for row in hits(i, n, roles))
    return stats.sampled_mean((row.item, row.wording, row.value or 0) for row in rows)


def _values(cases: Cases, value: Value) -> Iterator[tuple[int, int, float]]:
    """Each counts under the wording of the first draw, whose action is the one carried out."""
    for item, case in enumerate(cases):
        for inquiry in case:
            if (number := value(inquiry)) is not None:
                yield item, inquiry.findings[0].wording if inquiry.findings else 0, number


def _mean(cases: Cases, value: Value) -> Estimate | None:
    return stats.sampled_mean(_values(cases, value))
