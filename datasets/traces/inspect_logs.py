"""The failed samples of an Inspect log."""

import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from inspect_ai.log import (
    EvalLog,
    EvalSample,
    read_eval_log,
    read_eval_log_sample,
    resolve_sample_attachments,
)
from inspect_ai.model import ChatMessage, ChatMessageUser, ModelOutput
from pydantic import ValidationError

from rolecall.core.arguments import slug
from rolecall.core.errors import InputError
from rolecall.core.files import MAX_FILE_BYTES
from rolecall.core.rows import FileRow, describe_invalid
from rolecall.datasets.traces import scores
from rolecall.datasets.traces.inspect_events import ending_of, in_full, items_of
from rolecall.datasets.traces.messages import read_messages
from rolecall.datasets.traces.trace import BadRecord, Message, Notes, Trace, TraceOptions

_File = TypeVar("_File", str, Path)

MAX_UNPACKED_BYTES = 16 * 2**30

_UNREAD = {"events", "events_data", "timelines", "store", "metadata"}
_CRASHED = "it ended in an error"
_MOST_BYTES_AT_ONCE = 2**28
"""A larger log is read without its events, and a failed sample's are then fetched."""


def is_log(record: Any) -> bool:
    header = record.get("eval") if isinstance(record, dict) else None
    return isinstance(header, dict) and "task" in header and "model" in header


def log_from_json(row: FileRow) -> EvalLog:
    try:
        return EvalLog.model_validate(row.data)
    except ValidationError as error:
        raise row.error(f"this is not a whole Inspect log: {describe_invalid(error)}") from None


def log_from_zip(path: Path) -> EvalLog:
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = [member.file_size for member in archive.infolist()]
        if sum(sizes) <= MAX_UNPACKED_BYTES and max(sizes, default=0) <= MAX_FILE_BYTES:
            events = {"events", "events_data"} if sum(sizes) <= _MOST_BYTES_AT_ONCE else set()
            return read_eval_log(path, format="eval", exclude_fields=_UNREAD - events)
    except Exception as error:  # Inspect passes on whatever its zip and JSON readers raise.
        why = str(error).partition("\n")[0][:200]
        raise InputError(f"{path} can't be read as an Inspect log ({why}).") from None
    raise InputError(
        f"{path} unpacks to over the limit of {MAX_UNPACKED_BYTES // 2**30} GB, or of "
        f"{MAX_FILE_BYTES // 2**20} MB for one sample."
    )


def conversation_of(
    messages: Sequence[ChatMessage], output: ModelOutput, *, _unshown: set[str] | None = None
) -> list[Message]:
    items = items_of(messages)
    # A solver may set the output, which is what gets scored, without adding it as a message.
    answer = output.completion.strip()
    if answer and not any(answer in m.text for m in messages if m.role in ("assistant", "tool")):
        items.append({"role": "assistant", "content": answer})
    return read_messages(items, _unshown=_unshown)


def is_ours(solver: str) -> bool:
    """Whether a solver's messages are a story told for the viewer, which may give a label away."""
    return solver.startswith("rolecall/") and solver != "rolecall/reflect"


