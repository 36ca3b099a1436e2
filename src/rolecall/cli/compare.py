"""`rolecall compare`."""

from pathlib import Path

import click

from rolecall.cli.shared.options import examples
from rolecall.core.errors import InputError
from rolecall.report import any_task
from rolecall.report.any_logs import read_any_logs
from rolecall.report.any_task import differences
from rolecall.report.formats import markdown, tex
from rolecall.report.formats.output import checked_suffix, csv_text, json_text, write_output
from rolecall.report.formats.terminal import print_grid
from rolecall.report.tidy import TABLES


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
    help="The lowest and highest score possible, if those are not 0 and 1.",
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
    suffix = checked_suffix(output, (".csv", ".json", ".md", ".tex")) if output else ""
    if bounds and not 0 < bounds[1] - bounds[0] < float("inf"):
        raise InputError("--range takes two numbers, the lower first.")
    read = read_any_logs(logs, cluster)
    found = differences(read, scorer, bounds)
    grid, methods = any_task.grid(found), any_task.methods(found, cluster)
    print_grid(grid)
    click.echo(methods)
    if not scorer:
        every = dict.fromkeys(name for log in read for name in (*log.scores, *log.faults))
        faults = {name: why for log in read for name, why in log.faults.items()}
        for name in [name for name in every if all(each.metric != name for each in found)]:
            click.echo(
                f"Not compared: {faults.get(name, f'{name} is not in every log.')}", err=True
            )
    if output:
        rows = any_task.rows(found)
        texts = {
            ".csv": lambda: csv_text(rows, ["table", *TABLES["comparisons"]]),
            ".json": lambda: json_text(rows),
            ".md": lambda: markdown.document([grid], methods),
            ".tex": lambda: tex.document([grid], methods),
        }
        write_output(output, texts[suffix]())
        click.echo(f"Wrote {output}")
