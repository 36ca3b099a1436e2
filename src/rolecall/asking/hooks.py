"""What Inspect tells a hook, and not a solver: the running task's settings and solvers."""

from contextvars import ContextVar
from functools import cache

from inspect_ai.hooks import Hooks, TaskStart, hooks
from inspect_ai.model import get_model

_RUNNING_TASK: ContextVar[TaskStart] = ContextVar("rolecall_running_task")


class _TaskWatcher(Hooks):
    async def on_task_start(self, data: TaskStart) -> None:
        _RUNNING_TASK.set(data)  # The task's samples inherit this context.


def watch_tasks() -> None:
    """Make `running_task` work. A solver that asks a model calls this when it is made."""
    register(_TaskWatcher, "tasks")


def running_task() -> TaskStart:
    """The task that the current sample belongs to."""
    if (task := _RUNNING_TASK.get(None)) is None:
        raise RuntimeError("A solver that asks a model must call watch_tasks() when it is made.")
    return task


@cache
def register(hook: type[Hooks], name: str) -> None:
    """Register a hook on first use, so that evals that don't use rolecall never have it."""
    # Inspect prints a banner about all the hooks that it has when it makes its first model.
    get_model("mockllm/model")
    hooks(name=f"rolecall_{name}", description=f"Lets rolecall follow its own {name}.")(hook)
