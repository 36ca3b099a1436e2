"""The failed runs in a file or folder. Each passes once from file to format, outcome and sample."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TypeVar

from inspect_ai.log import EvalLog

from rolecall.core.arguments import slug
from rolecall.core.errors import InputError
from rolecall.core.files import FileRow
from rolecall.core.redaction import redact
from rolecall.core.tables import column_name
from rolecall.datasets.traces import RECORD, meanings
from rolecall.datasets.traces.files import open_file, replaced_logs, trace_files, with_events
from rolecall.datasets.traces.formats import agentrx, inspect_log, plain
from rolecall.datasets.traces.formats.accounting import remark
from rolecall.datasets.traces.formats.detection import traces_in
from rolecall.datasets.traces.formats.fields import first_scalar, without
from rolecall.datasets.traces.options import Notes, TraceOptions
from rolecall.datasets.traces.outcomes import crashed, record_failure, sample_outcomes
from rolecall.datasets.traces.render import writable
from rolecall.datasets.traces.transcript import BadRecord, Trace, plain_name, text_step

Made = TypeVar("Made")

MAX_TRACES = 100_000
MAX_ID_CHARACTERS = 200

_CRASHED = "it ended in an error"
_LABELS = meanings("labels") | agentrx.CATEGORIES


def read_failures(
    path: Path, options: TraceOptions, make: Callable[[Trace, TraceOptions, Notes], Made | None]
) -> tuple[dict[str, Made], Notes]:
    """What `make` makes of each failure, by a unique id. A file counts whole or not at all.

    A trace is dropped as soon as it is made into a sample, which keeps memory down.
    """
    notes, root_causes, total = Notes(), cache(agentrx.root_causes), 0
    by_file: dict[Path, tuple[list[tuple[str, Made]], Notes]] = {}
    headers: dict[Path, EvalLog] = {}
    for file in trace_files(path, notes):
        folder, file_notes = Path(os.path.normpath(file.absolute())).parent, Notes()
        made: list[tuple[str, Made]] = []
        try:
            causes, opened = root_causes(folder), open_file(file)
            if isinstance(opened, EvalLog):
                traces = _failed_samples(opened, file, options, file_notes)
            else:
                traces = _failed_records(opened, options, file_notes)
            for trace in traces:
                if len(trace.id) > MAX_ID_CHARACTERS:
                    problem = f"field id: over {MAX_ID_CHARACTERS} characters."
                    raise InputError(f"{trace.source}: {problem}")
                if causes is not None:
                    agentrx.add_labels(trace, folder, causes)
                for kind in sorted(trace.transcript.omitted):
                    what = f"Traces with content that the model is not shown ({kind[:80]})"
                    file_notes.count(what, trace.source)
                if sample := make(trace, options, file_notes):
                    made.append((writable(redact(trace.id).text), sample))
                if total + len(made) > MAX_TRACES:
                    raise InputError(f"{trace.source}: over the limit of {MAX_TRACES:,} traces.")
        except InputError as error:
            if not options.skip_bad or total + len(made) > MAX_TRACES:
                raise InputError(redact(error.message).text) from None
            notes.say(f"Skipped as broken: {error.message}")
            continue
        by_file[file], total = (made, file_notes), total + len(made)
        if isinstance(opened, EvalLog):
            headers[file] = EvalLog(eval=opened.eval, status=opened.status)
    for file in replaced_logs(headers):
        del by_file[file]
        notes.count(
            "Logs left out because a later attempt at the same run replaces them", str(file)
        )
    for _, file_notes in by_file.values():
        notes.extend(file_notes)
    failures = [(file, name, sample) for file in by_file for name, sample in by_file[file][0]]
    if not failures:
        raise InputError("\n".join([f"{path} holds no failure to audit.", *notes.lines()]))
    return _by_unique_id(failures), notes


def _failed_records(
    rows: Iterator[FileRow], options: TraceOptions, notes: Notes
) -> Iterator[Trace]:
    id_lines: dict[str, int] = {}
    unknown_labels: list[FileRow] = []
    labelled = False
    unread: dict[str, None] = {}
    for number, (row, trace) in enumerate(traces_in(rows), 1):
        trace.source = f"{row.path}, line {row.line}"
        try:
            failure = record_failure(trace, options, notes)
        except BadRecord as error:
            raise row.error(str(error)) from None
        if first_scalar(trace.fields, "id"):
            if trace.id in id_lines:
                raise row.error(f"field id: {trace.id!r} is already on line {id_lines[trace.id]}.")
            id_lines[trace.id] = row.line
        trace.id = trace.id or (row.path.stem if number == 1 else f"{row.path.stem}-{number}")
        label = first_scalar(trace.fields, *RECORD.label)
        trace.label = _LABELS.get(column_name(label))
        if trace.label is not None:
            labelled = trace.known_failure = True
        if problem := first_scalar(trace.fields, *RECORD.problem):
            trace.attempt_at = f"{row.path}, problem {problem}"
        if label and trace.label is None:
            unknown_labels.append(replace(row, data=label))
        if unknown_labels and labelled:
            odd = unknown_labels[0]
            raise odd.error(f"field label: must be internal or external; got {odd.data!r:.60}.")
        if failure is not None:
            trace.failure = failure
            _place_other_fields(trace, row, options, notes)
            unread |= {key: None for key in plain.unread(trace.fields) if key != options.scorer}
            yield trace
    if unread:
        names = [name[:40] for name in unread]
        listed = ", ".join(names if len(names) <= 12 else [*names[:12], "..."])
        notes.count(f"Files with fields that the model is not shown ({listed})", str(row.path))
    for odd in unknown_labels:
        what = "Traces treated as unlabelled because their label is neither internal nor external"
        notes.count(what, f"{odd.path}, line {odd.line}")


def _place_other_fields(trace: Trace, row: FileRow, options: TraceOptions, notes: Notes) -> None:
    """To drop such a field could lose a part of the run, and to show it could give a label away."""
    pieces = [piece for piece in trace.unplaced if piece[0] != options.scorer]
    if not (names := ", ".join([*dict.fromkeys(name[:60] for name, _ in pieces)][:12])):
        return
    if options.other_fields == "refuse":
        raise row.error(
            f"field {names}: this text is outside the conversation, and could be either a part of "
            "the run or a label. To let the model see such fields, use -T other_fields=show. To "
            "leave them out, use -T other_fields=hide, or move them under the field metadata."
        )
    if options.other_fields == "show":
        remark(step := text_step("system", ""), pieces)
        trace.transcript.steps.insert(0, step)
        trace.fields = without(
            trace.fields, *(plain_name(name.partition(".")[0]) for name, _ in pieces)
        )
    notes.count(f"Runs with other fields, to {options.other_fields} ({names})", trace.source)


def _failed_samples(
    log: EvalLog, path: Path, options: TraceOptions, notes: Notes
) -> Iterator[Trace]:
    if any(inspect_log.is_ours(step.solver) for step in log.plan.steps):
        notes.count(
            "Logs of rolecall's own studies, left out because they hold no agent's run", str(path)
        )
        return
    for sample in log.samples or []:
        if sample.invalidation:
            notes.count("Left out as invalidated", f"{path}, sample {sample.id}")
    samples = [sample for sample in log.samples or [] if not sample.invalidation]
    if log.samples and not samples:
        return
    outcomes, rule, names = sample_outcomes(path, samples, options)
    if not names and not any(map(crashed, samples)):
        notes.say(f"{path} has no scores, so no sample is known to have failed. Score it first.")
        return
    failures, reasons = [], []
    for sample, failed in zip(samples, outcomes, strict=True):
        if failed or (failed is None and crashed(sample)):
            failures.append(sample)
            reasons.append(rule if failed else _CRASHED)
    domain = slug(log.eval.task.rpartition("/")[2])
    for sample, reason in zip(with_events(path, failures), reasons, strict=True):
        has_epochs = max(sample.epoch, log.eval.config.epochs or 1) > 1
        name = f"{sample.id}-epoch{sample.epoch}" if has_epochs else str(sample.id)
        source = f"{path}, sample {name}"
        try:
            transcript = inspect_log.sample_transcript(sample)
        except BadRecord as error:
            raise InputError(f"{source}: {error}") from None
        trace = Trace(transcript, id=name, source=source, failure=reason, domain=domain)
        trace.attempt_at = f"{log.eval.task}, sample {sample.id}"
        yield replace(trace, known_failure=True, may_be_silent=True)
    note = f"{path}: {len(failures) or 'none'} of {len(samples)} samples failed, meaning "
    note += rule if names else _CRASHED
    note += f", or {_CRASHED}." if names and any(map(crashed, samples)) else "."
    if unscored := outcomes.count(None) - reasons.count(_CRASHED):
        note += f" Left out for having no such score: {unscored}."
    if log.status != "success":
        note += f" The log's status is {log.status}, so samples may be missing."
    if options.scorer is None and len(names) > 1:
        note += f" That is the first of {', '.join(names)}: choose with -T scorer=NAME."
    notes.say(note)


def _by_unique_id(failures: list[tuple[Path, str, Made]]) -> dict[str, Made]:
    """An id that several files use gets its file's name, and one that is still taken a number."""
    files_with = Counter(name for _, name in {(file, name) for file, name, _ in failures})
    repeats: Counter[str] = Counter()
    by_id: dict[str, Made] = {}
    for file, given, sample in failures:
        stem = name = given if files_with[given] == 1 else f"{given}@{writable(file.stem)}"
        while name in by_id:
            repeats[stem] += 1
            name = f"{stem}~{repeats[stem] + 1}"
        by_id[name] = sample
    return by_id


def clusters(shared: Mapping[str, tuple[str, str]]) -> dict[str, str]:
    """The cluster of each run that shares its text or its problem with another, even indirectly."""
    groups = {name: [name] for name in shared}
    first: dict[str, str] = {}
    for name, keys in shared.items():
        for key in filter(None, keys):
            pair = groups[first.setdefault(key, name)], groups[name]
            if pair[0] is not pair[1]:
                larger, smaller = sorted(pair, key=len, reverse=True)
                larger += smaller
                groups |= dict.fromkeys(smaller, larger)
    return {name: group[0] for name, group in groups.items() if len(group) > 1}
