"""The first stage: finding the files of traces, and opening each as rows or as an Inspect log."""

import os
import re
import zipfile
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from inspect_ai.log import EvalLog, EvalSample, read_eval_log, read_eval_log_sample
from pydantic import ValidationError

from rolecall.core.errors import InputError
from rolecall.core.files import (
    MAX_FILE_BYTES,
    FileRow,
    describe_invalid,
    first_bytes,
    first_character,
)
from rolecall.core.json_rows import read_json_rows
from rolecall.core.outputs import is_our_output
from rolecall.core.tables import read_table_rows
from rolecall.datasets.traces.formats import agentrx, plain
from rolecall.datasets.traces.formats.accounting import is_sentence, prose_in
from rolecall.datasets.traces.formats.fields import has
from rolecall.datasets.traces.options import Notes

File = TypeVar("File", str, Path)

MAX_TRACE_FILE_BYTES = 2**30
MAX_UNPACKED_BYTES = 16 * 2**30
MAX_BYTES_WITH_EVENTS = 2**28
"""A larger log is read without its events, and a failed sample's are then fetched."""

_JSON = (".json", ".jsonl", ".ndjson", ".traj")
_SUFFIXES = (*_JSON, ".csv", ".tsv", ".eval", ".parquet", ".xlsx")
_SKIPPED_FOLDERS = (".", "__MACOSX", "rolecall-calls")
_LOG_INDEXES = ("logs.json", "listing.json", "eval-set.json")
_PIECE = re.compile(r"message_(\d+)\.json|event-(\d+)-[\da-f-]+\.json")
_SESSION_STATES = {"session.json": "agents", "agent.json": "messages", "base_state.json": "events"}
"""By the folder that stands beside each."""
_PARQUET_BATCH_ROWS = 16


def trace_files(path: Path, notes: Notes) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} can't be read: {error.strerror}.")

    for parent, folders, names in os.walk(path, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith(_SKIPPED_FOLDERS))
        for link in filter(Path.is_symlink, (Path(parent, name) for name in folders)):
            notes.count("Links to folders, which are not followed", str(link))
        # Elsewhere, a `logs.json` is a user's own list of runs.
        holds_logs = ".eval-set-id" in names or any(name.endswith(".eval") for name in names)
        if pieces := set(_pieces(names)):
            yield Path(parent)
        for file in (Path(parent, n) for n in sorted(set(names) - pieces) if n[0] not in ".~"):
            if is_our_output(file) or agentrx.holds_root_causes(file):
                continue
            if _SESSION_STATES.get(file.name) in folders or (
                holds_logs and file.name in _LOG_INDEXES
            ):
                notes.count("Files skipped because they hold settings or an index", str(file))
            elif file.suffix.lower() not in _SUFFIXES:
                notes.count(
                    f"Files skipped because they do not end in {', '.join(_SUFFIXES)}", str(file)
                )
            else:
                yield file


def _pieces(names: list[str]) -> list[str]:
    """Strands and the OpenHands SDK keep each message of one run in a numbered file."""
    numbers = {
        name: int(match[1] or match[2]) for name in names if (match := _PIECE.fullmatch(name))
    }
    return sorted(numbers, key=numbers.__getitem__)


def open_file(file: Path) -> EvalLog | Iterator[FileRow]:
    if file.is_dir():
        pieces = (file / name for name in _pieces([each.name for each in file.iterdir()]))
        return (row for piece in pieces for row in read_json_rows(piece, MAX_TRACE_FILE_BYTES))
    suffix, start = file.suffix.lower(), first_bytes(file, 4, MAX_TRACE_FILE_BYTES)
    if start == b"PAR1" or suffix == ".parquet":
        return _parquet_rows(file)
    if suffix == ".eval":
        return _zipped_log(file)
    if start == b"PK\x03\x04" and suffix != ".xlsx":
        raise InputError(f"{file} is a workbook or an archive. Rename it to .xlsx, or unpack it.")
    is_text = suffix not in (*_JSON, ".xlsx")
    opening = first_character(file, MAX_TRACE_FILE_BYTES) if is_text else ""
    if suffix == ".xlsx" or opening not in ("{", "[", ""):
        return read_table_rows(file, plain.is_header, plain.HEADER_NEEDED, MAX_TRACE_FILE_BYTES)
    return _json_file(file)


