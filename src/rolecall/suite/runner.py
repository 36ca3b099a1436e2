"""Runs each job as an Inspect eval set in one folder, so that a second run pays only for gaps."""

import re
from asyncio import CancelledError
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import click
from dotenv import find_dotenv, load_dotenv
from inspect_ai import eval_set
from inspect_ai.log import EvalLog, read_eval_log_sample_summaries
from inspect_ai.model import GenerateConfig, Model, get_model
from inspect_ai.solver import SolverSpec

from rolecall.asking.answers import Answers
from rolecall.asking.faults import NO_CREDIT
from rolecall.asking.ledger import SIMULATED, Ledger
from rolecall.asking.metering import metering
from rolecall.core.errors import InputError, in_its_words
from rolecall.suite import folder
from rolecall.suite.plan import Job, RunOptions
from rolecall.suite.stamp import StampedJob

_RETRIES = 2


@dataclass
class RunSummary:
    logs: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    """Why a task did not finish, by its name."""
    capped: Ledger | None = None
    """What was spent, if a cap stopped the run."""
    stored: list[str] = field(default_factory=list)
    """The tasks that finished without a new answer."""


def run_jobs(jobs: Sequence[Job], options: RunOptions) -> RunSummary:
    """Run the jobs in turn. One that fails does not stop the others.

    Each has its own eval set, since Inspect gives a set's tasks the same limit and model roles.
    """
    load_dotenv(find_dotenv(usecwd=True))  # As Inspect will, but only when it starts.
    summary, ready, earlier = RunSummary(), [], folder.headers(options.log_dir)
    for job in jobs:
        try:
            ready.append(_stamped(job, options, earlier))
        except InputError as error:
            # A wrong -T is the user's to mend before paying. Missing data need stop no other task.
            if job.overridden:
                raise InputError(f"{job.name}: {error.message}") from None
            summary.failures[job.name] = error.message
            click.echo(f"Skipping {job.name}: {error.message}", err=True)
    if not all(stamped.models for stamped in ready):
        raise InputError("Name a model with --model, such as openai/gpt-5.1 or sim/biased.")
    for job in jobs:  # A mistake in a later task's role must cost nothing.
        _role_models(job, options)
    # A folder that no run has used is left untouched, if it is refused.
    if not folder.exists(f"{options.log_dir.rstrip('/')}/{folder.STATE}"):
        _refuse_other_runs(ready, options.log_dir)
    with folder.locked(options.log_dir) as state:
        _refuse_other_runs(ready, options.log_dir)
        for number, stamped in enumerate(ready, 1):
            if len(ready) > 1:  # Inspect ends each job with "Completed all tasks".
                click.echo(f"Task {number} of {len(ready)}: {stamped.job.name}", err=True)
            simulated = all(name.startswith(SIMULATED) for name in stamped.servers)
            ledger = Ledger(state, options.caps, simulated)
            logs = _run(stamped, ledger, _take_over(stamped, state))
            summary.logs += [log.location for log in logs]
            if ledger.capped:
                summary.capped = ledger
                break
            if any(log.status != "success" for log in logs):
                errors = (_error(log) for log in logs if log.status != "success")
                summary.failures[stamped.job.name] = next(filter(None, errors), "it did not finish")
            elif not (ledger.sent or ledger.answered):
                summary.stored.append(stamped.job.name)
    return summary


def _stamped(job: Job, options: RunOptions, earlier: Sequence[EvalLog]) -> StampedJob:
    stamped = StampedJob(job, options)
    if job.former_design and (old := list(filter(stamped.may_have_had_former_preset, earlier))):
        former = StampedJob(replace(job, design=job.former_design), options, former_preset=True)
        if any(map(former.wrote, old)):
            return former
    return stamped


def _take_over(stamped: StampedJob, state: Path) -> Path:
    """Make the job's earlier attempts its own, wherever they ran. Returns its file of answers."""
    file = state / stamped.answers_file()
    for log in filter(stamped.wrote, folder.headers(stamped.options.log_dir)):
        if (earlier := state / stamped.answers_file(log)) != file and earlier.exists():
            with file.open("ab") as answers:
                answers.write(b"\n" + earlier.read_bytes())
            earlier.unlink()
        if log.eval.model in stamped.models and stamped.bring_up_to_date(log):
            folder.rewrite(log)
    return file


def _role_models(job: Job, options: RunOptions) -> dict[str, list[Model]]:
    # Inspect hands its other options on to a role.
    config = GenerateConfig(**{k: options.operation.get(k) for k in ("batch", "attempt_timeout")})
    roles: dict[str, list[Model]] = {}
    for role, names in job.roles.items():
        try:
            roles[role] = [_model(name, config) for name in names]
        except Exception as error:  # Inspect's types are private.
            raise InputError(f"--model-role {role} can't be used: {in_its_words(error)}") from None
    return roles


