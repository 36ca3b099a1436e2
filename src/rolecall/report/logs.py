"""The one log reader: finding logs, and reading from each just what a report needs."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path

from inspect_ai.log import (
    EvalLog,
    EvalSample,
    EvalSampleSummary,
    list_eval_logs,
    read_eval_log,
    read_eval_log_sample_summaries,
)

from rolecall.core.errors import InputError
from rolecall.core.experiment import METADATA_KEY
from rolecall.datasets.traces.files import replaced_logs
from rolecall.report.names import checked_names
from rolecall.report.runs import StudyLog, title_runs
from rolecall.report.settings import (
    written_settings,
)
from rolecall.studies import Study, all_studies, experiment
from rolecall.studies.audit import AUDIT

Location = str | os.PathLike[str]

AN_AUDIT = "it is an audit: give rolecall report the audit logs alone for their own report"
_NOT_NEEDED = {"messages", "events", "events_data", "store", "attachments", "output", "timelines"}
_IN_A_SUMMARY = ("id", "epoch", "input", "target", "metadata", "scores", "started_at")


@dataclass(frozen=True)
class Skipped:
    """A file that a report passes over."""

    location: str
    why: str
    damaged: bool = False


def log_files(locations: Iterable[Location]) -> list[str]:
    """The logs at these files, folders or URLs, each once."""
    files: list[str] = []
    for location in map(str, locations):
        path = Path(location.removeprefix("file://")).expanduser()
        if "://" in location and not location.startswith("file://"):
            is_file = location.endswith((".eval", ".json"))
            files += [location] if is_file else [info.name for info in list_eval_logs(location)]
        elif path.is_dir():
            listed = list_eval_logs(str(path.resolve()))
            files += [info.name.removeprefix("file://") for info in listed]
        elif path.exists():
            files.append(str(path.resolve()))
        else:
            raise InputError(f"There is no log or folder {location}.")
    return list(dict.fromkeys(files))


def read_log(file: str) -> EvalLog:
    """A log with its samples' inputs, metadata and scores, and without their transcripts."""
    try:
        return read_eval_log(file, exclude_fields=_NOT_NEEDED)
    except Exception as error:  # Inspect raises whatever its readers do.
        raise InputError(f"{file}: {_damaged(file, error).why}.") from None


def _with_records(file: str, header: EvalLog) -> EvalLog:
    """From the samples' summaries if those are complete, as they are ten times faster to read."""
    summaries = read_eval_log_sample_summaries(file)
    if not all(map(_is_complete, summaries)):
        return read_eval_log(file, exclude_fields=_NOT_NEEDED)
    samples = [
        EvalSample(**{field: getattr(summary, field) for field in _IN_A_SUMMARY})
        for summary in sorted(summaries, key=lambda summary: (summary.epoch, str(summary.id)))
    ]
    return header.model_copy(update={"samples": samples})


def _is_complete(summary: EvalSampleSummary) -> bool:
    """Inspect reflows and shortens a summary's texts, and puts a sentence for a large value."""
    stored = (
        summary.metadata,
        *(score.metadata or {} for score in (summary.scores or {}).values()),
    )
    texts = (value for fields in stored for value in fields.values() if isinstance(value, str))
    return not summary.error and not any(" " in text or "..." in text for text in texts)


def read_logs(
    locations: Iterable[Location], names: Mapping[str, str] | None = None
) -> tuple[list[StudyLog], list[Skipped]]:
    """The logs of our studies, in the order of the studies, and the files that were passed over.

    `names` gives models their display names.
    """
    headers, logs, skipped = {}, [], []
    for file in log_files(locations):
        try:
            headers[file] = read_eval_log(file, header_only=True)
        except Exception as error:
            skipped.append(_damaged(file, error))
    replaced = set(replaced_logs(headers))
    age = {file: (h.status == "success", h.eval.created, file) for file, h in headers.items()}
    for file in sorted(headers, key=age.__getitem__):
        if file in replaced:
            skipped.append(Skipped(file, "a later attempt at the same run replaces it"))
        elif AUDIT.scorer in _scorers(headers[file]):
            skipped.append(Skipped(file, AN_AUDIT))
        elif (study := _study_of(headers[file])) is None:
            skipped.append(Skipped(file, f"{headers[file].eval.task} is not a rolecall task"))
        else:
            try:
                logs.append(StudyLog(_with_records(file, headers[file]), study))
            except Exception as error:
                skipped.append(_damaged(file, error))
    logs.sort(key=_plainest_first)
    models = (model for log in logs for model in (log.model, *chain(*log.roles.values())))
    names = checked_names(names or {}, models) if logs else {}
    for _, same_study in groupby(logs, key=lambda log: log.study):
        title_runs(list(same_study), names)
    return logs, skipped


def _damaged(file: str, error: Exception) -> Skipped:
    first_line = str(error).partition("\n")[0]
    return Skipped(file, f"it can't be read ({first_line[:200]})", damaged=True)


def _scorers(header: EvalLog) -> set[str]:
    return {scorer.name.rsplit("/", 1)[-1] for scorer in header.eval.scorers or []}


def _study_of(header: EvalLog) -> Study | None:
    """The study, by the task's name and its scorer: a stranger's task may be called `trust` too."""
    name = (header.eval.task_registry_name or header.eval.task).rsplit("/", 1)[-1]
    if experiment.SCORER in _scorers(header):
        design = (header.eval.metadata or {}).get(METADATA_KEY, {})
        return experiment.study_named(design.get("name", name))
    ours = [study for study in all_studies() if study.scorer in _scorers(header)]
    if len(ours) == 1:  # A user's own task that wraps ours has another name, but our scorer.
        return ours[0]
    return next((study for study in ours if study.name == name), None)


def _plainest_first(log: StudyLog) -> tuple[int, str, str, int, str, str]:
    """The order of runs. It picks the baselines, so it can't depend on which run began first."""
    place = (*all_studies(), log.study).index(log.study)
    settings = written_settings(log.settings)
    return place, log.task, log.model, len(log.settings), settings, log.version
