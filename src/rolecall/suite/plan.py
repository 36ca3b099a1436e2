"""From a preset and a user's choices to the tasks to run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from inspect_ai import Task
from inspect_ai.dataset import Sample

from rolecall.asking.ledger import Caps
from rolecall.core.arguments import one_of, refuse_unknown, some_of
from rolecall.core.errors import InputError
from rolecall.core.paths import user_path
from rolecall.engine.spec import Spec
from rolecall.engine.spec_file import read_experiment_file
from rolecall.studies import Preset, Runnable, Size, Study, all_studies
from rolecall.studies.experiment import study_named

CHANGE_RESULTS = ("temperature", "max_tokens", "reasoning_effort", "seed")
_FORMER_PRESETS = {("afb", "quick"): Size(limit=24)}
"""As they were in 0.2.0, so that a folder which was begun then can be finished."""
_GENERATION = ("temperature", "reasoning_effort")
_MOST_CELLS = 1000


@dataclass(frozen=True)
class RunOptions:
    """Which models are called, how, and for how much at most."""

    models: Sequence[str]
    log_dir: str
    results: Mapping[str, Any]
    """Inspect's options that can change results, such as `model_args` and `temperature`."""
    operation: Mapping[str, Any]
    """Those that can't, such as `max_connections`. They may differ when a run is resumed."""
    caps: Caps


@dataclass(frozen=True)
class Job:
    """One study at one size."""

    study: Runnable
    design: Size
    roles: Mapping[str, list[str]]
    """The user's model roles that this study has."""
    overridden: bool = False
    """Whether the user gave it arguments beyond the preset's."""
    cell: Mapping[str, Any] = field(default_factory=dict)
    """Its cell of a sweep: task arguments, which the design has too, and generation settings."""
    former_design: Size | None = None
    """What the same command meant in an earlier release, if that differs."""

    @property
    def generation(self) -> dict[str, Any]:
        return {name: value for name, value in self.cell.items() if name in _GENERATION}

    @property
    def name(self) -> str:
        values = ", ".join(f"{name}={value}" for name, value in self.cell.items())
        return f"{self.study.name} ({values})" if values else self.study.name

    def build(self) -> Task:
        return self.study.task(**self.design.arguments)

    def samples(self, task: Task) -> list[Sample]:
        return list(filter(self.design.keep, task.dataset))[: self.design.limit]

    def all_arguments(self) -> dict[str, Any]:
        return self.study.defaults | dict(self.design.arguments)