def _model(name: str, config: GenerateConfig, **arguments: Any) -> Model:
    """A model whose batch was interrupted never sends another, so one for batches is not reused."""
    return get_model(name, config=config, memoize=not config.batch, **arguments)


def _refuse_other_runs(ready: Sequence[StampedJob], log_dir: str) -> None:
    for log in folder.headers(log_dir):
        for stamped in ready:
            stamped.refuse_another_run(log)


def _run(stamped: StampedJob, ledger: Ledger, answers: Path) -> list[EvalLog]:
    """Run one job, with retries, and tidy the folder. Returns the latest log of each model."""
    log_dir = stamped.options.log_dir
    eval_ids_before = {log.eval.eval_id for log in folder.headers(log_dir)}
    logs: list[EvalLog] = []
    try:
        only_some_fail = False
        for attempt in range(1 + _RETRIES):
            answered = ledger.answered
            with metering(ledger, Answers(answers, stamped.servers)):
                logs = _attempt(stamped, past_failures=only_some_fail)
            # Inspect also returns a log that it failed to write.
            if unwritten := [log for log in logs if not folder.exists(log.location)]:
                raise OSError(_error(unwritten[0]))
            failed = list(filter(_worth_retrying, logs))
            if ledger.capped or ledger.write_error or not failed:
                break
            # Until a sample has a score, each might fail after its calls, as with a broken grader.
            only_some_fail = (
                attempt > 0 and ledger.answered > answered and all(map(folder.scored, failed))
            )
    except (KeyboardInterrupt, CancelledError):  # The full display raises the second.
        if not (ledger.capped or ledger.write_error):
            raise KeyboardInterrupt from None
        logs = []
    except OSError:
        raise
    except Exception as error:  # A missing key or an unknown provider: Inspect's types are private.
        raise InputError(f"{stamped.job.name} can't be run: {in_its_words(error)}") from None
    if ledger.write_error:
        raise ledger.write_error
    all_gone = folder.remove_replaced(log_dir, eval_ids_before)
    latest = {log.eval.model: log for log in folder.headers(log_dir) if stamped.wrote(log)}
    # A user who deletes a finished log wants the model asked anew. Until all are finished, the
    # answers may be those of another model's run.
    if all_gone and all(log.status == "success" for log in latest.values()):
        answers.unlink(missing_ok=True)
    return logs or [log for model, log in latest.items() if model in stamped.models]


def _attempt(stamped: StampedJob, past_failures: bool) -> list[EvalLog]:
    job, options = stamped.job, stamped.options
    settings = {**options.results, **job.generation, **options.operation}
    if "solver" in settings:
        settings["solver"] = SolverSpec(settings["solver"])
    config = GenerateConfig(**{k: settings.get(k) for k in GenerateConfig.model_fields})
    arguments = {"base_url": settings.get("model_base_url"), **settings["model_args"]}
    batched = [_model(name, config, **arguments) for name in stamped.models if config.batch]
    _, logs = eval_set(
        stamped.task,
        log_dir=options.log_dir,
        log_dir_allow_dirty=True,
        model=batched or stamped.models,
        model_roles=_role_models(job, options),
        metadata=dict(stamped.stamp),
        # Inspect would retry a wrong key, and delete a log that holds more than the new one.
        retry_attempts=1,
        retry_immediate=False,
        retry_cleanup=False,
        log_model_api=bool(batched) or None,  # For the ids in a batch.
        score_display=settings.get("display") != "none",
        continue_on_fail=past_failures or None,
        **_selection(stamped),
        **settings,
    )
    return logs


def _error(log: EvalLog) -> str:
    """A run that went on past failures has only its samples' errors."""
    if log.error:
        return in_its_words(log.error.message)
    samples = read_eval_log_sample_summaries(log.location)
    return next((in_its_words(sample.error) for sample in samples if sample.error), "")


def _worth_retrying(log: EvalLog) -> bool:
    """Not with bad input, without credit, or if every request was turned down, as a wrong key's."""
    if log.status == "success" or (log.error and f"{InputError.__name__}: " in log.error.traceback):
        return False
    words = _error(log)
    turned_down = re.search(r"\b40[0-4]\b", words) and not log.stats.model_usage
    return not turned_down and NO_CREDIT not in words


def _selection(stamped: StampedJob) -> dict[str, Any]:
    """As Inspect's own options, so that `inspect eval-retry` picks the same samples."""
    dataset = stamped.task.dataset
    ids = [sample.id for sample in stamped.job.samples(stamped.task)]
    if ids != [sample.id for sample in dataset[: len(ids)]]:
        return {"sample_id": ids}
    return {"limit": len(ids)} if len(ids) < len(dataset) else {}
