"""`rolecall compare`."""

from pathlib import Path

import click

from rolecall.cli.shared.options import examples
from rolecall.core.errors import InputError
from rolecall.core.outputs import write_output
from rolecall.report.formats import output as files
from rolecall.report.formats.terminal import print_grid
from rolecall.report.score_comparisons import compare_scores
from rolecall.report.score_logs import read_score_logs
from rolecall.report.score_tables import score_methods, score_table
from rolecall.report.tidy import TABLES, comparison_row


@click.command(epilog=examples("rolecall compare before.eval after.eval --scorer match"))
@click.argument("logs", nargs=-1, required=True)
@click.option("--scorer", multiple=True, help="The scorer to compare, or SCORER.KEY. Default: all.")
@click.option(
    "--cluster",
    metavar="KEY",
    help="Count samples that share this metadata value as one observation.",
)
@click.option(
    "--range",
    "bounds",
    type=(float, float),
    metavar="LOW HIGH",
    help="The lowest and highest possible score, if not 0 and 1. Without this option, such "
    "scores are compared by rank, and not by their mean.",
)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the table to this file: .csv, .json, .md or .tex.",
)
def command(
    logs: tuple[str, ...],
    scorer: tuple[str, ...],
    cluster: str | None,
    bounds: tuple[float, float] | None,
    output: Path | None,
) -> None:
    """Compare the scores in logs of any Inspect task with those in the first, paired by sample."""
    formats = (*files.ROW_FORMATS, *files.DOCUMENT_FORMATS)
    suffix = files.checked_suffix(output, formats) if output else ""
    if bounds and not 0 < bounds[1] - bounds[0] < float("inf"):
        raise InputError("--range takes two numbers, the lower first.")
    runs = read_score_logs(logs, cluster)
    comparisons = compare_scores(runs, scorer, bounds)
    grid, methods = score_table(comparisons), score_methods(comparisons, cluster)
    print_grid(grid)
    click.echo(methods)
    reasons = {name: f"{name} is not in every log." for run in runs for name in run.scores}
    reasons |= {name: why for run in runs for name, why in run.faults.items()}
    for name, why in reasons.items():
        if not scorer and all(comparison.metric != name for comparison in comparisons):
            click.echo(f"Not compared: {why}", err=True)
    if output is None:
        return
    if suffix in files.ROW_FORMATS:
        rows = [
            comparison_row(c) | {"errored": c.errored, "unpaired": c.unpaired} for c in comparisons
        ]
        files.write_rows(output, rows, ["table", *TABLES["comparisons"]])
    else:
        write_output(output, files.DOCUMENT_FORMATS[suffix]([grid], methods))
    click.echo(f"Wrote {output}")