@dataclass(frozen=True)
class Request:
    """What `rolecall run` and `rolecall estimate` are both asked for."""

    preset: Preset = "standard"
    tasks: Sequence[str] = ()
    """Names of tasks, or experiments' files. All the built-in studies, if empty."""
    task_arguments: Mapping[str, Any] = field(default_factory=dict)
    """By `task.parameter`."""
    roles: Mapping[str, list[str]] = field(default_factory=dict)
    data_dir: str | None = None
    limit: int | None = None
    early_stop: bool = False
    margin: str | None = None
    sweeps: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """By `task.parameter`, or by a generation setting."""

    def jobs(self) -> list[Job]:
        known = {study.name: study for study in all_studies()}
        given = [name for names in self.tasks for name in _split(names)]
        files = _experiments([name for name in given if _is_file(name)])
        names = [name.removeprefix("rolecall/") for name in given if not _is_file(name)]
        if names or not files:
            names = some_of("task", names or list(known), known)
        chosen = {name: known[name] for name in names} | {n: study_named(n) for n in files}
        roles = sorted({role for study in chosen.values() for role in study.roles})
        if unknown := sorted(set(self.roles) - set(roles)):
            allowed = ", ".join(roles) or "none"
            raise InputError(f"These tasks have no model role {unknown[0]!r}. Allowed: {allowed}.")
        overrides = self._overrides(chosen)
        for name, file in files.items():
            overrides[name]["file"] = file
        if self.early_stop and not any("early_stop" in study.defaults for study in chosen.values()):
            raise InputError(f"--early-stop does not apply to {', '.join(chosen)}.")
        if self.margin is not None and not self.early_stop:
            raise InputError("--margin only works together with --early-stop.")
        if self.margin is not None and not any("margin" in s.defaults for s in chosen.values()):
            raise InputError(f"--margin does not apply to {', '.join(chosen)}.")
        return [
            self._job(study, overrides[name], cell)
            for name, study in chosen.items()
            for cell in self._cells(study, chosen, overrides[name])
        ]

    def _cells(
        self, study: Study, chosen: Mapping[str, Study], fixed: Mapping[str, Any]
    ) -> list[dict[str, Any]]:
        sweeps: dict[str, Sequence[Any]] = {}
        for key, values in sorted(self.sweeps.items()):
            owner, name = (study, key) if key in _GENERATION else _parameter("--sweep", key, chosen)
            if owner is study:
                if name in fixed or name in sweeps:
                    raise InputError(f"{key} is swept, and also set by another option.")
                sweeps[name] = values
        if (count := prod(map(len, sweeps.values()))) > _MOST_CELLS:
            raise InputError(f"The sweep has {count:,} combinations. The limit is {_MOST_CELLS:,}.")
        return [dict(zip(sweeps, cell, strict=True)) for cell in product(*sweeps.values())]

    def _overrides(self, chosen: Mapping[str, Study]) -> dict[str, dict[str, Any]]:
        overrides: dict[str, dict[str, Any]] = {name: {} for name in chosen}
        if self.data_dir is not None:
            folder = str(user_path("--data-dir", self.data_dir).resolve())
            for name, study in chosen.items():
                if "data_dir" in study.defaults:
                    overrides[name]["data_dir"] = folder
        for key, value in self.task_arguments.items():
            study, parameter = _parameter("-T", key, chosen)
            overrides[study.name][parameter] = value
        return overrides

    def _job(self, study: Study, overrides: Mapping[str, Any], cell: Mapping[str, Any]) -> Job:
        overrides = {**overrides, **{k: v for k, v in cell.items() if k not in _GENERATION}}
        design = self._sized(study, study.presets[self.preset], overrides)
        if former := _FORMER_PRESETS.get((study.name, self.preset)):
            former = self._sized(study, former, overrides)
        roles = {role: models for role, models in self.roles.items() if role in study.roles}
        return Job(study, design, roles, bool(overrides), cell, former)

    def _sized(self, study: Study, design: Size, overrides: Mapping[str, Any]) -> Size:
        stopping = {"early_stop": self.early_stop, "margin": self.margin}
        stops = {name: on for name, on in stopping.items() if on and name in study.defaults}
        limits = [limit for limit in (design.limit, self.limit) if limit is not None]
        return replace(
            design,
            arguments={**design.arguments, **stops, **overrides},
            limit=min(limits, default=None),
        )


def _parameter(option: str, key: str, chosen: Mapping[str, Study]) -> tuple[Study, str]:
    task, dot, parameter = key.partition(".")
    if not dot:
        example = "afb.draws=3" if option == "-T" else "afb.method=direct,tas or temperature=0,1"
        raise InputError(f"{option} takes task.parameter=value, such as {example}; got {key!r}.")
    study = chosen[one_of(f"The task in {option} {key}", task, chosen)]
    if (parameter := parameter.replace("-", "_")) not in study.defaults:
        refuse_unknown(study.task, {parameter: None})
    return study, parameter


def _is_file(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml"))


def _split(names: str) -> list[str]:
    return [names] if _is_file(names) and Path(names).exists() else names.split(",")


def _experiments(files: Sequence[str]) -> dict[str, str]:
    """Each file's whole path, by the name of its experiment."""
    paths: dict[str, str] = {}
    for file in files:
        path = user_path("task", file).absolute()
        name = read_experiment_file(path).parse(Spec).name
        if not path.samefile(paths.setdefault(name, str(path))):
            raise InputError(f"{paths[name]} and {path} both have the name {name}. Rename one.")
    return paths
