"""Each study's main table, and that of its comparisons, as text."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from rolecall.core.stats import Estimate, Unit
from rolecall.report.build import Report, RunReport, StudyReport
from rolecall.report.comparisons import Comparison
from rolecall.report.findings import MANY_MISSING, Finding
from rolecall.report.grid import Grid, applicable, as_given, tally, written, written_p
from rolecall.report.methods import methods
from rolecall.report.runs import TaskLog
from rolecall.studies.display import Column, Figures, Published, Table
from rolecall.studies.section import MainTable

AS_REPORTED = "as reported"
_NOTHING = "–"
_INTERVALS = "Brackets give 95% confidence intervals."
_SIMULATED = "Simulated runs say nothing about any real model."
_UNITS = {"share": " (%)", "points": " (points)", "dollars": " ($)"}


def main_table(report: StudyReport) -> Grid:
    section = report.study.section
    table, runs, published = section.table, report.runs, section.published
    by_run = [(run, _rows_of(run, table)) for run in runs]
    columns = [
        column
        for column in table.columns
        if any(column.figure in figures for _, rows in by_run for figures in rows.values())
    ]
    shown = [(run, finding) for run in runs for finding in _in_columns(run, table.findings)]
    effects = {run.log.variant_and_name(f.contrast.name)[1]: f.contrast.unit for run, f in shown}
    rows = [
        [
            run.log.model_name,
            ", ".join(filter(None, (row_name, run.log.detail))),
            *(_cell(figures, column) for column in columns),
            *(_effect(_findings_in(run, row_name).get(name), not columns) for name in effects),
            _notes(run, _findings_in(run, row_name), effects),
        ]
        for run, by_name in by_run
        for row_name, figures in by_name.items()
    ]
    published_rows = [
        [*_labels(name, 2), *cells, *[_NOTHING] * len(effects), AS_REPORTED]
        for name, cells in _published(published, columns).items()
    ]
    caption = {
        _INTERVALS: effects or any(column.interval for column in columns),
        "Parentheses give the means of the two conditions.": effects and not columns,
        "A * marks an effect that was found.": effects,
        "A count of pairs shows an effect's direction, but leaves its size uncertain.": any(
            finding.found and finding.by_wins for _, finding in shown
        ),
        _SIMULATED: report.simulated,
        _sources(published, columns): published_rows,
    }
    headings = [_heading(column.heading, column.unit, column.figure) for column in columns]
    headings += [_heading(name, unit) for name, unit in effects.items()]
    row_heading = table.row_heading if any(any(rows) for _, rows in by_run) else "Settings"
    if any(run.log.variants for run in runs):
        row_heading = "Variant"
    return Grid(
        title=section.title,
        caption=" ".join(applicable(caption)),
        headings=["Model", row_heading, *headings, "Note"],
        rows=rows,
        numeric=[False, False, *[True] * len(headings), False],
        groups=["", "", *(column.group for column in columns), *[""] * len(effects), ""],
        published=published_rows,
    ).without_empty_columns()


def further_tables(report: StudyReport) -> list[Grid]:
    return [_across_runs(table, report) for table in report.tables]


def _across_runs(table: Table, report: StudyReport) -> Grid:
    columns = [c for c in table.columns if any(c.figure in row for row in table.rows.values())]
    rows = [
        [*labels, *(_cell(figures, column) for column in columns), ""]
        for labels, figures in table.rows.items()
    ]
    published = [
        [*_labels(name, len(table.labels)), *cells, AS_REPORTED]
        for name, cells in _published(table.published, columns).items()
    ]
    texts = {name for row in table.rows.values() for name in row if isinstance(row[name], str)}
    doubtful = any(
        not run.log.whole
        or MANY_MISSING in run.warnings
        or any(finding.verdict == "not valid" for finding in run.findings)
        for run in report.runs
    )
    caption = {
        table.caption: table.caption,
        _INTERVALS: any(column.interval for column in columns),
        "Some runs lack answers or are not valid: see the notes in the main table.": doubtful,
        _SIMULATED: report.simulated,
        _sources(table.published, columns): published,
    }
    return Grid(
        title=table.title,
        caption=" ".join(applicable(caption)),
        headings=[*table.labels, *(_heading(c.heading, c.unit, c.figure) for c in columns), "Note"],
        rows=rows,
        numeric=[*[False] * len(table.labels), *(c.figure not in texts for c in columns), False],
        groups=[*[""] * len(table.labels), *(column.group for column in columns), ""],
        published=published,
    ).without_empty_columns()


def comparison_table(part: StudyReport, report: Report) -> Grid | None:
    """The table of a study's comparisons, if it has any."""
    several = len(part.runs) > 1
    rows = [
        [
            _side(comparison.other, comparison.variant, several),
            _side(comparison.baseline, comparison.baseline_variant, several),
            _heading(comparison.metric, comparison.unit),
            *_compared(comparison),
            comparison.conclusion,
        ]
        for comparison in part.comparisons
    ]
    for log, why in part.unpaired:
        rows.append([log.title, *[_NOTHING] * 5, "", "", f"Not compared: {why}."])
    what = "variant" if part.comparisons and all(c.variant for c in part.comparisons) else "run"
    caption = f"Each {what} minus its baseline, paired on the items that both answered. "
    caption += methods(report, "comparisons")
    if any(comparison.size for comparison in part.comparisons):
        caption += " Size is the change in the effect's absolute value."
    if any(comparison.simulated for comparison in part.comparisons):
        caption += f" {_SIMULATED}"
    title = f"{part.study.section.title}: {what}s compared"
    headings = [
        what.title(),
        "Baseline",
        "Metric",
        "Difference",
        "Test",
        "Pairs",
        "Size",
        "Test",
        "Note",
    ]
    numeric = [False] * 3 + [True] * 5 + [False]
    return Grid(title, caption, headings, rows, numeric).without_empty_columns() if rows else None


