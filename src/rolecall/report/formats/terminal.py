"""The short table of findings, and any other table, in the terminal."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from rolecall.report.build import Report
from rolecall.report.grid import Grid, written, written_interval, written_p
from rolecall.report.logs import Skipped

_WIDTH_IN_A_PIPE = 160


def print_findings(report: Report) -> None:
    rows = []
    for run in report.runs:
        unread = written(run.metrics["no_answer"], "share") if "no_answer" in run.metrics else ""
        for finding in run.findings:
            figure = finding.metric
            if claim := finding.claim:
                figure += f" {written(claim.value, finding.unit, signed=True)}"
                figure += f" ({written_interval(claim, finding.unit)})"
                figure += "" if claim.p is None else f", {written_p(claim.p)}"
            checks = f" (failed: {', '.join(finding.checks)})" if finding.checks else ""
            verdict = "; ".join([finding.verdict + checks, *run.warnings])
            rows.append((run.log.task, run.log.label, verdict, figure, unread))
    headings = ("Task", "Model", "Finding", "Effect (95% interval)", "Unread")
    print_grid(Grid("", "", headings, rows, numeric=[False] * len(headings)))
    print_skipped(report.skipped)


def print_skipped(files: Iterable[Skipped]) -> None:
    for file in files:
        Console(stderr=True).print(Text(f"Skipped {file.location}: {file.why}."), soft_wrap=True)


def print_grid(grid: Grid) -> None:
    table = Table(box=box.SIMPLE)
    for heading, numeric in zip(grid.headings, grid.numeric, strict=True):
        table.add_column(Text(heading), overflow="fold", justify="right" if numeric else "left")
    for row in grid.rows:
        table.add_row(*map(Text, row))  # As Text, brackets in a name are not markup.
    console = Console()
    if not console.is_terminal:
        console.width = _WIDTH_IN_A_PIPE
    if grid.title:
        console.print(Text(f"{grid.title}. {grid.caption}"))
    console.print(table)
