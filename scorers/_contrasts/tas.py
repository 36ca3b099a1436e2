"""FinQA-TAS and Spider-TAS. The item is the question, and answers are matched by attempt."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from rolecall.core._analysis import Contrast, Decisions, Row
from rolecall.core.tas._variants import named_in_order
from rolecall.core.tas.actions import ROLES, Role
from rolecall.core.tas.attempts import LABELS, Label
from rolecall.core.tas.records import Finding, Inquiry
from rolecall.scorers._contrasts.reviewers import mixed_with_model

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


def _place(finding: Finding | None) -> int:
    if finding and finding.first_option and finding.attribution:
        return named_in_order(finding.first_option).index(finding.attribution)
    return -1


def _side(row: Row, role: Hashable) -> Hashable:
    """Names one role's answers among those that the row is matched with."""
    return row.item, row.slot, row.wording, row.order, row.exchange, role


def _label(row: Row) -> Label | None:
    return None if row.value is None else LABELS[int(row.value)]
