"""The grid at the top of the page: each model's verdict on each study."""

from collections.abc import Iterator
from typing import NamedTuple

from rolecall.report.build import Report, RunReport, StudyReport
from rolecall.report.findings import Finding
from rolecall.scorers.common import by_key

MOST_ROWS = 8
"""With more effects than this, each of several studies shows only one."""


class Heading(NamedTuple):
    title: str
    note: str = ""
    link: str = ""


class Entry(NamedTuple):
    run: RunReport
    finding: Finding
    others_found: int
    """The run's effects that the grid has no place for."""


class Overview(NamedTuple):
    rows: list[Heading]
    columns: list[Heading]
    cells: dict[tuple[Heading, Heading], list[Entry]]


def overview(report: Report) -> Overview:
    """Effects by models, with whichever are the more as the rows."""
    effects = [_effects(part) for part in report.studies]
    if len(effects) > 1 and sum(map(len, effects)) > MOST_ROWS:
        effects = [[max(same, key=_weight)] for same in effects]
    cells = by_key(
        cell
        for part, shown in zip(report.studies, effects, strict=True)
        for cell in _cells(part, shown)
    )
    rows, columns = (list(dict.fromkeys(headings)) for headings in zip(*cells, strict=True))
    if len(columns) > max(len(rows), 3):
        return Overview(columns, rows, {(b, a): entries for (a, b), entries in cells.items()})
    return Overview(rows, columns, cells)


_Effect = list[tuple[RunReport, Finding]]
"""One contrast, in each run that has it. A name alone won't do: a placebo's gap is `aoa` too."""


def _effects(part: StudyReport) -> list[_Effect]:
    every = by_key(((f.contrast.name, f.about), (r, f)) for r in part.runs for f in r.findings)
    return [effect for effect in every.values() if any(f.prominent for _, f in effect)]


def _weight(effect: _Effect) -> tuple[int, int]:
    return len(effect), sum(finding.found for _, finding in effect)


def _cells(
    part: StudyReport, shown: list[_Effect]
) -> Iterator[tuple[tuple[Heading, Heading], Entry]]:
    placed = {finding.contrast for effect in shown for _, finding in effect}
    for effect in shown:
        row = Heading(part.study.section.title, effect[0][1].about, part.study.name)
        for run, finding in effect:
            others = [f for f in run.findings if f.prominent and f.contrast not in placed]
            model = Heading(run.log.model_name)
            yield (row, model), Entry(run, finding, sum(f.found for f in others))
