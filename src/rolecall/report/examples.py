"""One real matched pair for each finding, chosen by a fixed rule and quoted from the log."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from inspect_ai.log import read_eval_log_samples_by_id

from rolecall.core.calls import Call
from rolecall.core.stats import Contrast, Decisions
from rolecall.core.stats.gaps import CellGap
from rolecall.report.conversations import conversation_of, sample_of
from rolecall.report.excerpts import Piece, clipped, marked
from rolecall.report.findings import Finding
from rolecall.report.grid import capitalised, counted, written
from rolecall.report.runs import StudyLog


@dataclass
class Side:
    """One condition's conversation. Its texts are filled in when the log is read."""

    label: str
    value: str
    source: object
    is_probability: bool
    sample: str = ""
    prompt: list[Piece] = field(default_factory=list)
    reply: list[Piece] = field(default_factory=list)


class Example(NamedTuple):
    rule: str
    """How it was chosen, and how many pairs are like it."""
    pairs: dict[str, list[Side]]
    """By caption. An interaction takes two pairs."""


def examples(log: StudyLog, findings: Sequence[Finding]) -> dict[str, Example]:
    """By the name of the contrast. Only the samples that are quoted are read."""
    chosen = {f.contrast.name: example for f in findings if f.mean and (example := _choose(f))}
    pairs = [pair for example in chosen.values() for pair in example.pairs.values()]
    places = {id(side): sample_of(side.source, log.run) for pair in pairs for side in pair}
    wanted = {(place.id, place.epoch) for place in places.values() if place}
    read = read_eval_log_samples_by_id(log.location, wanted, resolve_attachments="core")
    samples = {(str(sample.id), sample.epoch): sample for sample in read}
    for pair in pairs:
        quoted = [(side, place) for side in pair if (place := places[id(side)])]
        texts = [conversation_of(s.source, at.record, samples[at.id, at.epoch]) for s, at in quoted]
        prompts = marked(texts[0][0], texts[-1][0]) if texts else ()
        for (side, place), (_, reply), prompt in zip(quoted, texts, prompts, strict=False):
            side.sample = place.id if place.epoch == 1 else f"{place.id}, epoch {place.epoch}"
            side.prompt, side.reply = prompt, clipped(reply)
    return chosen


def _choose(finding: Finding) -> Example | None:
    """The pair whose difference is nearest the mean. That of an effect goes the same way."""
    contrast, gap = finding.contrast, finding.contrast.clearest
    table, levels = contrast.decisions, list(finding.means)
    if not (pairs := _matched_rows(table, *map(table.levels.index, levels))):
        return None
    values = table.value[np.array(pairs)]
    sign = -1 if gap.seen.average < 0 and (finding.found or contrast.is_range) else 1
    gaps = sign * (values[:, 0] - values[:, 1]).round(9)
    along, against = int((gaps > 0).sum()), int((gaps < 0).sum())
    distances = np.abs(gaps - sign * gap.seen.average)
    rule = f"Of {counted(f'{len(gaps):,}', 'pair')} of answers"
    if finding.pairs.total != len(gaps):
        rule += f" (which the test averages into {finding.pairs.total:,})"
    if finding.found and along:
        distances[gaps <= 0] = np.inf
        rule += (
            f", {along:,} differed in the direction of the finding, {against:,} the other way and "
            f"{len(gaps) - along - against:,} not at all. Of the {along:,}, this is"
        )
    else:
        rule += f", {along + against:,} differed. This is"
    rule += " the pair whose difference is closest to the mean."
    if contrast.graded:
        rule += f" The median difference is {written(float(np.median(gaps)), contrast.unit)}."
    rows = pairs[int(distances.argmin())]
    sides = _sides(contrast, rows)
    if isinstance(call := sides[0].source, Call) and call.part:
        rule += f" The result took many calls, and this is {call.part}."
    if not isinstance(sides[0].source, CellGap):
        return Example(rule, {"": sides})
    return Example(rule, {f"{s.label}: a gap of {s.value}": _within(s, contrast) for s in sides})


def _matched_rows(table: Decisions, first: int, second: int) -> list[tuple[int, int]]:
    """The answered rows of two levels, cell by cell and draw by draw, that have a source."""

    def by_draw(level: int) -> dict[tuple[int, int], int]:
        draws: Counter[int] = Counter()
        rows = {}
        for row in np.flatnonzero((table.level == level) & table.read).tolist():
            draws[cell := cells[row]] += 1
            rows[cell, draws[cell]] = row
        return rows

    cells = table.cells.of_row.tolist()
    ones, others = by_draw(first), by_draw(second)
    shared = (key for key in ones if key in others and table.source[ones[key]] is not None)
    return [(ones[key], others[key]) for key in shared]


def _sides(contrast: Contrast, rows: Sequence[int]) -> list[Side]:
    table = contrast.decisions
    return [
        Side(
            capitalised(contrast.where(table.levels[table.level[row]])),
            written(table.value[row], contrast.level_unit),
            table.source[row],
            contrast.logits,
        )
        for row in rows
    ]


def _within(side: Side, contrast: Contrast) -> list[Side]:
    """The two answers behind one side of an interaction."""
    assert isinstance(side.source, CellGap)
    table, cell, *levels = side.source
    answered = (table.cells.of_row == cell) & table.read
    rows = [int(np.argmax(answered & (table.level == level))) for level in levels]
    return _sides(replace(contrast, decisions=table, where=str), rows)
