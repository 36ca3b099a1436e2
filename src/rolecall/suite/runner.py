"""Runs each job as an Inspect eval set in one folder, so that a second run pays only for gaps."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import fsspec
from inspect_ai import Task, eval_set
from inspect_ai.log import EvalLog, list_eval_logs, read_eval_log

from rolecall.core._experiment.records import METADATA_KEY
from rolecall.core.errors import InputError
from rolecall.core.seeds import derive_seed
from rolecall.suite.plan import Job

RETRIES = 2
_SETTINGS_KEY = "rolecall_settings"


@dataclass(frozen=True)
class Options:
    """What is passed on to Inspect."""

    models: Sequence[str]
    log_dir: str
    results: Mapping[str, Any] = field(default_factory=dict)
    """Options that can change results, such as `model_args` and `temperature`."""
    operation: Mapping[str, Any] = field(default_factory=dict)
    """Options that can't, such as `max_connections`. They may differ when a run is resumed."""


@dataclass
class Outcome:
    logs: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    """Why a task did not finish, by its name."""


def run_jobs(jobs: Sequence[Job], options: Options, say: Callable[[str], None] = print) -> Outcome:
    """One job that fails does not stop the others. Each has an eval set of its own, since Inspect
    gives all the tasks of a set the same limit and model roles."""
    outcome = Outcome()
    ready = []
    for job in jobs:
        try:
            ready.append((job, job.build()))
        except InputError as error:
            # A wrong -T is the user's to mend before paying. Missing data need stop no other task.
            if job.overridden:
                raise InputError(f"{job.study.name}: {error.message}") from None
            outcome.failures[job.study.name] = error.message
            say(f"Skipping {job.study.name}: {error.message}")
    _refuse_other_settings(ready, options)
    for job, task in ready:
        success, logs = eval_set(
            task,
            log_dir=options.log_dir,
            log_dir_allow_dirty=True,
            model=list(options.models),
            model_roles={role: m[0] if len(m) == 1 else m for role, m in job.roles.items()},
            metadata={_SETTINGS_KEY: _settings(job, task, options)},
            retry_attempts=RETRIES,
            **_selection(job, task),
            **options.results,
            **options.operation,
        )
        outcome.logs += [log.location for log in logs]
        _remove_earlier_attempts(options.log_dir, logs)
        if not success:
            errors = (log.error.message for log in logs if log.error)
            outcome.failures[job.study.name] = next(errors, "it did not finish")
    return outcome


def _remove_earlier_attempts(log_dir: str, logs: Sequence[EvalLog]) -> None:
    """Inspect leaves the logs of a killed process, though the finished log holds their samples."""
    finished = {log.eval.task_id for log in logs if log.status == "success"}
    for info in list_eval_logs(log_dir):
        if info.task_id in finished and read_eval_log(info, header_only=True).status != "success":
            filesystem, path = fsspec.url_to_fs(info.name)
            filesystem.rm(path)


def _selection(job: Job, task: Task) -> dict[str, Any]:
    """As Inspect's own options, so that `inspect eval-retry` picks the same samples."""
    ids = [sample.id for sample in job.samples(task)]
    if ids != [sample.id for sample in task.dataset[: len(ids)]]:
        return {"sample_id": ids}
    return {"limit": len(ids)} if len(ids) < len(task.dataset) else {}


def _settings(job: Job, task: Task, options: Options) -> str:
    settings = [job.design.arguments, job.roles, options.results]
    if design := (task.metadata or {}).get(METADATA_KEY):  # Its file may have been edited.
        settings.append({"design": design, "items": task.dataset.name})
    return f"{derive_seed(json.dumps(settings, sort_keys=True, default=str)):08x}"


def _refuse_other_settings(jobs: Sequence[tuple[Job, Task]], options: Options) -> None:
    """Inspect would take a changed run for a new one, and pay for all of it again."""
    wanted = {job.study.name: _settings(job, task, options) for job, task in jobs}
    for info in list_eval_logs(options.log_dir):
        try:
            spec = read_eval_log(info, header_only=True).eval
        except Exception as error:  # Inspect raises whatever its readers do.
            raise InputError(f"{info.name} can't be read ({error}). Move it away.") from None
        design = (spec.metadata or {}).get(METADATA_KEY)
        name = design["name"] if design else spec.task.removeprefix("rolecall/")
        stored = (spec.metadata or {}).get(_SETTINGS_KEY)
        if spec.model in options.models and stored and stored != wanted.get(name, stored):
            other = "another design, other items" if design else "another preset"
            raise InputError(
                f"{options.log_dir} holds a run of {name} on {spec.model} with {other} or "
                "other settings. Repeat those to resume it, or choose another --log-dir."
            )