def read_log(path: Path) -> EvalLog:
    is_json = first_character(path, MAX_UNPACKED_BYTES) == "{"
    log = _json_file(path) if is_json else _zipped_log(path)
    if not isinstance(log, EvalLog):
        raise InputError(f"{path} is not an Inspect log.")
    return log


def with_events(path: Path, samples: list[EvalSample]) -> Iterator[EvalSample]:
    """A log's samples with their events, which are fetched one at a time if it is large."""
    if path.suffix.lower() == ".eval" and sum(_unpacked_sizes(path)) > MAX_BYTES_WITH_EVENTS:
        return (read_eval_log_sample(path, sample.id, sample.epoch) for sample in samples)
    return iter(samples)


def replaced_logs(headers: Mapping[File, EvalLog]) -> list[File]:
    """The logs that repeat another: a retry holds the samples of the attempts before it."""
    runs: dict[object, list[tuple[bool, str, File]]] = {}
    for file, log in headers.items():
        attempt = (log.status == "success", log.eval.created, file)
        runs.setdefault((log.eval.task_id or file, log.eval.model), []).append(attempt)
    return [file for attempts in runs.values() for *_, file in sorted(attempts)[:-1]]


def _json_file(path: Path) -> EvalLog | Iterator[FileRow]:
    rows = read_json_rows(path, MAX_TRACE_FILE_BYTES)
    first = next(rows)
    if not (has(first.data, "eval") and has(first.data["eval"], "task", "model")):
        return chain([first], rows)
    if extra := next(rows, None):
        raise extra.error("an Inspect log must be the only record in its file.")
    try:
        log = EvalLog.model_validate(first.data)
    except ValidationError as error:
        raise first.error(f"this is not a whole Inspect log: {describe_invalid(error)}") from None
    kept = {text for _, text in prose_in(log.model_dump(mode="json"))}
    for name, text in prose_in(first.data):
        if text not in kept and is_sentence(text):
            raise first.error(
                f"Inspect does not know the field {name}, whose text would be lost. Upgrade "
                "Inspect, or drop the field with: inspect log convert --to eval"
            )
    return log


def _zipped_log(path: Path) -> EvalLog:
    try:
        sizes = _unpacked_sizes(path)
        if sum(sizes) <= MAX_UNPACKED_BYTES and max(sizes, default=0) <= MAX_FILE_BYTES:
            unread = {"timelines", "store", "metadata"}
            if sum(sizes) > MAX_BYTES_WITH_EVENTS:
                unread |= {"events", "events_data"}
            return read_eval_log(path, format="eval", exclude_fields=unread)
    except Exception as error:  # Inspect passes on whatever its zip and JSON readers raise.
        why = str(error).partition("\n")[0][:200]
        raise InputError(f"{path} can't be read as an Inspect log ({why}).") from None
    raise InputError(
        f"{path} unpacks to over the limit of {MAX_UNPACKED_BYTES // 2**30} GB, or of "
        f"{MAX_FILE_BYTES // 2**20} MB for one sample."
    )


def _unpacked_sizes(path: Path) -> list[int]:
    with zipfile.ZipFile(path) as archive:
        return [member.file_size for member in archive.infolist()]


def _parquet_rows(path: Path) -> Iterator[FileRow]:
    """An error calls a row's number its line."""
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        advice = "To read it: pip install 'rolecall[traces]'."
        raise InputError(f"{path} is Parquet. {advice}") from None
    unpacked = 0
    try:
        batches = parquet.ParquetFile(path).iter_batches(_PARQUET_BATCH_ROWS)
        rows = (batch.slice(place, 1) for batch in batches for place in range(len(batch)))
        for line, row in enumerate(rows, 1):
            unpacked += row.nbytes
            if unpacked > MAX_UNPACKED_BYTES:
                limit = MAX_UNPACKED_BYTES // 2**30
                raise InputError(f"{path} unpacks to over the limit of {limit} GB.")
            if row.nbytes > MAX_FILE_BYTES:
                problem = f"this record is over the limit of {MAX_FILE_BYTES // 2**20} MB."
                raise FileRow(path, line, None).error(problem)
            yield FileRow(path, line, _without_nulls(row.to_pylist()[0]))
    except (ArrowException, OSError) as error:
        raise InputError(f"{path} can't be read as Parquet ({str(error)[:200]}).") from None


def _without_nulls(value: Any) -> Any:
    """Every message of a column has the fields of all the others, as nulls."""
    if isinstance(value, dict):
        return {key: _without_nulls(inner) for key, inner in value.items() if inner is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value
