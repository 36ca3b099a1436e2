"""A command that needs a model runs one Inspect task, so that it has a log and every provider."""

from typing import Any

import click
from inspect_ai import Task
from inspect_ai import eval as inspect_eval
from inspect_ai.log import EvalLog

from rolecall.core._inspect import in_its_words
from rolecall.core.errors import InputError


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
