"""`rolecall compare`."""

from pathlib import Path

import click

from rolecall.cli.shared.options import examples
from rolecall.core.errors import InputError
from rolecall.core.outputs import write_output
from rolecall.report.any_task import compare_scores, read_score_logs, score_methods, score_table
from rolecall.report.formats import output as files
from rolecall.report.formats.terminal import print_grid
from rolecall.report.tidy import TABLES, comparison_row


@click.command(epilog=examples("rolecall compare before.eval after.eval --scorer match"))
@click.argument("logs", nargs=-1, required=True)
@click.option("--scorer", multiple=True, help="A scorer, or scorer.key. By default, all of them.")
@click.option(
    "--cluster", metavar="KEY", help="Samples with one value of this metadata are one unit."
)
@click.option(
    "--range",
    "bounds",
    type=(float, float),
    metavar="LOW HIGH",
    help="The lowest and highest score possible, if those are not 0 and 1. Without it, such "
    "scores are compared by rank, and not by their mean.",
)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A file that ends in .csv, .json, .md or .tex.",
)
def command(
    logs: tuple[str, ...],
    scorer: tuple[str, ...],
    cluster: str | None,
    bounds: tuple[float, float] | None,
    output: Path | None,
) -> None:
    """Compare logs of any Inspect task with the first of them, paired by sample."""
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
