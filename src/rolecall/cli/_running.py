"""How a command that pays for calls starts and ends."""

import math
import shlex
import signal
import sys
from collections.abc import Sequence

import click

from rolecall.core.errors import InputError
from rolecall.suite.plan import Job
from rolecall.suite.runner import Options, Outcome, run_jobs

_INTERRUPTED = 130


def run_or_say_how_to_resume(jobs: Sequence[Job], options: Options) -> Outcome:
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


def say_how_it_ended(outcome: Outcome, options: Options) -> None:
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
