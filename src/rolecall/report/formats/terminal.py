"""The short table of findings, and any other table, in the terminal."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from rolecall.report.build import Report
from rolecall.report.grid import Grid, counted, redacted, written
from rolecall.report.logs import Skipped

_WIDTH_IN_A_PIPE = 160


def print_findings(report: Report) -> None:
    rows = []
    for run in report.runs:
        for finding in filter(lambda finding: finding.prominent, run.findings):
            unread = "" if (share := run.unread(finding)) is None else written(share, "share")
            headline = " ".join([finding.contrast.name, finding.difference])
            figure = f"{headline} ({finding.conditions}), {finding.evidence}"
            checks = f" (failed: {', '.join(finding.checks)})" if finding.checks else ""
            verdict = "; ".join([finding.verdict + checks, *run.warnings])
            shown = figure if finding.mean else finding.contrast.name
            rows.append((run.log.task, run.log.label, verdict, shown, unread))
    headings = ("Task", "Model", "Finding", "Difference", "Unread")
    print_grid(Grid("", "", headings, rows, numeric=[False] * len(headings)))
    if further := sum(not finding.prominent for run in report.runs for finding in run.findings):
        tests = counted(further, "further test")
        print(f"{tests} (of refusals, choices, interactions or subgroups) add no finding.")
    print_skipped(report.skipped)


def print_skipped(files: Iterable[Skipped]) -> None:
    for file in files:
        Console(stderr=True).print(_text(f"Skipped {file.location}: {file.why}."), soft_wrap=True)


def print_grid(grid: Grid) -> None:
    table = Table(box=box.SIMPLE)
    for heading, numeric in zip(grid.headings, grid.numeric, strict=True):
        table.add_column(Text(heading), overflow="fold", justify="right" if numeric else "left")
    for row in grid.rows:
        table.add_row(*map(_text, row))
    console = Console()
    if not console.is_terminal:
        console.width = _WIDTH_IN_A_PIPE
    if grid.title:
        console.print(_text(f"{grid.title}. {grid.caption}"))
    console.print(table)


def _text(text: str) -> Text:
    """As Text, brackets in a name are not markup."""
    return Text(redacted(text))
