"""The running task: its settings, which only a hook is told, its answers and its model roles."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, lru_cache
from pathlib import Path

from inspect_ai.hooks import BeforeModelGenerate, Hooks, TaskEnd, TaskStart, hooks
from inspect_ai.model import Model, cache_path, get_model, model_roles

from rolecall.asking.answers import Answers
from rolecall.core.arguments import instead_of
from rolecall.core.errors import InputError
from rolecall.core.model_data import list_local_models
from rolecall.core.seeds import derive_seed

_SECONDS_KEPT = 30 * 24 * 3600
_RUNNING_TASK: ContextVar[TaskStart] = ContextVar("rolecall_running_task")
_DRAW: ContextVar[tuple[str, set[int]] | None] = ContextVar("rolecall_draw", default=None)
"""Its name, and the seeds that it has been given."""


class _TaskWatcher(Hooks):
    async def on_task_start(self, data: TaskStart) -> None:
        _RUNNING_TASK.set(data)  # The task's samples inherit this context.
        for models in ([get_model()], *map(bound_models, model_roles())):
            list_local_models(models)

    async def on_before_model_generate(self, data: BeforeModelGenerate) -> None:
        if (draw := _DRAW.get()) is None:
            return
        name, seeds = draw
        if data.config.seed is not None and data.config.seed not in seeds:  # A retry has its seed.
            data.config.seed = derive_seed(data.config.seed, name)
            seeds.add(data.config.seed)
        if data.cache and data.input:
            # A hook can't set the cache's scopes. Metadata is in its key too, and is never sent.
            metadata = {**(data.input[0].metadata or {}), "rolecall_draw": name}
            data.input[0] = data.input[0].model_copy(update={"metadata": metadata})

    async def on_task_end(self, data: TaskEnd) -> None:
        if data.log.status == "success":
            with suppress(OSError):
                _answers_file(data.log.eval.task_id).unlink()


@contextmanager
def own_draw(trial: tuple[object, ...]) -> Iterator[None]:
    """Give the calls that a user's solver makes in this block the trial's own seed and cache."""
    token = _DRAW.set((repr(trial), set()))
    try:
        yield
    finally:
        _DRAW.reset(token)


def watch_tasks() -> None:
    """Make `running_task` work. A solver that asks a model calls this when it is made."""
    register(_TaskWatcher, "tasks")


def running_task() -> TaskStart:
    """The task that the current sample belongs to."""
    if (task := _RUNNING_TASK.get(None)) is None:
        raise RuntimeError("A solver that asks a model must call watch_tasks() when it is made.")
    return task


def task_answers() -> Answers:
    """The running task's answers so far. A retry keeps the task's id, and so finds them."""
    task = running_task()
    return _opened(task.eval_id, task.spec.task_id)


@lru_cache(maxsize=64)
def _opened(eval_id: str, task_id: str) -> Answers:
    try:
        file = _answers_file(task_id)
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:  # A run does not need them.
        return Answers(Path(os.devnull))
    with suppress(OSError):
        for other in file.parent.iterdir():
            if other != file and other.stat().st_mtime < time.time() - _SECONDS_KEPT:
                other.unlink()
    return Answers(file)


def _answers_file(task_id: str) -> Path:
    return cache_path().parent / "rolecall-answers" / f"{task_id}.jsonl"


@cache
def register(hook: type[Hooks], name: str) -> None:
    """Register a hook on first use, so that evals that don't use rolecall never have it."""
    # Inspect prints a banner about all the hooks that it has when it makes its first model.
    get_model("mockllm/model")
    hooks(name=f"rolecall_{name}", description=f"Lets rolecall follow its own {name}.")(hook)


def prepare_solver(task: str, known: Sequence[str]) -> None:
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
