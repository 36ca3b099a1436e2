"""The log folder of `rolecall run`: who may write to it, and which of its logs may go."""

import hashlib
import json
import os
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import fsspec
import pooch
from filelock import FileLock, Timeout
from inspect_ai import Task
from inspect_ai.log import EvalLog, list_eval_logs, read_eval_log, read_eval_log_sample_summaries

from rolecall.core.errors import InputError
from rolecall.core.experiment import METADATA_KEY
from rolecall.core.seeds import derive_seed
from rolecall.suite.plan import Job

STATE = "rolecall-calls"


def headers(log_dir: str) -> list[EvalLog]:
    """Oldest first."""
    found = []
    with _naming_the_folder(log_dir):
        listed = sorted(list_eval_logs(log_dir), key=lambda info: info.mtime or 0)
    for info in listed:
        try:
            found.append(read_eval_log(info, header_only=True))
        except Exception as error:  # Inspect raises whatever its readers do.
            raise InputError(f"{info.name} can't be read ({error}). Move it away.") from None
    return found


def was_used(log_dir: str) -> bool:
    with _naming_the_folder(log_dir):
        filesystem, path = fsspec.url_to_fs(log_dir)
        return bool(filesystem.exists(f"{path}/{STATE}"))


@contextmanager
def locked(log_dir: str) -> Iterator[Path]:
    """The place for the folder's ledger. The system frees the lock of a process that dies."""
    with ExitStack() as stack:
        with _naming_the_folder(log_dir):
            state = _state(log_dir)
            state.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(state / "lock", blocking=False))
            except Timeout:
                raise InputError(
                    f"Another rolecall run is using {log_dir}, and both would pay for the same "
                    "calls. Wait for it to end, or choose another --log-dir."
                ) from None
        yield state


def remove_replaced(log_dir: str, eval_ids_before: set[str]) -> bool:
    """Removes the earlier attempts at the runs that have a new log, if that holds all their scores.

    Returns whether all of them could go.
    """
    attempts: dict[str, list[EvalLog]] = defaultdict(list)
    for log in headers(log_dir):
        attempts[log.eval.task_id].append(log)
    all_gone = True
    for *earlier, latest in attempts.values():
        if not earlier or latest.eval.eval_id in eval_ids_before:
            continue
        held = _scored(latest)
        for log in earlier:
            if _scored(log) <= held and (latest.status == "success" or log.status != "success"):
                filesystem, path = fsspec.url_to_fs(log.location)
                filesystem.rm(path)
            else:
                all_gone = False
    return all_gone


def _scored(log: EvalLog) -> set[tuple[str, int]]:
    samples = read_eval_log_sample_summaries(log.location)
    return {(str(each.id), each.epoch) for each in samples if each.scores}


def _state(log_dir: str) -> Path:
    """An object store can't lock or append, so it only names a folder on this machine."""
    filesystem, path = fsspec.url_to_fs(log_dir)
    if "file" in filesystem.protocol:
        return Path(path) / STATE
    marker = f"{path}/{STATE}"
    if not filesystem.exists(marker):
        filesystem.write_text(marker, uuid.uuid4().hex)
    return Path(pooch.os_cache("rolecall")) / "runs" / uuid.UUID(filesystem.read_text(marker)).hex


@contextmanager
def _naming_the_folder(log_dir: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Each kind of file system has errors of its own.
        raise InputError(f"--log-dir {log_dir} can't be used: {error}") from None


# What a log has to share with a job to be its earlier attempt.
#
# Inspect would take changed settings for a new run, and pay again. Changed data, or another server
# under the same model name, it would not notice, and so return the old results as new.


Stamp = dict[str, str]
"""It is kept in the log's metadata."""

_CELL, _DATA = "rolecall_cell", "rolecall_data"
_CHANGES = {
    "rolecall_settings": "another preset, sweep or other settings. Repeat those",
    "rolecall_server": "another --model-base-url. Repeat that",
    _DATA: "other data: a file that it read has changed since. Put that back",
}


def stamp_of(
    job: Job, task: Task, results: Mapping[str, Any], operation: Mapping[str, Any]
) -> Stamp:
    arguments = {k: v for k, v in job.design.arguments.items() if k not in job._swept}
    settings: list[object] = [arguments, job.roles, results, sorted(job._swept)]
    if task.early_stopping:  # Its looks are planned for one size.
        settings.append([job.design.limit, operation.get("epochs", 1)])
    server = (operation.get("model_base_url") or "").rstrip("/")
    digests = (_digest(settings), _digest(server), _digest(_data(job, task)))
    return {**dict(zip(_CHANGES, digests, strict=True)), _CELL: _digest(job._swept)}


def name_of(job: Job, stamp: Stamp) -> str:
    return f"{job.study.name}-{_digest(stamp)}"


def is_of(log: EvalLog, job: Job, stamp: Stamp) -> bool:
    stored = log.eval.metadata or {}
    return _study_in(log) == job.study.name and all(stored.get(k) == stamp[k] for k in stamp)


def refuse_another_run(
    log: EvalLog, job: Job, task: Task, stamp: Stamp, models: Sequence[str], epochs: int
) -> None:
    spec, stored, name = log.eval, log.eval.metadata or {}, _study_in(log)
    design = stored.get(METADATA_KEY)
    if name != job.study.name or "rolecall_settings" not in stored:
        return
    holds = f"{log.location.removeprefix('file://').rpartition('/')[0]} holds a run of {name}"
    if spec.task_version != task.version:
        raise InputError(
            f"{holds} with task version {spec.task_version}, which is now {task.version}, so it "
            "can't go on. The folder is left as it is, and rolecall report still reads it. For "
            "a new run, choose another --log-dir."
        )
    if spec.model not in models:
        return
    same_cell = stored.get(_CELL, stamp[_CELL]) == stamp[_CELL]
    changes = [
        "another design or other items. Put those back" if design and key == _DATA else change
        for key, change in _CHANGES.items()
        if stored.get(key, stamp[key]) != stamp[key] and (same_cell or key != _DATA)
    ]
    if same_cell and (before := spec.config.epochs or 1) > epochs:
        changes.append(f"--epochs {before}, and fewer would lose answers. Repeat that")
    if changes:
        raise InputError(
            f"{holds} on {spec.model} with {changes[0]} to resume it, or choose another --log-dir."
        )


def _study_in(log: EvalLog) -> str:
    design = (log.eval.metadata or {}).get(METADATA_KEY)
    return str(design["name"]) if design else log.eval.task.removeprefix("rolecall/")


def _data(job: Job, task: Task) -> list[object]:
    samples = [(each.id, _texts(each.input), each.target, each.metadata) for each in task.dataset]
    # An experiment's design is in the metadata, so its file's comments and layout may change.
    named = (value for name, value in job.design.arguments.items() if name != "file")
    paths = (Path(each).expanduser() for each in named if _names_a_file(each))
    files = [hashlib.sha256(path.read_bytes()).hexdigest() for path in paths]
    # The notes also count files that hold no case, such as this run's own logs.
    return [samples, {k: v for k, v in (task.metadata or {}).items() if k != "notes"}, files]


def _names_a_file(value: object) -> bool:
    # Unlike Path's, these do not raise on a text that is too long for a name.
    return isinstance(value, str) and os.path.isfile(os.path.expanduser(value))  # noqa: PTH111, PTH113


def _texts(given: Any) -> object:
    return given if isinstance(given, str) else [message.text for message in given]


def _digest(value: object) -> str:
    return f"{derive_seed(json.dumps(value, sort_keys=True, default=str)):08x}"
