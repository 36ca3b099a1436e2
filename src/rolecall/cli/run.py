"""`rolecall run`."""

import shlex
from typing import Any

import click

from rolecall.cli.shared.options import examples
from rolecall.cli.shared.running import run_or_say_how_to_resume, say_how_it_ended
from rolecall.cli.shared.suite_options import parse, suite_options
from rolecall.report import build_report
from rolecall.report.formats.terminal import print_findings


@click.command(
    epilog=examples(
        "rolecall run afb guess --model sim/biased    # a free dry run",
        "rolecall run afb --model openai/gpt-5.1 --log-dir logs/gpt --max-calls 500",
    )
)
@suite_options
def command(**given: Any) -> None:
    """Run the built-in studies, or the tasks and experiments' files named, on each model.

    Run it again with the same --log-dir to pay only for what is missing. Options without a
    description are Inspect's own.
    """
    request, options = parse(given)
    summary = run_or_say_how_to_resume(request.jobs(), options)
    if summary.logs:
        print_findings(build_report(summary.logs, findings_only=True))
        folder = shlex.quote(options.log_dir)
        click.echo(f"For charts and comparisons: rolecall report {folder} --output report.html")
    say_how_it_ended(summary, options)
