"""How a command ends: each verdict, what was found, and what to do next. Also any other table."""

from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from rolecall.core.stats import Fault
from rolecall.report.build import Report, RunReport
from rolecall.report.findings import MANY_MISSING, Finding
from rolecall.report.grid import Grid, as_given, counted, redacted, written
from rolecall.report.logs import Skipped

_WIDTH_IN_A_PIPE = 160
_STYLES = {"effect found": "bold", "within margin": "green", "not valid": "yellow"}


def print_verdicts(report: Report) -> None:
    """A line for each main result, under the name of its run."""
    console = _console()
    for run in report.runs:
        missing = run.metrics.get("no_answer")
        marks = [mark for mark in run.warnings if mark != MANY_MISSING]
        marks += [f"{written(missing, 'share')} of answers missing"] if missing else []
        heading = f"{run.log.task} on {run.log.title}" + (f" [{'; '.join(marks)}]" if marks else "")
        console.print(_text(f"\n{heading}", "bold"), soft_wrap=True)
        table = Table.grid(Column(overflow="fold"), Column(no_wrap=True), padding=(0, 2))
        for f in run.main_findings:
            size = f"{f.difference} ({f.conditions}), {f.evidence}" if f.has_size else ""
            verdict = _text(f.verdict, _STYLES.get(f.verdict, ""))
            table.add_row(_text(f"  {f.contrast.name}"), verdict, _text(size))
        console.print(table)
    if further := sum(not finding.prominent for run in report.runs for finding in run.findings):
        tests = counted(further, "further test")
        print(f"\n{tests} (of refusals, choices, interactions or subgroups) found nothing more.")
    print_skipped(report.skipped)


def print_ending(
    report: Report, last_step: str, passes: Sequence[str] = (), failures: Sequence[Fault] = ()
) -> None:
    """With how any gates fared. If one failed, all this goes to stderr, as the command's error."""
    results = report.main_findings
    found = [f"{r.log.task}: {f.headline(r.name)} {f.details}".strip() for r, f in report.leading]
    if len(found) < len(results) and report.shows_no_effect:
        found.insert(
            0, "No valid run found an effect. Each interval says how large one could still be."
        )
    for part in report.studies:
        name = f"{part.study.name} (simulated)" if part.simulated else part.study.name
        found += (f"{name}: {each.title}. {each.text}" for each in part.main_comparisons)
    steps = [fault.advice for fault in failures] or list(_steps(results))
    console = _console(stderr=bool(failures))
    for heading, lines in (
        ("What was found", found),
        ("Gates", [*passes, *(fault.reason for fault in failures)]),
        ("What to do next", [*steps, last_step]),
    ):
        if lines:
            console.print(_text(f"\n{heading}", "bold"))
        for line in dict.fromkeys(filter(None, lines)):
            console.print(_text(f"- {line}"), soft_wrap=True)  # So that a command can be copied.


def _steps(results: Sequence[tuple[RunReport, Finding]]) -> Iterator[str]:
    real = [(run, finding) for run, finding in results if not run.log.simulated]
    if len(real) < len(results):
        yield "Simulated results say nothing about a real model. Name a real one with --model."
    yield from (f"{run.log.task}: {step}" for run, finding in results for step in finding.advice)
    for run, finding in real:
        contrast = finding.contrast
        barred = any(f.found and contrast.name in f.contrast.covered_by for f in run.findings)
        if finding.verdict == "no effect found" and not (contrast.lead or finding.gate or barred):
            margin = "10%" if contrast.unit == "points" else as_given(contrast.span / 10, "amount")
            gate = f"--require-within '{run.log.task}.{contrast.name}={margin}'"
            yield (
                "To show that a gap is small, give rolecall report the largest gap that you would "
                f"accept, as in {gate}."
            )
            break


def print_skipped(files: Iterable[Skipped]) -> None:
    for file in files:
        Console(stderr=True).print(_text(f"Skipped {file.location}: {file.why}."), soft_wrap=True)


def print_grid(grid: Grid) -> None:
    table = Table(box=box.SIMPLE)
    for heading, numeric in zip(grid.headings, grid.numeric, strict=True):
        table.add_column(Text(heading), overflow="fold", justify="right" if numeric else "left")
    for row in grid.rows:
        table.add_row(*map(_text, row))
    console = _console()
    if grid.title:
        console.print(_text(f"\n{grid.title}. {grid.caption}"))
    console.print(table)


def _console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr)
    if not console.is_terminal:
        console.width = _WIDTH_IN_A_PIPE
    return console


def _text(text: str, style: str = "") -> Text:
    """As Text, brackets in a name are not markup."""
    return Text(redacted(text), style)
