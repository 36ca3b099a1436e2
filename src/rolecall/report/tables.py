"""Each study's main table, and that of its comparisons, as text."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from rolecall.core.stats import Estimate, Unit
from rolecall.report.build import RunReport, StudyReport
from rolecall.report.grid import Grid
from rolecall.report.numbers import as_given, written, written_p
from rolecall.studies.section import Column, Figures, Published

T = TypeVar("T")

AS_REPORTED = "as reported"
_NOTHING = "–"
_UNITS = {"share": " (%)", "points": " (points)", "dollars": " ($)"}


def main_table(report: StudyReport) -> Grid:
    section = report.study.section
    table, runs = section._table, report.runs
    published = section.published if table.published is None else table.published
    by_run = [(run, table.rows(run.log.run, run.metrics) or {"": {}}) for run in runs]
    columns = [
        column
        for column in table.columns
        if any(column.figure in figures for _, rows in by_run for figures in rows.values())
    ]
    results = (each.result for run in runs for each in run.findings[: table.findings])
    effects = {each.contrast.name: each.contrast.unit for each in results if each and each.mean}
    rows = [
        [
            run.log.model,
            ", ".join(filter(None, (method, run.log.detail))),
            *(_cell(figures, column) for column in columns),
            *(_effect(run, name) for name in effects),
            _notes(run),
        ]
        for run, own in by_run
        for method, figures in own.items()
    ]
    theirs = [
        [name, "", *cells, *[_NOTHING] * len(effects), AS_REPORTED]
        for name, cells in _published(published, columns)
    ]
    sources = " ".join({each.source: 0 for each in published if _published([each], columns)})
    caption = [
        "Brackets hold 95% intervals." * (bool(effects) or any(c.interval for c in columns)),
        "A * marks an effect that was found." * bool(effects),
        "Simulated runs say nothing about any real model." * any(r.log.simulated for r in runs),
        f"Rows marked {AS_REPORTED} are from other prompts and cases, so they compare only in "
        f"kind. {sources}" * bool(theirs),
    ]
    figures = [*((c.heading, c.unit) for c in columns), *effects.items()]
    return _without_empty_columns(
        Grid(
            section.title,
            " ".join(filter(None, caption)),
            ["Model", table.method, *(h + _UNITS.get(unit, "") for h, unit in figures), "Note"],
            rows,
            [False, False, *[True] * len(figures), False],
            ["", "", *(column.group for column in columns), *[""] * len(effects), ""],
            theirs,
        )
    )


def comparison_table(report: StudyReport, correction: str) -> Grid:
    title, comparisons = report.study.section.title, report.comparisons
    rows = [
        [
            each.other.title,
            each.baseline.title,
            each.metric + _UNITS.get(each.unit, ""),
            *tested(each.estimate, each.unit),
            str(each.units or _NOTHING),
            *(tested(each._size.change, each.unit) if each._size else ("", "")),
            each._text,
        ]
        for each in comparisons
    ]
    rows += [
        [log.title, *[_NOTHING] * 5, "", "", f"Not compared: {why}."]
        for log, why in report.unpaired
    ]
    caption = f"Each run less its baseline, paired on what both played. {correction}"
    if any(each._size for each in comparisons):
        caption += " Size is the change in the effect's distance from 0."
    if any(each.other.simulated or each.baseline.simulated for each in comparisons):
        caption += " Runs of sim/ models are simulated."
    headings = ("Run", "Baseline", "On", "Difference", "Test", "Pairs", "Size", "Test", "Note")
    numeric = [False] * 3 + [True] * 5 + [False]
    return _without_empty_columns(Grid(f"{title}: runs compared", caption, headings, rows, numeric))


def tested(estimate: Estimate | None, unit: Unit) -> tuple[str, str]:
    if estimate is None or estimate.p is None:
        return _NOTHING, _NOTHING
    return _with_interval(estimate, unit), written_p(estimate.p)


def _cell(figures: Figures, column: Column) -> str:
    value, low, high = (figures.get(column.figure + end) for end in ("", "_low", "_high"))
    if value is not None and column.unit == "number":
        return as_given(round(value, 1), "number")
    if value is None or low is None or high is None or not column.interval:
        return _bare(value, column.unit)
    return _with_interval(Estimate(value, low, high), column.unit, signed=column.unit != "share")


def _bare(value: float | None, unit: Unit, signed: bool = False) -> str:
    """The heading has the unit."""
    return _NOTHING if value is None else _without_unit(written(value, unit, signed))


def _without_unit(text: str) -> str:
    return text.replace("$", "").removesuffix("%").removesuffix(" points")


def _with_interval(estimate: Estimate, unit: Unit, signed: bool = True) -> str:
    ends = ", ".join(_bare(end, unit) for end in (estimate.low, estimate.high))
    return f"{_bare(estimate.value, unit, signed)} [{ends}]"


def _effect(run: RunReport, name: str) -> str:
    for finding in run.findings:
        if (result := finding.result) and result.mean and result.contrast.name == name:
            star = "*" * (finding.verdict == "effect found")
            return _with_interval(result.mean, result.contrast.unit) + star
    return _NOTHING


def _notes(run: RunReport) -> str:
    doubts = ("not valid", "wording not ruled out", "too small to test")
    verdicts = {each.verdict for each in run.findings}
    return "; ".join([*(each for each in doubts if each in verdicts), *run.warnings])


def _published(
    tables: Sequence[Published], columns: Sequence[Column]
) -> list[tuple[str, list[str]]]:
    """Tables that name one row are joined on it."""
    joined: dict[str, dict[str, float]] = {}
    for table in tables:
        for name, values in table.rows.items():
            joined.setdefault(name, {}).update(zip(table.columns, values, strict=True))

    def cells(figures: dict[str, float]) -> Iterator[str]:
        for column in columns:
            value = figures.get(column.published_as or column.figure)
            yield _NOTHING if value is None else _without_unit(as_given(value, column.unit))

    rows = ((name, list(cells(figures))) for name, figures in joined.items())
    return [(name, own) for name, own in rows if set(own) - {_NOTHING}]


def _without_empty_columns(grid: Grid) -> Grid:
    rows = [*grid.rows, *grid.published]
    kept = [n for n in range(len(grid.headings)) if any(row[n] for row in rows)]

    def of(row: Sequence[T]) -> list[T]:
        return [row[n] for n in kept] if row else []

    return Grid(
        *(grid.title, grid.caption, of(grid.headings), [*map(of, grid.rows)]),
        *(of(grid.numeric), of(grid.groups), [*map(of, grid.published)]),
    )
