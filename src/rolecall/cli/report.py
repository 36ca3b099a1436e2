"""`rolecall report`."""

from pathlib import Path

import click

from rolecall.report import build_report
from rolecall.report._gating import refuse_unknown_task
from rolecall.report._margins import Margin
from rolecall.report.gates import Gate
from rolecall.report.output import writer_for
from rolecall.report.terminal import print_findings


@click.command()
@click.argument("logs", nargs=-1, required=True)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    default="report.html",
    show_default=True,
    help="A file that ends in .html, .csv or .json.",
)
@click.option(
    "--require-within",
    multiple=True,
    metavar="TASK.METRIC=MARGIN",
    help="Exit with 1 unless, in every log, the whole interval lies within this of 0 and the run "
    "is valid. Repeat for more.",
)
@click.option(
    "--fail-if",
    multiple=True,
    metavar="TASK.METRIC>NUMBER",
    help="Exit with 1 if this holds for any log, or can't be checked. Repeat for more.",
)
def command(
    logs: tuple[str, ...],
    output: Path,
    fail_if: tuple[str, ...],
    require_within: tuple[str, ...] = (),
) -> None:
    """Make one report from Inspect logs, given as files, folders or URLs."""
    margins = [Margin.parse(text) for text in require_within]
    gates: list[Margin | Gate] = [*margins, *map(Gate.parse, fail_if)]
    write = writer_for(output)
    report = build_report(logs)
    for gate in gates:
        refuse_unknown_task(str(gate).partition(" ")[0], gate.task, report)
    for margin in margins:
        margin.mark(report)
    write(report)
    print_findings(report)
    click.echo(f"Wrote {output}")
    if failures := [failure for gate in gates for failure in gate.failures(report)]:
        raise click.ClickException("\n".join(failures))
    for gate in gates:
        click.echo(f"Passed: {gate}")