def log_traces(log: EvalLog, path: Path, options: TraceOptions, notes: Notes) -> Iterator[Trace]:
    if any(is_ours(step.solver) for step in log.plan.steps):
        notes.count("Left out as logs of rolecall's own, which hold no agent's run", str(path))
        return
    for sample in log.samples or []:
        if sample.invalidation:
            notes.count("Left out as invalidated", f"{path}, sample {sample.id}")
    if (
        not (samples := [sample for sample in log.samples or [] if not sample.invalidation])
        and log.samples
    ):
        return
    values = [sample_scores(sample) for sample in samples]
    names = list(dict.fromkeys(name for each in values for name in each))
    if not names and not any(map(crashed, samples)):
        notes.say(f"{path} has no scores, so no sample is known to have failed. Score it first.")
        return
    name = _chosen(path, names, options.scorer) if names else ""
    rule = scores.rule(name, options.threshold) if names else _CRASHED
    fetches = path.suffix.lower() == ".eval" and _unpacked(path) > _MOST_BYTES_AT_ONCE
    outcomes: list[bool | None] = []
    for sample, value in zip(samples, values, strict=True):
        several = sample.epoch > 1 or (log.eval.config.epochs or 1) > 1
        epoch = f"-epoch{sample.epoch}" if several else ""
        source = f"{path}, sample {sample.id}{epoch}"
        try:
            failed = scores.failed(value.get(name), options.threshold)
            outcomes.append(True if failed is None and crashed(sample) else failed)
            if outcomes[-1]:
                unshown: set[str] = set()
                whole = read_eval_log_sample(path, sample.id, sample.epoch) if fetches else sample
                messages = _messages(whole, unshown)
                notes._count_unshown(unshown, source)
                yield Trace(
                    id=f"{sample.id}{epoch}",
                    source=source,
                    messages=messages,
                    failure=rule if failed else _CRASHED,
                    _ending=ending_of(sample),
                    domain=slug(log.eval.task.rpartition("/")[2]),
                    may_be_silent=True,
                )
        except BadRecord as error:
            raise InputError(f"{source}: {error} Its scorers: {', '.join(names)}.") from None
    failures = outcomes.count(True) or "none"
    said = f"{path}: {failures} of {len(samples)} samples failed, meaning {rule}"
    said += f", or {_CRASHED}." if names and any(map(crashed, samples)) else "."
    if unscored := outcomes.count(None):
        said += f" Left out for having no such score: {unscored}."
    if log.status != "success":
        said += f" The log's status is {log.status}, so samples may be missing."
    if options.scorer is None and len(names) > 1:
        said += f" That is the first of {', '.join(names)}: choose with -T scorer=NAME."
    notes.say(said)


def crashed(sample: EvalSample) -> bool:
    """One that was only interrupted, by the user or by another's error, did not fail."""
    return sample.error is not None and "CancelledError" not in sample.error.message


def replaced_logs(headers: Mapping[_File, EvalLog]) -> list[_File]:
    """A retry holds the samples of the attempts before it. A copy of a log is no new run either."""
    attempts: dict[object, list[tuple[bool, str, _File]]] = {}
    for file, log in headers.items():
        attempt = (log.status == "success", log.eval.created, file)
        attempts.setdefault((log.eval.task_id or file, log.eval.model), []).append(attempt)
    return [file for own in attempts.values() for *_, file in sorted(own)[:-1]]


def _unpacked(path: Path) -> int:
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def sample_scores(sample: EvalSample) -> dict[str, Any]:
    """By scorer, and as `scorer.key` where a score has several values."""
    found: dict[str, Any] = {}
    for name, score in (sample.scores or {}).items():
        if isinstance(score.value, dict):
            found |= {f"{name}.{key}": value for key, value in score.value.items()}
        else:
            found[name] = score.value
    return found


def _chosen(path: Path, names: Sequence[str], wanted: str | None) -> str:
    if wanted is None:
        return names[0]
    exact = [name for name in names if slug(name) == slug(wanted)]
    matches = exact or [name for name in names if slug(wanted) in slug(name).split(".")]
    if len(matches) != 1:
        raise InputError(f"{path}: scorer must be one of {', '.join(names)}; got {wanted!r}.")
    return matches[0]


def _messages(sample: EvalSample, unshown: set[str]) -> list[Message]:
    if sample.attachments or sample.events_data:
        sample = resolve_sample_attachments(sample, "core")
    given = (
        [ChatMessageUser(content=sample.input)] if isinstance(sample.input, str) else sample.input
    )
    last = conversation_of(sample.messages or given, sample.output, _unshown=unshown)
    return in_full(sample, last, unshown)
