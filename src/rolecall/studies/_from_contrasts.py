"""What a section hands the report, as it follows from the study's contrasts."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from statistics import fmean

from rolecall.core._analysis import Contrast, Result, Row, Unit, judge
from rolecall.core._analysis.gaps import gap_rows
from rolecall.studies.results import Effect, Pairing, Record, Run


def effects_of(
    contrasts: Callable[[Run[Record]], Sequence[Contrast]],
) -> Callable[[Run[Record]], list[Effect]]:
    return lambda run: [effect for each in judge(contrasts(run)) if (effect := as_effect(each))]


def as_effect(result: Result) -> Effect | None:
    """The quantity that the result's verdict is about."""
    if result.claim is None:
        return None
    contrast = result.contrast
    gap = contrast.clearest
    levels = (gap.first, gap.second) if gap.seen.average > 0 else (gap.second, gap.first)
    return Effect(
        name=f"{contrast.name}_wins" if result.by_wins else contrast.name,
        estimate=result.claim,
        unit="points" if result.by_wins else contrast.unit,
        subject=contrast.subject,
        if_found=f"{contrast.claim(*levels)}.",
        smallest_p=result.smallest_p,
    )


def paired_on(metric: str, unit: Unit, rows: Iterable[Row], span: float) -> Pairing:
    listed = list(rows)
    values: dict[tuple[Hashable, Hashable], list[float]] = defaultdict(list)
    for row in listed:
        if row.value is not None:
            values[row.item, (row.slot, row.wording, row.order)].append(row.value)
    return Pairing(metric, unit, {key: fmean(each) for key, each in values.items()}, span, listed)


def paired_on_gap(contrast: Contrast) -> Pairing:
    """For a contrast of two levels."""
    table, (first, second) = contrast.decisions, contrast.levels
    span = 2 * (table.bounds[1] - table.bounds[0])
    pairing = paired_on(contrast.name, contrast.unit, gap_rows(table, first, second), span)
    return replace(pairing, _signed=True)
