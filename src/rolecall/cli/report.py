"""`rolecall report`."""

from pathlib import Path

import click

from rolecall.cli.shared.options import examples
from rolecall.core.errors import InputError
from rolecall.core.outputs import check_writable
from rolecall.report.audit import show_and_write
from rolecall.report.baselines import Baseline
from rolecall.report.build import report_on
from rolecall.report.formats import output as files
from rolecall.report.formats.figures import write_figures
from rolecall.report.formats.terminal import print_ending, print_grid, print_skipped, print_verdicts
from rolecall.report.gates import Equivalence, Threshold
from rolecall.report.logs import AN_AUDIT, read_logs
from rolecall.report.names import parse_names
from rolecall.report.tables import comparison_table
from rolecall.report.tidy import TABLES, decision_rows


@click.command(
    epilog=examples(
        "rolecall report logs --output report.html",
        "rolecall report logs --output report.csv --require-within afb.aoa=10%",
    )
)
@click.argument("logs", nargs=-1, required=True)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    default="report.html",
    show_default=True,
    help="The file to write. Its ending sets the format: .html, .csv, .json, .md or .tex.",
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
    help="Also write each chart there, as SVG and PDF. A .tex or .md output includes them.",
)
@click.option(
    "--name",
    "names",
    multiple=True,
    metavar="MODEL=NAME",
    help="Call a model by this name in tables, charts and sentences. Repeat for more.",
)
@click.option(
    "--decisions",
    is_flag=True,
    help="Add one row for each answer. With an output other than .csv or .json, these rows go in "
    "a CSV file beside it.",
)
@click.option(
    "--require-within",
    multiple=True,
    metavar="TASK.METRIC=MARGIN",
    help="A gate on a bias. Exit with 1 unless every real run is valid and the gap's 90% "
    "confidence interval lies within the margin: 5% or 0.05 for a share, or a number in the "
    "answer's unit. The factor's refusal rates, other choices, interactions and subgroups are "
    "checked too. TASK.VARIANT.METRIC names one variant. Repeat for more.",
)
@click.option(
    "--fail-if",
    multiple=True,
    metavar="TASK.METRIC>NUMBER",
    help="Exit with 1 if this is true of any real run, or can't be checked. For an effect, the "
    "confidence interval has to rule it out. Repeat for more.",
)
def command(
    logs: tuple[str, ...],
    output: Path,
    fail_if: tuple[str, ...],
    require_within: tuple[str, ...],
    baseline: tuple[str, ...],
    figures: Path | None,
    names: tuple[str, ...],
    decisions: bool,
) -> None:
    """Make one report from Inspect logs, given as files, folders or URLs."""
    margins = list(map(Equivalence.parse, require_within))
    gates = [*margins, *map(Threshold.parse, fail_if)]
    suffix = files.checked_suffix(output, files.REPORT_FORMATS)
    beside = output.with_name(f"{output.stem}-decisions.csv")
    if decisions_beside := decisions and suffix not in files.ROW_FORMATS:
        check_writable(beside)
    baselines = list(map(Baseline.parse, baseline))
    studied, skipped = read_logs(logs, parse_names(names))
    if not studied and (audits := [file.location for file in skipped if file.why == AN_AUDIT]):
        if gates or baseline or figures or names or decisions:
            raise InputError("These logs are audits, whose report takes no option but --output.")
        print_skipped(file for file in skipped if file.why != AN_AUDIT)
        show_and_write(audits, output)
        return
    report = report_on(studied, skipped, baselines)
    for gate in gates:
        gate.refuse_unknown_task(report)
    for margin in margins:
        margin.mark(report)
    drawn = []
    if figures:
        drawn = write_figures(report, figures)
    files.write_report(output, report, decisions, drawn)
    print_verdicts(report)
    for part in report.studies:
        if part.planned_comparisons and (compared := comparison_table(part, report)):
            print_grid(compared)
    click.echo(f"\nWrote {output}")
    if decisions_beside:
        files.write_rows(beside, list(decision_rows(report)), ["table", *TABLES["decisions"]])
        click.echo(f"Wrote {beside}")
    if figures:
        click.echo(f"Wrote {len(drawn)} charts to {figures}")
    by_gate = [(gate, gate.failures(report)) for gate in gates]
    passes = [gate.passed(report) for gate, failures in by_gate if not failures]
    failures = [failure for _, failures in by_gate for failure in failures]
    last_step = f"Open {output} for each finding's example prompts and replies."
    if suffix != ".html":
        last_step = "To read example prompts and replies, make the page: --output report.html"
    print_ending(report, last_step, passes, failures)
    if failures:
        raise click.exceptions.Exit(1)
