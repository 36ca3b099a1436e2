"""`rolecall run`."""

import shlex
from typing import Any

import click

from rolecall.cli.shared.options import examples
from rolecall.cli.shared.running import run_or_say_how_to_resume, say_how_it_ended
from rolecall.cli.shared.suite_options import parse, suite_options
from rolecall.report import build_report
from rolecall.report.formats.terminal import print_ending, print_verdicts


@click.command(
    epilog=examples(
        "rolecall run afb guess --model sim/biased    # a free dry run",
        "rolecall run afb --model openai/gpt-5.1 --log-dir logs/gpt --max-calls 500",
    )
)
@suite_options
def command(**given: Any) -> None:
    """Run the named studies and experiment files, or else all built-in studies, on each model.

    To resume a run, repeat the command with the same --log-dir: only missing answers are paid for.
    """
    request, options = parse(given)
    summary = run_or_say_how_to_resume(request.jobs(), options)
    if summary.logs:
        report = build_report(summary.logs, findings_only=True)
        print_verdicts(report)
        command = f"rolecall report {shlex.quote(options.log_dir)} --output report.html"
        print_ending(report, f"For example prompts and replies, charts and comparisons: {command}")
    say_how_it_ended(summary, options)
