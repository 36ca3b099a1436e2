"""Runs each job as an Inspect eval set in one folder, so that a second run pays only for gaps."""

import re
from asyncio import CancelledError
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dotenv import find_dotenv, load_dotenv
from inspect_ai import Task, eval_set
from inspect_ai.log import EvalLog
from inspect_ai.model import GenerateConfig, Model, get_model

from rolecall.core.errors import InputError, in_its_words
from rolecall.suite import folder
from rolecall.suite.folder import Stamp, is_of, name_of, refuse_another_run, stamp_of
from rolecall.suite.ledger import Caps, Ledger
from rolecall.suite.plan import Job

RETRIES = 2


@dataclass(frozen=True)
class RunOptions:
    """What is passed on to Inspect."""

    models: Sequence[str]
    log_dir: str
    results: Mapping[str, Any] = field(default_factory=dict)
    """Options that can change results, such as `model_args` and `temperature`."""
    operation: Mapping[str, Any] = field(default_factory=dict)
    """Options that can't, such as `max_connections`. They may differ when a run is resumed."""
    _caps: Caps = field(default_factory=Caps)


@dataclass
class RunSummary:
    logs: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    """Why a task did not finish, by its name."""
    _capped_at: tuple[int, float] | None = None
    """The calls and dollars spent, if a cap stopped the run."""


class _Ready(NamedTuple):
    job: Job
    task: Task
    stamp: Stamp


def run_jobs(
    jobs: Sequence[Job], options: RunOptions, say: Callable[[str], None] = print
) -> RunSummary:
    """One job that fails does not stop the others. Each has an eval set of its own, since Inspect
    gives all the tasks of a set the same limit and model roles."""
    outcome = RunSummary()
    ready = _built(jobs, options, outcome, say)
    roles = _role_models(jobs, options)
    if not folder.was_used(options.log_dir):  # Such a folder is left untouched, if it is refused.
        _refuse_other_runs(ready, options)
    with folder.locked(options.log_dir) as state:
        _refuse_other_runs(ready, options)
        ledger = Ledger(state, options._caps)
        for number, each in enumerate(ready, 1):
            if len(ready) > 1:  # Inspect ends each job with "Completed all tasks".
                say(f"Task {number} of {len(ready)}: {each.job._name}")
            _run(each, options, roles, ledger, outcome)
            if ledger.capped:
                outcome._capped_at = ledger.calls, ledger.dollars
                break
    return outcome


def _built(
    jobs: Sequence[Job], options: RunOptions, outcome: RunSummary, say: Callable[[str], None]
) -> list[_Ready]:
    ready = []
    for job in jobs:
        try:
            task = job.build()
        except InputError as error:
            # A wrong -T is the user's to mend before paying. Missing data need stop no other task.
            if job.overridden:
                raise InputError(f"{job._name}: {error.message}") from None
            outcome.failures[job._name] = error.message
            say(f"Skipping {job._name}: {error.message}")
        else:
            ready.append(_Ready(job, task, stamp_of(job, task, options.results, options.operation)))
    return ready


def _role_models(jobs: Sequence[Job], options: RunOptions) -> dict[str, Any]:
    """Made at once, so that a slip in a later task's role costs nothing."""
    load_dotenv(find_dotenv(usecwd=True))  # As Inspect will, but only when it starts.
    # Inspect hands its other options on to a role.
    config = GenerateConfig(**{k: options.operation.get(k) for k in ("batch", "attempt_timeout")})
    roles: dict[str, list[Model]] = {}
    for role, names in {r: names for job in jobs for r, names in job.roles.items()}.items():
        try:
            roles[role] = [get_model(name, config=config, memoize=False) for name in names]
        except Exception as error:  # Inspect's types are private.
            raise InputError(f"--model-role {role} can't be used: {in_its_words(error)}") from None
    return {role: models[0] if len(models) == 1 else models for role, models in roles.items()}


def _refuse_other_runs(ready: Sequence[_Ready], options: RunOptions) -> None:
    for log in folder.headers(options.log_dir):
        for each in ready:
            refuse_another_run(log, *each, options.models, options.operation.get("epochs", 1))


def _run(
    ready: _Ready,
    options: RunOptions,
    roles: Mapping[str, Any],
    ledger: Ledger,
    outcome: RunSummary,
) -> None:
    job, _, stamp = ready
    before = {log.eval.eval_id for log in folder.headers(options.log_dir)}
    returned: list[EvalLog] = []
    try:
        with ledger.metering(name_of(job, stamp)):
            for _try in range(1 + RETRIES):
                returned = _attempt(ready, options, roles)
                if not any(map(_worth_retrying, returned)):
                    break
    except (KeyboardInterrupt, CancelledError):  # The full display raises the second.
        if not ledger.capped:
            raise KeyboardInterrupt from None
        returned = []
    except Exception as error:  # A missing key or an unknown provider: Inspect's types are private.
        raise InputError(f"{job._name} can't be run: {in_its_words(error)}") from None
    all_gone = folder.remove_replaced(options.log_dir, before)
    latest = {
        log.eval.model: log for log in folder.headers(options.log_dir) if is_of(log, job, stamp)
    }
    ours = returned or [log for model, log in latest.items() if model in options.models]
    outcome.logs += [log.location for log in ours]
    # The answers may be those of another model's unfinished run.
    if all_gone and all(log.status == "success" for log in latest.values()):
        ledger.forget_answers(name_of(job, stamp))
    if not ledger.capped and (failed := [log for log in ours if log.status != "success"]):
        errors = (in_its_words(log.error.message) for log in failed if log.error)
        outcome.failures[job._name] = next(errors, "it did not finish")


def _attempt(ready: _Ready, options: RunOptions, roles: Mapping[str, Any]) -> list[EvalLog]:
    job, task, stamp = ready
    return eval_set(
        task,
        log_dir=options.log_dir,
        log_dir_allow_dirty=True,
        model=list(options.models),
        model_roles={role: roles[role] for role in job.roles},
        metadata=dict(stamp),
        # Inspect would retry a wrong key, and delete a log that holds more than the new one.
        retry_attempts=1,
        retry_immediate=False,
        retry_cleanup=False,
        **_selection(job, task),
        **options.results,
        **job.generation,
        **options.operation,
    )[1]


def _worth_retrying(log: EvalLog) -> bool:
    """Not if the provider turned down every request, as it does a wrong key or model name."""
    turned_down = log.error and re.search(r"\b40[0134]\b", in_its_words(log.error.message))
    return log.status != "success" and not (turned_down and not log.stats.model_usage)


def _selection(job: Job, task: Task) -> dict[str, Any]:
    """As Inspect's own options, so that `inspect eval-retry` picks the same samples."""
    ids = [sample.id for sample in job.samples(task)]
    if ids != [sample.id for sample in task.dataset[: len(ids)]]:
        return {"sample_id": ids}
    return {"limit": len(ids)} if len(ids) < len(task.dataset) else {}
