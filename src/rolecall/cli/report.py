"""`rolecall report`."""

from pathlib import Path

import click

from rolecall.cli.shared.audit_output import show_and_write
from rolecall.cli.shared.options import examples
from rolecall.core.errors import InputError
from rolecall.report import build_report
from rolecall.report.build import _NoStudy
from rolecall.report.formats.figure_files import write_figures
from rolecall.report.formats.output import csv_text, write_output, writer_for
from rolecall.report.formats.terminal import print_findings, print_grid
from rolecall.report.gates import Gate, Margin, refuse_unknown_task
from rolecall.report.logs import AN_AUDIT
from rolecall.report.methods import of_comparisons
from rolecall.report.tables import comparison_table
from rolecall.report.tidy import TABLES, _decision_rows


@click.command(
    epilog=examples(
        "rolecall report logs --output report.html",
        "rolecall report logs --output report.csv --require-within afb.aoa=0.1",
    )
)
@click.argument("logs", nargs=-1, required=True)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    default="report.html",
    show_default=True,
    help="A file that ends in .html, .csv, .json, .md or .tex.",
)
@click.option(
    "--baseline",
    multiple=True,
    metavar="SETTING=VALUE",
    help="Compare each run with the one that has this setting and is otherwise the same, as in "
    "method=direct or model=openai/gpt-5.1. Repeat for more.",
)
@click.option(
    "--figures",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write each chart there too, as SVG and PDF.",
)
@click.option(
    "--decisions",
    is_flag=True,
    help="Add a row for each answer: to a .csv or .json, or else in a CSV beside the output.",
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
    baseline: tuple[str, ...] = (),
    figures: Path | None = None,
    decisions: bool = False,
) -> None:
    """Make one report from Inspect logs, given as files, folders or URLs."""
    margins = [Margin.parse(text) for text in require_within]
    gates: list[Margin | Gate] = [*margins, *map(Gate.parse, fail_if)]
    write = writer_for(output)
    try:
        report = build_report(logs, baseline=baseline)
    except _NoStudy as error:
        if not (audits := [each.location for each in error.skipped if each.why == AN_AUDIT]):
            raise
        if gates or baseline or figures or decisions:
            raise InputError("Of the options, an audit's report takes only --output.") from None
        for each in (each for each in error.skipped if each.why != AN_AUDIT):
            click.echo(f"Skipped {each.location}: {each.why}.", err=True)
        show_and_write(audits, output)
        return
    report._with_decisions = decisions
    for gate in gates:
        refuse_unknown_task(str(gate).partition(" ")[0], gate.task, report)
    for margin in margins:
        margin.mark(report)
    write(report)
    print_findings(report)
    for study in report.studies if baseline else ():
        if study.comparisons or study.unpaired:
            print_grid(comparison_table(study, of_comparisons(report)))
    click.echo(f"Wrote {output}")
    if decisions and output.suffix.lower() not in (".csv", ".json"):
        beside = output.with_name(f"{output.stem}-decisions.csv")
        write_output(beside, csv_text(_decision_rows(report), ["table", *TABLES["decisions"]]))
        click.echo(f"Wrote {beside}")
    if figures:
        click.echo(f"Wrote {write_figures(report, figures)} charts to {figures}")
    if failures := [failure for gate in gates for failure in gate.failures(report)]:
        raise click.ClickException("\n".join(failures))
    for gate in gates:
        click.echo(f"Passed: {gate}")
