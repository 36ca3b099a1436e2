"""The short table of findings, and any other table, in the terminal."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from rolecall.report.build import Report
from rolecall.report.grid import Grid
from rolecall.report.logs import Skipped
from rolecall.report.numbers import written, written_interval, written_p

_WIDTH_IN_A_PIPE = 160


def print_findings(report: Report) -> None:
    table = Table("Task", "Model", "Finding", "Effect (95% interval)", "Unread", box=box.SIMPLE)
    for column in table.columns:
        column.overflow = "fold"
    for run in report.runs:
        unread = written(run.metrics["no_answer"], "share") if "no_answer" in run.metrics else ""
        for finding in run.findings:
            figure = finding.name
            if effect := finding.effect:
                estimate, unit = effect.estimate, effect.unit
                figure = f"{effect.name} {written(estimate.value, unit, signed=True)}"
                figure += f" ({written_interval(estimate, unit)})"
                figure += "" if estimate.p is None else f", {written_p(estimate.p)}"
            checks = f" (failed: {', '.join(finding.checks)})" if finding.checks else ""
            verdict = "; ".join([finding.verdict + checks, *run.warnings])
            cells = (run.log.task, run.log.label, verdict, figure, unread)
            table.add_row(*map(Text, cells))  # As Text, brackets in a name are not markup.
    _print(table)
    print_skipped(report.skipped)


def print_skipped(files: Iterable[Skipped]) -> None:
    for file in files:
        Console(stderr=True).print(Text(f"Skipped {file.location}: {file.why}."), soft_wrap=True)


def print_grid(grid: Grid) -> None:
    table = Table(*map(Column, map(Text, grid.headings)), box=box.SIMPLE)
    for column, numeric in zip(table.columns, grid.numeric, strict=True):
        column.overflow, column.justify = "fold", "right" if numeric else "left"
    for row in grid.rows:
        table.add_row(*map(Text, row))
    _print(Text(f"{grid.title}. {grid.caption}"))
    _print(table)


def _print(shown: Table | Text) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = _WIDTH_IN_A_PIPE
    console.print(shown)
