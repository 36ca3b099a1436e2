"""Finding the solver that `--solver` replaced.

Guessing instead would drop the task's tools and prompts, and still give a plausible score.
"""

import gc
from collections.abc import Sequence
from contextlib import chdir
from inspect import currentframe
from pathlib import Path

from inspect_ai import Task
from inspect_ai.log import EvalSpec
from inspect_ai.solver import Plan, Solver, TaskState
from inspect_ai.util import registry_create, registry_info

from rolecall.asking.hooks import running_task
from rolecall.core.errors import InputError

_TASKS: dict[str, tuple[Solver, list[Solver], Solver]] = {}
"""By eval id: the solver that asked first, and the task's setup steps and own solver."""


def solver_replaced_by(replacement: Solver, state: TaskState) -> Solver | None:
    """The running task's own solver, or None if `replacement` is one step of a solver instead."""
    running = running_task()
    steps = [step.solver for step in running.plan.steps]
    if running.spec.solver is None or steps[-1] != registry_info(replacement).name:
        return None
    if running.eval_id not in _TASKS:
        task = _task_in_memory(running.spec, state) or _rebuilt_task(running.spec)
        _TASKS[running.eval_id] = replacement, steps_of(task.setup), task.solver
    outermost, setup, solver = _TASKS[running.eval_id]
    return solver if replacement is outermost and len(steps) == len(setup) + 1 else None


def steps_of(solver: Solver | Sequence[Solver] | None) -> list[Solver]:
    if isinstance(solver, Plan):
        solver = solver.steps
    if isinstance(solver, Sequence):
        return [step for part in solver for step in steps_of(part)]
    return [] if solver is None else [solver]


def _task_in_memory(spec: EvalSpec, state: TaskState) -> Task | None:
    """The task that holds this sample, unless there are several with different solvers."""
    gc.collect()
    tasks = [
        task
        for task in gc.get_objects()
        if issubclass(type(task), Task) and task.name == spec.task
        if any(s.id == state.sample_id and s.input == state.input for s in task.dataset)
    ]
    return tasks[0] if tasks and all(task.solver is tasks[0].solver for task in tasks) else None


def _rebuilt_task(spec: EvalSpec) -> Task:
    if spec.task_registry_name is None:
        raise InputError(
            "reflect can't tell which task is running, as it has no @task function. Give reflect "
            "the solver to wrap, as in reflect(task.solver)."
        )
    with chdir(Path(spec.task_file or ".").parent):
        return registry_create("task", spec.task_registry_name, **spec.task_args_passed)


def steps_after(step: Solver) -> list[Solver]:
    """What follows this step in the plan that is running it, as `--solver` follows a task's setup.

    Inspect tells a solver only the names of the other steps, but the plan is among its callers.
    """
    frame = currentframe()
    while frame := frame and frame.f_back:
        if isinstance(plan := frame.f_locals.get("self"), Plan) and step in plan.steps:
            return plan.steps[plan.steps.index(step) + 1 :]
    return []
