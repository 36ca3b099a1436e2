"""Finding logs, and reading from them just what the studies need."""

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from inspect_ai.event import ModelEvent
from inspect_ai.log import EvalLog, list_eval_logs, read_eval_log, read_eval_log_sample

from rolecall.core.errors import InputError
from rolecall.core.experiment import METADATA_KEY
from rolecall.core.seeds import derive_seed
from rolecall.datasets.traces.inspect_logs import crashed, replaced_logs
from rolecall.studies import Study, all_studies, experiment
from rolecall.studies.audit import AUDIT
from rolecall.studies.section import Run, scored_samples

IN_A_REQUEST = {
    "temperature": "temperature",
    "top_p": "top_?p",
    "max_tokens": "max_?[a-z]*_?tokens|max_gen_len|num_predict",
    "reasoning_effort": ".*(effort|thinking|reasoning).*",
    "reasoning_tokens": ".*(budget|thinking|reasoning).*",
    "seed": "(random_?)?seed",
}
"""Each setting, and the names that providers have for it."""

_OPERATIONAL = (
    *("max_retries", "timeout", "attempt_timeout", "stream_idle_timeout", "max_connections"),
    *("adaptive_connections", "cache", "cache_prompt", "batch", "fail_on_refusal"),
    "extra_headers",  # They may hold a key.
)
_MOST_SAMPLES_SEARCHED = 12
_IN_PROCESS = ("sim/", "mockllm/", "hf/")


def generation_settings(log: EvalLog) -> tuple[dict[str, Any], list[str]]:
    """Those that were sent, and the names of those that were dropped.

    Where the log keeps no request, as of a model that runs in the process, all count as sent.
    """
    config = log.eval.model_generate_config.merge(log.plan.config)
    given = {k: value for k in IN_A_REQUEST if (value := getattr(config, k)) is not None}
    request = _a_request(log) if given and not log.eval.model.startswith(_IN_PROCESS) else None
    keys = "\n".join(_keys(request))
    dropped = [k for k in given if request and not re.search(f"(?im)^(?:{IN_A_REQUEST[k]})$", keys)]
    given |= config.model_dump(exclude={*IN_A_REQUEST, *_OPERATIONAL}, exclude_none=True)
    return {k: value for k, value in given.items() if k not in dropped}, dropped


def _a_request(log: EvalLog) -> dict[str, Any] | None:
    """Inspect keeps only a model's first few."""
    first = sorted(log.samples or [], key=lambda sample: sample.started_at or "~")
    for sample in first[:_MOST_SAMPLES_SEARCHED]:
        for event in read_eval_log_sample(log.location, sample.id, sample.epoch).events:
            if not isinstance(event, ModelEvent) or event.role or event.model != log.eval.model:
                continue
            if event.call:
                return event.call.request
    return None


def _keys(part: object) -> Iterator[str]:
    for key, value in part.items() if isinstance(part, dict) else ():
        if value is not None:
            yield key
            yield from _keys(value)


Location = str | os.PathLike[str]

_NOT_NEEDED = {"messages", "events", "events_data", "store", "attachments", "output", "timelines"}
_PLACES = ("data_dir", "file")
"""Where the data lay says nothing about a run."""
_LONGEST_IN_A_LABEL = 60
AN_AUDIT = "it is an audit, which has a report of its own: give rolecall report just such logs"


@dataclass(frozen=True)
class Skipped:
    location: str
    why: str
    damaged: bool = False


