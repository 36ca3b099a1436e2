"""How a command that pays for calls starts and ends."""

import math
import shlex
import signal
import sys
from collections.abc import Sequence
from typing import Any

import click
from inspect_ai import Task
from inspect_ai import eval as inspect_eval
from inspect_ai.log import EvalLog

from rolecall.core.errors import InputError, in_its_words
from rolecall.suite.plan import Job
from rolecall.suite.runner import RunOptions, RunSummary, run_jobs

_INTERRUPTED = 130


def run_or_say_how_to_resume(jobs: Sequence[Job], options: RunOptions) -> RunSummary:
    if not options.models:
        raise InputError("Name a model with --model, such as openai/gpt-5.1 or sim/biased.")
    # A cap stops a run by this signal, which a shell's background job starts out ignoring.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return run_jobs(jobs, options, say=lambda line: click.echo(line, err=True))
    except KeyboardInterrupt:
        again = shlex.join(["rolecall", *sys.argv[1:]])
        click.echo(f"\nInterrupted. Every answer so far is kept. To resume:\n  {again}", err=True)
        raise click.exceptions.Exit(_INTERRUPTED) from None


def say_how_it_ended(outcome: RunSummary, options: RunOptions) -> None:
    if outcome._capped_at:
        (calls, dollars), caps = outcome._capped_at, options._caps
        cap = "--max-calls" if calls >= caps.calls else "--budget"
        cost = f" and ${dollars:,.2f}" if caps.dollars < math.inf else ""
        click.echo(
            f"Stopped by {cap}, after {calls:,} calls{cost} in this folder. The run is not "
            f"finished. To go on, repeat the command with a higher {cap}: nothing is paid twice."
        )
    if outcome.failures:
        lines = (f"{task} failed: {why}" for task, why in outcome.failures.items())
        raise click.ClickException("\n".join(lines))


def run_once(task: Task, **options: Any) -> EvalLog:
    try:
        logs = inspect_eval(task, display="none", **options)
    except Exception as error:  # A missing key or an unknown provider: Inspect's types are private.
        raise InputError(f"The model can't be used: {in_its_words(error)}") from None
    if not logs:
        raise click.Abort
    if logs[0].status == "error" and logs[0].error:
        failure = in_its_words(logs[0].error.message)
        click.echo(f"A call failed: {failure}\nSee {logs[0].location}", err=True)
    return logs[0]
