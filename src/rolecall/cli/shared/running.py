"""How a command that pays for calls starts and ends."""

import math
import os
import shlex
import sys
from collections.abc import Sequence
from typing import Any

import click
from inspect_ai import Task
from inspect_ai import eval as inspect_eval
from inspect_ai.log import EvalLog

from rolecall.core.errors import InputError, in_its_words
from rolecall.suite.plan import Job, RunOptions
from rolecall.suite.runner import RunSummary, run_jobs

_MAX_RETRIES = 5
_INTERRUPTED = 130


def run_or_say_how_to_resume(jobs: Sequence[Job], options: RunOptions) -> RunSummary:
    os.environ["INSPECT_ASYNC_BACKEND"] = "asyncio"  # A cap cancels the run's asyncio task.
    try:
        return run_jobs(jobs, options)
    except KeyboardInterrupt:
        again = shlex.join(["rolecall", *sys.argv[1:]])
        click.echo(f"\nInterrupted. Every answer so far is kept. To resume:\n  {again}", err=True)
        raise click.exceptions.Exit(_INTERRUPTED) from None


def say_how_it_ended(summary: RunSummary, options: RunOptions) -> None:
    if spent := summary.capped:
        cap = "--max-calls" if spent.calls >= options.caps.calls else "--budget"
        cost = f" and ${spent.dollars:,.2f}" if options.caps.dollars < math.inf else ""
        click.echo(
            f"Stopped by {cap}, after {spent.calls:,} calls{cost} in this folder. The run is not "
            f"finished. To go on, repeat the command with a higher {cap}: nothing is paid twice."
        )
    if summary.failures:
        lines = (f"{task} failed: {why}" for task, why in summary.failures.items())
        raise click.ClickException("\n".join(lines))


def run_once(task: Task, **options: Any) -> EvalLog:
    """Run a task quietly, with no ledger or resuming."""
    try:
        logs = inspect_eval(task, display="none", max_retries=_MAX_RETRIES, **options)
    except Exception as error:  # A missing key or an unknown provider: Inspect's types are private.
        raise InputError(f"The model can't be used: {in_its_words(error)}") from None
    if not logs:
        raise click.Abort
    if logs[0].status == "error" and logs[0].error:
        failure = in_its_words(logs[0].error.message)
        click.echo(f"A call failed: {failure}\nSee {logs[0].location}", err=True)
    return logs[0]