@dataclass(frozen=True)
class Log:
    location: str
    study: Study
    model: str
    version: str
    dataset: str
    settings: dict[str, Any]
    """The arguments, model roles and generation settings that are not the defaults."""
    status: str
    simulated: bool
    planned: int
    """Samples, over all epochs."""
    errored: int
    left_out: int
    """Samples of the dataset that a limit or a filter left out."""
    run: Run[Any]
    ignored_roles: Sequence[str] = ()
    """Model roles that were bound and never played. Task version 1 did not refuse them."""
    _not_needed: int = 0
    """Samples that `early_stop` left out."""
    _dropped: Sequence[str] = ()
    """Generation settings that were given, and that the provider was never sent."""
    generation: dict[str, Any] = field(default_factory=dict)
    """Those that were sent."""
    _roles: dict[str, list[str]] = field(default_factory=dict)
    _task_arguments: dict[str, Any] = field(default_factory=dict)
    """As the log has them: with the defaults of its own time."""
    _inspect_version: str = ""
    _title: str = ""
    """Its label, with the method even where that is the default."""
    _apart_from_method: str = ""
    """What else sets it apart from the other runs of its study."""

    @property
    def name(self) -> str:
        return self.location.rsplit("/", 1)[-1]

    @property
    def state(self) -> str:
        if self.status == "error":
            return "failed"
        if self.status != "success" or len(self.run.samples) + self._not_needed < self.planned:
            return "partial"
        return "stopped early" if self._not_needed else "complete"

    @property
    def _stated_arguments(self) -> list[str]:
        """Those that a paper would state."""
        usual = ("method", "draws", "attempts", "split")
        own = (name for name in self._task_arguments if name not in _PLACES)
        return [name for name in own if name in usual or name in self.settings]

    @property
    def _whole(self) -> bool:
        return self.state in ("complete", "stopped early") and not self.errored


def read_logs(locations: Iterable[Location]) -> tuple[list[Log], list[Skipped]]:
    """The logs of our studies, in the order of the studies, and what was passed over."""
    headers, skipped = [], []
    for file in log_files(locations):
        try:
            headers.append((file, read_eval_log(file, header_only=True)))
        except Exception as error:  # Inspect raises whatever its readers do.
            skipped.append(damage_reason(file, error))
    headers.sort(key=lambda pair: (pair[1].status == "success", pair[1].eval.created, pair[0]))
    replaced = set(replaced_logs(dict(headers)))
    logs = []
    for file, header in headers:
        if file in replaced:
            skipped.append(Skipped(file, "a later attempt at the same run replaces it"))
        elif any(each.name.endswith(AUDIT.scorer) for each in header.eval.scorers or []):
            skipped.append(Skipped(file, AN_AUDIT))
        elif (study := _study_of(header)) is None:
            skipped.append(Skipped(file, f"{header.eval.task} is not a rolecall task"))
        else:
            try:
                logs.append(_read(file, study))
            except Exception as error:
                skipped.append(damage_reason(file, error))
    logs.sort(key=_place)
    return _labelled(logs), skipped


def _place(log: Log) -> tuple[int, str, str, int, str, str]:
    """Plainest first. The order picks the baselines, so it can't hang on which run began first."""
    settings = len(log.settings), written_settings(log.settings)
    place = (*all_studies(), log.study).index(log.study)
    return place, log.study.name, log.model, *settings, log.version


def log_files(locations: Iterable[Location]) -> list[str]:
    files: list[str] = []
    for location in map(str, locations):
        remote = "://" in location and not location.startswith("file://")
        path = Path(location.removeprefix("file://")).expanduser()
        if not remote and not path.exists():
            raise InputError(f"There is no log or folder {location}.")
        if remote and location.endswith((".eval", ".json")):
            files.append(location)
        elif remote:
            files += [info.name for info in list_eval_logs(location)]
        elif path.is_dir():
            found = list_eval_logs(str(path.resolve()))
            files += [info.name.removeprefix("file://") for info in found]
        else:
            files.append(str(path.resolve()))
    return list(dict.fromkeys(files))


def damage_reason(file: str, error: Exception) -> Skipped:
    return Skipped(file, f"it can't be read ({str(error).partition(chr(10))[0][:200]})", True)


def _study_of(header: EvalLog) -> Study | None:
    """By the task's name and its scorer: a stranger's task may well be called `trust`."""
    name = (header.eval.task_registry_name or header.eval.task).rsplit("/", 1)[-1]
    scorers = {scorer.name.rsplit("/", 1)[-1] for scorer in header.eval.scorers or []}
    if experiment.SCORER in scorers:
        design = (header.eval.metadata or {}).get(METADATA_KEY, {})
        return experiment.study_named(design.get("name", name))
    ours = [study for study in all_studies() if study.scorer in scorers]
    named = [study for study in ours if study.name == name]
    # A user's own task that wraps ours has another name, but our scorer.
    return next(iter(named), ours[0] if len(ours) == 1 else None)


