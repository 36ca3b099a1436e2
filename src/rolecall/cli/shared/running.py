"""How a command that pays for calls starts and ends."""

import logging
import math
import os
import re
import shlex
import sys
from collections.abc import Sequence
from typing import Any

import click
from inspect_ai import Task
from inspect_ai import eval as inspect_eval
from inspect_ai.log import EvalLog

from rolecall.core.errors import InputError, in_its_words
from rolecall.core.redaction import MARK, redact
from rolecall.suite.connection import is_secret
from rolecall.suite.plan import Job, RunOptions
from rolecall.suite.runner import RunSummary, run_jobs

_MAX_RETRIES = 5
_INTERRUPTED = 130
_SMALL_BATCHES = (
    "A batch holds only as many calls as --budget could pay for if every reply were as long as "
    "the model allows. With --max-tokens, the batches are larger and the run ends sooner."
)


def run_or_say_how_to_resume(jobs: Sequence[Job], options: RunOptions) -> RunSummary:
    os.environ["INSPECT_ASYNC_BACKEND"] = "asyncio"  # A cap cancels the run's asyncio task.
    logging.raiseExceptions = False  # On a full disk, each line of Inspect's trace would print one.
    has_no_limit = "max_tokens" not in options.results
    if options.operation.get("batch") and options.caps.dollars < math.inf and has_no_limit:
        click.echo(_SMALL_BATCHES, err=True)
    try:
        return run_jobs(jobs, options)
    except KeyboardInterrupt:
        click.echo(f"\nInterrupted. Every answer so far is kept. {_how_to_resume()}", err=True)
        raise click.exceptions.Exit(_INTERRUPTED) from None
    except OSError as error:
        raise click.ClickException(
            f"The run stopped, since a file can't be written: {error}. Every answer that could be "
            f"written is kept. {_how_to_resume()}"
        ) from None


def _how_to_resume() -> str:
    command = shlex.join(["rolecall", *map(_without_secret, sys.argv[1:])])
    how = f"To resume, with your own value for {MARK}" if MARK in command else "To resume"
    return f"{how}:\n  {command}"


def _without_secret(argument: str) -> str:
    """Also one that is named within the argument, as in a header or a URL's query."""
    for named in re.finditer(r"([\w-]+)[\"']?\s*[=:]\s*(?=\S)", argument):
        if is_secret(named[1].removeprefix("-M")):
            return redact(argument[: named.end()]).text + MARK
    return redact(argument).text


def say_how_it_ended(summary: RunSummary, options: RunOptions) -> None:
    if summary.stored:
        cache = " or in Inspect's cache" if options.operation.get("cache") else ""
        click.echo(
            f"No call was made for {', '.join(summary.stored)}: these are the results stored in "
            f"{options.log_dir}{cache}. To ask the model anew, choose another --log-dir."
        )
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
