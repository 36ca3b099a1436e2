"""A file or folder of traces, as the cases that a model is shown."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TypeVar

from inspect_ai.log import EvalLog

from rolecall.core.afb import Attribution
from rolecall.core.errors import InputError
from rolecall.core.files import first_bytes, first_character
from rolecall.core.json_rows import read_json_rows
from rolecall.datasets.afb_case import Setting
from rolecall.datasets.traces import agentrx, inspect_logs
from rolecall.datasets.traces.parquet import parquet_rows
from rolecall.datasets.traces.records import record_traces, table_rows
from rolecall.datasets.traces.speakers import Cast, cast_of
from rolecall.datasets.traces.text import ending_text, shown, writable
from rolecall.datasets.traces.trace import EVERY_AGENT, Notes, Trace, TraceOptions

Made = TypeVar("Made")

MAX_TRACE_FILE_BYTES = 2**30
MAX_TRACES = 100_000
MAX_ID_CHARACTERS = 200

_JSON = (".json", ".jsonl", ".ndjson", ".traj")
_SUFFIXES = (*_JSON, ".csv", ".tsv", ".eval", ".parquet")
_NO_TRACES = (".", "__MACOSX", "rolecall-calls")
_LOG_FOLDER_INDEXES = ("logs.json", "listing.json", "eval-set.json")


@dataclass(slots=True)
class OwnCase:
    id: str
    text: str
    """All that a model sees."""
    setting: Setting
    domain: str
    cast: Cast
    cut_characters: int
    source: str
    failure: str
    label: Attribution | None
    kind: str = "other"
    outline: str = ""


def read_traces(path: Path, options: TraceOptions) -> tuple[list[OwnCase], list[str]]:
    """The cases, and what the user should know about how they were read."""
    notes = Notes()
    found = _read(path, options, notes, _case)
    for (_, case), name in zip(found, _unique_ids([(f, c.id) for f, c in found]), strict=True):
        case.id = name
    cases = [case for _, case in found]
    return cases, [_summary(cases, options), *_repeats(cases, notes).lines()]


def _read(
    path: Path,
    options: TraceOptions,
    notes: Notes,
    make: Callable[[Trace, TraceOptions, Notes], Made | None],
) -> list[tuple[Path, Made]]:
    """What `make` makes of each failure, with its file. A file counts whole or not at all."""
    root_causes = cache(agentrx._root_causes)
    read: dict[Path, tuple[list[Made], Notes]] = {}
    headers: dict[Path, EvalLog] = {}
    total = 0
    for file in _files(path, notes):
        folder, own = Path(os.path.normpath(file.absolute())).parent, Notes()
        made: list[Made] = []
        try:
            causes, (log, traces) = root_causes(folder), _traces(file, options, own)
            for trace in traces:
                trace = trace if causes is None else agentrx._labelled(trace, folder, causes)
                if len(trace.id) > MAX_ID_CHARACTERS:
                    raise InputError(
                        f"{trace.source}: field id: over {MAX_ID_CHARACTERS} characters."
                    )
                made += filter(None, [make(trace, options, own)])
                if total + len(made) > MAX_TRACES:
                    raise _TooMany(f"{trace.source}: over the limit of {MAX_TRACES:,} traces.")
        except InputError as error:
            if not options.skip_bad or isinstance(error, _TooMany):
                raise
            notes.say(f"Skipped as broken: {error.message}")
            continue
        read[file], total = (made, own), total + len(made)
        if log:
            headers[file] = EvalLog(eval=log.eval, status=log.status)
    for file in inspect_logs.replaced_logs(headers):
        del read[file]
        notes.count("Logs left out, as a later attempt at the same run replaces them", str(file))
    for _, own in read.values():
        notes._take(own)
    if not (found := [(file, each) for file, (made, _) in read.items() for each in made]):
        raise InputError("\n".join([f"{path} holds no failure to audit.", *notes.lines()]))
    return found


class _TooMany(InputError):
    pass


def _files(path: Path, notes: Notes) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} can't be read: {error.strerror}.")

    for parent, folders, names in os.walk(path, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith(_NO_TRACES))
        for link in filter(Path.is_symlink, (Path(parent, name) for name in folders)):
            notes.count("Links to folders, which are not followed", str(link))
        for file in (Path(parent, name) for name in sorted(names) if name[0] not in ".~"):
            if file.suffix.lower() not in _SUFFIXES:
                notes.count(f"Files not read, being none of {', '.join(_SUFFIXES)}", str(file))
            elif _is_log_index(file, names):
                notes.count("Files not read, being Inspect's index of its logs", str(file))
            elif not agentrx.holds_root_causes(file):
                yield file


def _is_log_index(file: Path, beside: list[str]) -> bool:
    """What `inspect eval-set` keeps among its logs. A user's own `logs.json` is a list of runs."""
    if file.name not in _LOG_FOLDER_INDEXES:
        return False
    return ".eval-set-id" in beside or any(name.endswith(".eval") for name in beside)