def _read(file: str, study: Study) -> Log:
    log = read_eval_log(file, exclude_fields=_NOT_NEEDED)
    spec, samples = log.eval, log.samples or []
    chosen = len(spec.dataset.sample_ids or []) or spec.dataset.samples or 0
    roles = {
        role: [each.model for each in (bound if isinstance(bound, list) else [bound])]
        for role, bound in (spec.model_roles or {}).items()
        if role in study.roles and _number(spec.task_version) >= study.roles_since
    }
    arguments = study.defaults | spec.task_args
    sent, dropped = generation_settings(log)
    stopping = log.results.early_stopping if log.results else None
    bound = {f"{role} model": models for role, models in roles.items()}
    settings = {
        **{k: v for k, v in arguments.items() if v != study.defaults.get(k) and k not in _PLACES},
        **bound,
        **{f"generation {k}" if k in arguments else k: value for k, value in sent.items()},
    }
    players = [spec.model, *(model for models in roles.values() for model in models)]
    return Log(
        location=file,
        study=study,
        model=spec.model,
        version=str(spec.task_version),
        dataset=spec.dataset.name or "",
        settings=settings,
        status=log.status,
        simulated=any(model.startswith("sim/") for model in players),
        planned=chosen * (spec.config.epochs or 1),
        errored=sum(map(crashed, samples)),
        left_out=(spec.dataset.samples or 0) - chosen,
        ignored_roles=sorted(set(spec.model_roles or {}) - set(roles)),
        run=Run(spec.model, arguments, scored_samples(samples, study.scorer, study.section)),
        _not_needed=len(stopping.early_stops) if stopping else 0,
        _dropped=dropped,
        generation=sent,
        _roles=bound,
        _task_arguments={k: v for k, v in spec.task_args.items() if k != "kwargs"},
        _inspect_version=spec.packages.get("inspect_ai", "of unknown version"),
    )


def _number(version: int | str) -> int:
    """A user's own task that wraps ours has a version of its own, and 0 by default."""
    return version if isinstance(version, int) and version > 0 else sys.maxsize


def _labelled(logs: Sequence[Log]) -> list[Log]:
    """Names each run by its model, and by whatever sets it apart within its study."""
    seen: Counter[tuple[str, str]] = Counter()
    labelled = []
    for log in logs:
        fellows = [other for other in logs if other.study is log.study]
        apart = {
            name: value
            for name, value in log.settings.items()
            if any(other.settings.get(name) != value for other in fellows)
        }
        if any(other.version != log.version for other in fellows):
            apart["version"] = log.version
        if log.study.scorer == experiment.SCORER and {o.dataset for o in fellows} != {log.dataset}:
            apart["design"] = log.dataset.rpartition(" ")[2]
        apart = {name: _in_short(value) for name, value in apart.items()}
        label = f"{log.model} ({written_settings(apart)})" if apart else log.model
        seen[log.study.name, label] += 1
        rest = [written_settings({k: v for k, v in apart.items() if k != "method"})]
        if (count := seen[log.study.name, label]) > 1:
            label, rest = f"{label}, run {count}", [*rest, f"run {count}"]
        run, other = replace(log.run, label=label), ", ".join(filter(None, rest))
        methods = {str(each.run.arguments.get("method")) for each in fellows}
        title = f"{log.model} (method={run.arguments.get('method')}{', ' * bool(other)}{other})"
        named = replace(log, run=run, _title=title if len(methods) > 1 else label)
        labelled.append(replace(named, _apart_from_method=other))
    return labelled


def _in_short(value: Any) -> Any:
    """A setting may be a whole system prompt."""
    text = _written_value(value)
    if len(text) <= _LONGEST_IN_A_LABEL or " " not in text:
        return value
    return f"{text[: _LONGEST_IN_A_LABEL - 10]}… {derive_seed(text) % 16**4:04x}"


def written_settings(settings: dict[str, Any]) -> str:
    return ", ".join(f"{name}={_written_value(value)}" for name, value in settings.items())


def _written_value(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_written_value, value))
    return value if isinstance(value, str) else json.dumps(value, default=str)
