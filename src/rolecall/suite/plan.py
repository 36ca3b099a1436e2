"""From a preset and a user's choices to the tasks to run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from inspect_ai import Task
from inspect_ai.dataset import Sample

from rolecall.core.arguments import one_of, refuse_unknown, some_of
from rolecall.core.errors import InputError
from rolecall.core.paths import user_path
from rolecall.studies import Design, Preset, Study, all_studies


@dataclass(frozen=True)
class Job:
    """One study at one size."""

    study: Study
    design: Design
    roles: Mapping[str, list[str]]
    """The user's model roles that this study has."""
    overridden: bool = False
    """Whether the user gave it arguments beyond the preset's."""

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
    """All, if empty."""
    task_arguments: Mapping[str, Any] = field(default_factory=dict)
    """By `task.parameter`."""
    roles: Mapping[str, list[str]] = field(default_factory=dict)
    data_dir: str | None = None
    limit: int | None = None

    def jobs(self) -> list[Job]:
        known = {study.name: study for study in all_studies()}
        given = [name.removeprefix("rolecall/") for each in self.tasks for name in each.split(",")]
        chosen = {name: known[name] for name in some_of("task", given or list(known), known)}
        roles = sorted({role for study in chosen.values() for role in study.roles})
        if unknown := sorted(set(self.roles) - set(roles)):
            allowed = ", ".join(roles) or "none"
            raise InputError(f"These tasks have no model role {unknown[0]!r}. Allowed: {allowed}.")
        overrides = self._overrides(chosen)
        return [self._job(study, overrides[name]) for name, study in chosen.items()]

    def _overrides(self, chosen: Mapping[str, Study]) -> dict[str, dict[str, Any]]:
        overrides: dict[str, dict[str, Any]] = {name: {} for name in chosen}
        if self.data_dir is not None:
            folder = str(user_path("--data-dir", self.data_dir).resolve())
            for name, study in chosen.items():
                if "data_dir" in study.defaults:
                    overrides[name]["data_dir"] = folder
        for key, value in self.task_arguments.items():
            task, dot, parameter = key.partition(".")
            if not dot:
                raise InputError(
                    f"-T takes task.parameter=value, such as afb.draws=3; got {key!r}."
                )
            study = chosen[one_of(f"The task in -T {key}", task, chosen)]
            if parameter not in study.defaults:
                refuse_unknown(study.task, {parameter: value})
            overrides[study.name][parameter] = value
        return overrides

    def _job(self, study: Study, overrides: Mapping[str, Any]) -> Job:
        design = study.presets[self.preset]
        limits = [limit for limit in (design.limit, self.limit) if limit is not None]
        design = replace(
            design, arguments={**design.arguments, **overrides}, limit=min(limits, default=None)
        )
        roles = {role: models for role, models in self.roles.items() if role in study.roles}
        return Job(study, design, roles, overridden=bool(overrides))