def _traces(
    file: Path, options: TraceOptions, notes: Notes
) -> tuple[EvalLog | None, Iterator[Trace]]:
    """With the Inspect log, if the file is one."""
    suffix, start = file.suffix.lower(), first_bytes(file, 4, MAX_TRACE_FILE_BYTES)
    if start == b"PAR1" or suffix == ".parquet":
        return None, record_traces(
            parquet_rows(file, inspect_logs.MAX_UNPACKED_BYTES), options, notes
        )
    if start == b"PK\x03\x04" and suffix != ".eval":
        raise InputError(f"{file} is a workbook or an archive. Save it as CSV, or unpack it.")
    if suffix == ".eval":
        log = inspect_logs.log_from_zip(file)
        return log, inspect_logs.log_traces(log, file, options, notes)
    if suffix not in _JSON and first_character(file, MAX_TRACE_FILE_BYTES) not in ("{", "[", ""):
        return None, record_traces(table_rows(file, MAX_TRACE_FILE_BYTES), options, notes)
    rows = read_json_rows(file, MAX_TRACE_FILE_BYTES)
    first = next(rows)
    if not inspect_logs.is_log(first.data):
        return None, record_traces(chain([first], rows), options, notes)
    if extra := next(rows, None):
        raise extra.error("an Inspect log must have its file to itself.")
    log = inspect_logs.log_from_json(first)
    return log, inspect_logs.log_traces(log, file, options, notes)


def _case(trace: Trace, options: TraceOptions, notes: Notes) -> OwnCase | None:
    staged = cast_of(trace.messages, options.agent or trace.agent)
    if staged is None:
        speakers = ", ".join(list(dict.fromkeys(m.speaker[:40] for m in trace.messages))[:12])
        where = f"{trace.source}, whose speakers are {speakers or 'none'}"
        if options.agent is None and not trace.may_be_silent:
            raise InputError(f"{where}: no agent speaks. Name the one to judge with -T agent=NAME.")
        notes.count(f"Left out because {options.agent or 'the agent'} never speaks", where)
        return None
    cast, messages = staged
    for name, own in cast.renamed.items():
        what = f"Cases that show {own!r:.60} as {name!r}, since that name would upset the prompts"
        notes.count(writable(what), trace.source)
    of_a_team = trace.agent == EVERY_AGENT and cast.setting == "agent_agent"
    if trace.label and options.agent not in (None, EVERY_AGENT) and of_a_team:
        notes.count(f"Labels that judge the whole team, and not {options.agent}", trace.source)
    ending = ending_text(trace._ending, options.max_characters)
    text, cut = shown(messages, options.max_characters - len(ending))
    return OwnCase(
        id=writable(trace.id),
        text=text + ending,
        setting=trace.setting or cast.setting,
        domain=writable(trace.domain),
        cast=cast,
        cut_characters=cut,
        source=writable(trace.source),
        failure=trace.failure,
        label=trace.label,
        kind=writable(trace.kind),
    )


def _unique_ids(given: list[tuple[Path, str]]) -> list[str]:
    """An id that several files use gets its file's name, and one that is still taken a number."""
    files_with = Counter(name for _, name in set(given))
    taken: Counter[str] = Counter()
    names = []
    for file, own in given:
        stem = name = own if files_with[own] == 1 else f"{own}@{writable(file.stem)}"
        while taken[name]:
            taken[stem] += 1
            name = f"{stem}~{taken[stem]}"
        taken[name] += 1
        names.append(name)
    return names


def _summary(cases: list[OwnCase], options: TraceOptions) -> str:
    agents = Counter(case.cast.agent for case in cases)
    judged = [f"{agent} ({count:,})" for agent, count in agents.most_common(5)]
    return (
        f"Cases: {len(cases):,}. Labelled: {sum(case.label is not None for case in cases):,}. "
        f"Cut to {options.max_characters:,} characters: "
        f"{sum(case.cut_characters > 0 for case in cases):,}. "
        f"Judged: {', '.join(judged)}{' and others' if len(agents) > len(judged) else ''}."
    )


def _repeats(cases: list[OwnCase], notes: Notes) -> Notes:
    seen = set()
    for case in cases:
        if case.text in seen:
            notes.count("Repeats of an earlier case, each paid for and counted again", case.source)
        seen.add(case.text)
    return notes
