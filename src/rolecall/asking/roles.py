"""Model roles, checked. Inspect itself would quietly let the main model stand in for one."""

from collections.abc import Sequence

from inspect_ai.model import Model, get_model, model_roles

from rolecall.asking.hooks import watch_tasks
from rolecall.core.arguments import instead_of
from rolecall.core.errors import InputError


def refuse_unknown_roles(task: str, known: Sequence[str]) -> None:
    """Stop on a model role that the task does not have, and start watching for the task.

    A solver calls this when it is made, which stops the command line before the run starts,
    and again for each sample, since a task that was built in Python gets its roles only then.
    """
    watch_tasks()
    for name in model_roles():
        if name not in known:
            raise InputError(
                f"The task {task} has no model role {name!r}. {instead_of(name, known)}"
            )


def bound_models(role: str) -> list[Model]:
    bound = model_roles().get(role, [])
    return bound if isinstance(bound, list) else [bound]


def bound_model(role: str) -> Model | None:
    """The model of a role that takes just one, if it is bound."""
    models = bound_models(role)
    if len(models) > 1:
        raise InputError(f"The model role {role!r} takes one model; got {len(models)}.")
    return models[0] if models else None


def other_reviewer() -> str | None:
    """The name of the model in the role `reviewer`, unless that is the model under test."""
    bound = bound_model("reviewer")
    return str(bound) if bound and str(bound) != str(get_model()) else None
