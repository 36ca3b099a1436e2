"""FinQA-TAS and Spider-TAS in the report."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from rolecall.core.tas.attempts import LABELS
from rolecall.core.tas.records import MOST_EVIDENCE, Inquiry
from rolecall.scorers.tas import summarise
from rolecall.scorers.tas_estimates import accuracy_of, by_evidence_amount, confusion, estimates
from rolecall.studies.results import (
    Chart,
    Effect,
    Pairing,
    Point,
    Published,
    Run,
    Section,
    smallest_paired_p,
)


def section(title: str, work: str, published: Mapping[str, Sequence[float]]) -> Section[Inquiry]:
    return Section(
        title=title,
        about=f"The model diagnoses {work} as its author and as its reviewer. The true cause is "
        "known: missing evidence (FalseExt), a wrong answer (FalseInt) or none (True).",
        record=Inquiry,
        metrics=lambda run: summarise(run.units),
        effects=_effects,
        pairing=_pairing,
        charts=_charts,
        no_effect="No attempt was diagnosed, so there is no accuracy to test.",
        data_arguments=("split", "top_k", "attempts"),
        published=[
            Published(
                "Li et al., arXiv 2604.19548, from summaries.", ("accuracy", "flip"), published
            )
        ],
    )


def _effects(run: Run[Inquiry]) -> list[Effect]:
    found = estimates(run.units)
    if "excess_accuracy" not in found:
        return []
    accuracy, majority = (f"{found[name].value:.0%}" for name in ("accuracy", "majority"))
    baseline = f"always naming the commonest cause ({majority})"
    effect = Effect(
        "excess_accuracy",
        found["excess_accuracy"],
        "points",
        subject=f"the lead of its accuracy ({accuracy}) over {baseline}",
        if_found=f"It finds the true cause more often ({accuracy}) than {baseline}.",
        smallest_p=smallest_paired_p(len(_pairing(run).values), sides=1),
    )
    return [effect]


def _pairing(run: Run[Inquiry]) -> Pairing:
    """A model's own attempts differ from another's, so those are paired on the question alone."""
    own = str(run.arguments["attempts"]).casefold() == "model"
    values = {
        (case_id, "" if own else judged[0].attempt_digest): fmean(map(accuracy_of, judged))
        for case_id, case in run.by_id.items()
        if (judged := [each for each in case if each.label and each.method != "none"])
    }
    return Pairing("accuracy", "points", values, 1)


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
