"""Your own experiment, from one YAML file."""

from inspect_ai import Task, task

from rolecall.core.arguments import refuse_unknown
from rolecall.core.errors import InputError
from rolecall.core.paths import user_path
from rolecall.datasets._experiment import plan_in
from rolecall.tasks._experiment import task_of


@task
def experiment(*, file: str | None = None, early_stop: bool = False, **kwargs: object) -> Task:
    """Ask about each item at every combination of the factors' levels.

    Args:
        file: The experiment's YAML file. `rolecall new` writes an example.
        early_stop: End the run once every factor's finding is settled, either way.
        kwargs: Refused, so that a misspelt parameter costs nothing.
    """
    refuse_unknown(experiment, kwargs)
    if file is None:
        raise InputError("Name the experiment with -T file=PATH. `rolecall new` writes an example.")
    return task_of(plan_in(user_path("file", file)), early_stop=early_stop)
