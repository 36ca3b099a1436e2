"""Finding the solver that `--solver` replaced."""

import asyncio
from collections.abc import Iterator, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from inspect_ai import Task
from inspect_ai.solver import Generate, Plan, Solver

from rolecall.core.errors import changed

_RUNS: WeakKeyDictionary[Generate, tuple[Task, Plan]] = WeakKeyDictionary()


def replaced_solver(replacement: Solver, generate: Generate) -> Solver | None:
    """The running task's own solver, or None if `replacement` is one step of a solver instead."""
    if generate not in _RUNS:
        _RUNS[generate] = _running(generate)
    task, plan = _RUNS[generate]
    running = steps_of(plan)[len(steps_of(task.setup)) :]
    if running == [replacement] and replacement not in steps_of(task.solver):
        return task.solver
    return None


def steps_of(solver: Solver | Sequence[Solver] | None) -> list[Solver]:
    if isinstance(solver, Plan):
        solver = solver.steps
    if isinstance(solver, Sequence):
        return [step for part in solver for step in steps_of(part)]
    return [] if solver is None else [solver]


def _running(generate: Generate) -> tuple[Task, Plan]:
    """Inspect tells a solver nothing of its task, but the coroutine that made `generate` holds it.

    Guessing instead would drop the task's tools and prompts, and still give a plausible score.
    """
    for variables in _waiting_in_inspect():
        task, plan = variables.get("task"), variables.get("plan")
        if (
            variables.get("generate") is generate
            and isinstance(task, Task)
            and isinstance(plan, Plan)
        ):
            return task, plan
    raise changed(
        "the task's own solver here",
        "Give reflect the solver to wrap, as reflect(task.solver) in Python or -S solver=NAME",
    )


def _waiting_in_inspect() -> Iterator[dict[str, Any]]:
    try:
        jobs = asyncio.all_tasks()
    except RuntimeError:  # Inspect can run on trio.
        return
    for job in jobs:
        coroutine: Any = job.get_coro()
        while frame := getattr(coroutine, "cr_frame", None):
            if frame.f_globals.get("__name__", "").startswith("inspect_ai."):
                yield frame.f_locals
            coroutine = coroutine.cr_await
