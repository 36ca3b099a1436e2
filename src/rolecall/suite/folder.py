"""The log folder of `rolecall run`: who may write to it, and which of its logs may go."""

import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import fsspec
import pooch
from filelock import FileLock, Timeout
from inspect_ai.log import (
    EvalLog,
    list_eval_logs,
    read_eval_log,
    read_eval_log_sample_summaries,
    write_eval_log,
)

from rolecall.core.errors import InputError

STATE = "rolecall-calls"


def headers(log_dir: str) -> list[EvalLog]:
    """The headers of the folder's logs, oldest first."""
    logs = []
    with _naming_the_folder(log_dir):
        listed = sorted(list_eval_logs(log_dir), key=lambda info: info.mtime or 0)
    for info in listed:
        try:
            logs.append(read_eval_log(info, header_only=True))
        except Exception as error:  # Inspect raises whatever its readers do.
            raise InputError(f"{info.name} can't be read ({error}). Move it elsewhere.") from None
    return logs


def exists(location: str) -> bool:
    filesystem, path = fsspec.url_to_fs(location)
    return bool(filesystem.exists(path))


@contextmanager
def locked(log_dir: str) -> Iterator[Path]:
    """Lock the folder, and give the place for its ledger. A process that dies frees its lock."""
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

    Returns whether no earlier attempt is left.
    """
    attempts: dict[str, list[EvalLog]] = defaultdict(list)
    for log in headers(log_dir):
        attempts[log.eval.task_id].append(log)
    all_gone = True
    for *earlier, latest in attempts.values():
        is_new = latest.eval.eval_id not in eval_ids_before
        for log in earlier:
            is_as_far = latest.status == "success" or log.status != "success"
            if is_new and is_as_far and scored(log) <= scored(latest):
                filesystem, path = fsspec.url_to_fs(log.location)
                filesystem.rm(path)
            else:
                all_gone = False
    return all_gone


def rewrite(log: EvalLog) -> None:
    """Store a log's changed header. The old file stays until the new one is whole."""
    whole = read_eval_log(log.location)
    whole.eval, whole.plan = log.eval, log.plan
    filesystem, path = fsspec.url_to_fs(log.location)
    draft = f"{log.location}.new"
    write_eval_log(whole, draft, format="json" if path.endswith(".json") else "eval")
    filesystem.mv(f"{path}.new", path)


def scored(log: EvalLog) -> set[tuple[str, int]]:
    samples = read_eval_log_sample_summaries(log.location)
    return {(str(sample.id), sample.epoch) for sample in samples if sample.scores}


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