def _side(log: TaskLog, variant: str, among_several: bool) -> str:
    return ": ".join(filter(None, (log.title if among_several or not variant else "", variant)))


def difference_cells(estimate: Estimate | None, unit: Unit, pairs: str = "") -> tuple[str, str]:
    """The cells of a difference and of its test."""
    if estimate is None or estimate.p is None:
        return _NOTHING, _NOTHING
    return _difference(estimate, unit, pairs), written_p(estimate.p)


def _compared(comparison: Comparison) -> list[str]:
    """A comparison that is not valid shows its difference, and no test."""
    difference, test = difference_cells(comparison.estimate, comparison.unit, comparison.pairs)
    size, size_test = (
        difference_cells(comparison.size, comparison.unit) if comparison.size else ("", "")
    )
    if comparison.pairs or (comparison.total_result and comparison.total_result.by_wins):
        size = size.partition(" [")[0]  # The interval is not what its test is about.
    if comparison.verdict == "not valid":
        test, size, size_test = _NOTHING, "", ""
    return [difference, test, str(comparison.units or _NOTHING), size, size_test]


def _difference(estimate: Estimate, unit: Unit, pairs: str) -> str:
    """With what its test rests on: the count of `pairs` if there is one, or else its interval."""
    if pairs:
        return f"{_without_unit(written(estimate.value, unit, signed=True))}, {pairs}"
    return _with_interval(estimate, unit)


def _heading(name: str, unit: Unit, figure: str = "") -> str:
    return name if figure.endswith("_p") else name + _UNITS.get(unit, "")


