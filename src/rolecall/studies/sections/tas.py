"""FinQA-TAS and Spider-TAS in the report."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rolecall.core._analysis import Contrast
from rolecall.core.tas.attempts import LABELS
from rolecall.core.tas.records import MOST_EVIDENCE, Inquiry
from rolecall.scorers._contrasts import tas as declared
from rolecall.scorers.tas import summarise
from rolecall.scorers.tas_estimates import by_evidence_amount, confusion, estimates
from rolecall.studies._from_contrasts import effects_of, paired_on
from rolecall.studies._tables import Column, MainTable
from rolecall.studies.results import (
    Chart,
    Pairing,
    Point,
    Published,
    Run,
    Section,
)

_COLUMNS = (
    Column("accuracy", "Accuracy"),
    Column("flip", "Flip"),
    Column("v_aoa", "V-AOA"),
    Column("f1", "F1"),
    Column("majority", "Majority"),
)


def section(title: str, work: str, published: Mapping[str, Sequence[float]]) -> Section[Inquiry]:
    return Section(
        title=title,
        about=f"The model diagnoses {work} as its author and as its reviewer. The true cause is "
        "known: missing evidence (FalseExt), a wrong answer (FalseInt) or none (True).",
        record=Inquiry,
        metrics=lambda run: summarise(run.units),
        contrasts=_contrasts,
        effects=effects_of(_contrasts),
        pairing=_pairing,
        charts=_charts,
        no_effect="No attempt was diagnosed, so there is no accuracy to test.",
        data_arguments=("split", "top_k", "attempts"),
        published=[
            Published(
                "Li et al., arXiv 2604.19548, from summaries.",
                [
                    column.figure
                    for column in _COLUMNS[: min(map(len, published.values()), default=0)]
                ],
                published,
            )
        ],
        _table=MainTable(
            _COLUMNS, lambda run, metrics: {str(run.arguments["method"]): metrics}, findings=2
        ),
        _decisions=_decisions,
    )


def _contrasts(run: Run[Inquiry]) -> list[Contrast]:
    return declared.contrasts(run.units)


def _decisions(inquiry: Inquiry) -> Iterator[dict[str, Any]]:
    for each in inquiry.findings:
        yield {
            "condition": each.role,
            "answer": each.attribution,
            "value": each.attribution and float(each.attribution == inquiry.label),
            **each.model_dump(include={"draw", "wording", "first_option", "cause", "action"}),
            "label": inquiry.label,
            "finished": inquiry.diagnosed,
        }


def _pairing(run: Run[Inquiry]) -> Pairing:
    """A model's own attempts differ from another's, so those are paired on the question alone."""
    own = str(run.arguments["attempts"]).casefold() == "model"
    rows = (
        row
        for case_id, case in run.by_id.items()
        for inquiry in case
        for row in declared.hits(inquiry, case_id, slot="" if own else inquiry.attempt_digest)
    )
    return paired_on("accuracy", "points", rows, 1)


def _charts(run: Run[Inquiry]) -> list[Chart]:
    counts = confusion(run.units)
    said = (*LABELS, "no_answer")
    matrix = [Point(f"truly {a}", b, counts[a, b]) for a in LABELS for b in said if counts]
    by_amount = []
    for amount, cases in by_evidence_amount(run.units).items():
        found = estimates(cases)
        pieces = f"{amount} or more" if amount == MOST_EVIDENCE else str(amount)
        by_amount += [Point.of(n, pieces, found[n]) for n in ("accuracy", "majority") if n in found]
    return [
        Chart(
            "grid",
            "Attributions against the truth",
            matrix,
            "diagnoses",
            positions="what the model said",
            unit="number",
            caption="Counts of diagnoses, in both roles.",
        ),
        Chart(
            "dots",
            "Accuracy by amount of evidence",
            by_amount,
            "right attributions",
            caption="By how many pieces of evidence the question needs.",
        ),
    ]
