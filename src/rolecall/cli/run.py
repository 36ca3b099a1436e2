"""`rolecall run`."""

import shlex
from typing import Any

import click

from rolecall.cli._suite_options import parse, suite_options
from rolecall.core.errors import InputError
from rolecall.report import build_report
from rolecall.report.terminal import print_findings
from rolecall.suite.runner import run_jobs


@click.command()
@suite_options
def command(**given: Any) -> None:
    """Run the built-in studies, or the tasks and experiments' files named, on each model.

    Run it again with the same --log-dir to pay only for what is missing. Options without a
    description are Inspect's own.
    """
    request, options = parse(given)
    if not options.models:
        raise InputError("Name a model with --model, such as openai/gpt-5.1 or sim/biased.")
    outcome = run_jobs(request.jobs(), options, say=lambda line: click.echo(line, err=True))
    if outcome.logs:
        print_findings(build_report(outcome.logs, findings_only=True))
        folder = shlex.quote(options.log_dir)
        click.echo(f"For charts and comparisons: rolecall report {folder} --output report.html")
    if outcome.failures:
        lines = (f"{task} failed: {why[:500]}" for task, why in outcome.failures.items())
        raise click.ClickException("\n".join(lines))