def _cell(figures: Mapping[str, Any], column: Column) -> str:
    value, low, high = (figures.get(column.figure + end) for end in ("", "_low", "_high"))
    if value is None or isinstance(value, str):
        return _NOTHING if value is None else value
    if column.figure.endswith("_p"):
        return written_p(value).removeprefix("p ").removeprefix("= ")
    if column.unit == "number":
        value_text, *ends = (
            as_given(round(number, column.decimals), "number")
            for number in (value, low, high)
            if number is not None
        )
        return f"{value_text} [{', '.join(ends)}]" if ends and column.interval else value_text
    if low is None or high is None or not column.interval:
        return _without_unit(written(value, column.unit))
    return _with_interval(Estimate(value, low, high), column.unit, signed=column.unit != "share")


def _without_unit(text: str) -> str:
    """The heading has the unit."""
    return text.replace("$", "").removesuffix("%").removesuffix(" points")


def _with_interval(estimate: Estimate, unit: Unit, signed: bool = True) -> str:
    ends = ", ".join(_without_unit(written(end, unit)) for end in (estimate.low, estimate.high))
    return f"{_without_unit(written(estimate.value, unit, signed))} [{ends}]"


def _in_columns(run: RunReport, count: int | None) -> list[Finding]:
    primary = [f for f in run.findings if f.mean and f.contrast.kind == "primary"]
    further = [f for f in run.findings if f.prominent and f.contrast.kind in ("choice", "refusal")]
    return primary[:count] + further


def _rows_of(run: RunReport, table: MainTable) -> Mapping[str, Figures]:
    variants: dict[str, Figures] = {variant: {} for variant in run.log.variants}
    return variants or table.rows(run.log.run, run.metrics) or {"": {}}


def _findings_in(run: RunReport, row: str) -> dict[str, Finding]:
    """By the name of their column. Where a run has variants, each row has just those of one."""
    named = ((*run.log.variant_and_name(f.contrast.name), f) for f in run.findings)
    return {name: finding for variant, name, finding in named if variant in ("", row)}


def _effect(finding: Finding | None, with_means: bool) -> str:
    if not (finding and finding.mean):
        return _NOTHING
    pairs = tally(finding) if finding.by_wins else ""
    cell = _difference(finding.mean, finding.contrast.unit, pairs)
    cell += "*" if finding.verdict == "effect found" else ""
    return f"{cell} ({finding.conditions})" if with_means else cell


def _notes(run: RunReport, findings: Mapping[str, Finding], in_columns: Collection[str]) -> str:
    doubts = ("not valid", "wording not ruled out", "too small to test")
    verdicts = {finding.verdict for finding in findings.values() if finding.prominent}
    others = [n for n, f in findings.items() if f.found and f.prominent and n not in in_columns]
    also = [f"also found: {', '.join(others)}"] if others else []
    return "; ".join([*(doubt for doubt in doubts if doubt in verdicts), *also, *run.warnings])


def _labels(name: str, count: int) -> list[str]:
    """A published row's name, spread over a table's text columns."""
    labels = name.split(" | ", count - 1)
    return labels + [""] * (count - len(labels))


def _sources(tables: Sequence[Published], columns: Sequence[Column]) -> str:
    sources = dict.fromkeys(table.source for table in tables if _published([table], columns))
    return (
        f"Rows marked {AS_REPORTED} come from other prompts and cases, so expect similar patterns "
        f"and not the same numbers. {' '.join(sources)}"
    )


def _published(tables: Sequence[Published], columns: Sequence[Column]) -> dict[str, list[str]]:
    """The cells of each published row that has any. Tables that name one row are joined on it."""
    joined: dict[str, dict[str, float]] = {}
    for table in tables:
        for name, figures in table.figures.items():
            joined.setdefault(name, {}).update(figures)

    def cell(figures: Figures, column: Column) -> str:
        value = figures.get(column.published_as or column.figure)
        return _NOTHING if value is None else _without_unit(as_given(value, column.unit))

    rows = {name: [cell(figures, column) for column in columns] for name, figures in joined.items()}
    return {name: cells for name, cells in rows.items() if set(cells) - {_NOTHING}}
