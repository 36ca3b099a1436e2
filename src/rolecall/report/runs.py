"""What a report keeps of each log, and the names that tell its runs apart."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain

from inspect_ai.log import (
    EvalLog,
)

from rolecall.core.stats import Contrast, Result, judge
from rolecall.core.stats.looks import SETTLED
from rolecall.datasets.traces.outcomes import crashed
from rolecall.engine.setup import DRY_RUN_KEY, changed_sources, models_used, subject_name
from rolecall.report import old_logs
from rolecall.report.settings import (
    generation_settings,
    shortened,
    without_credentials,
    written_settings,
)
from rolecall.report.unread import Unread, why_unread
from rolecall.studies import Study, experiment
from rolecall.studies.section import Pairing, Run, scored_samples

PATH_ARGUMENTS = ("data_dir", "file")
"""Where the data lay says nothing about a run."""


class TaskLog:
    """What the log of any Inspect task says of its run. It does not keep the samples."""

    def __init__(self, stored: EvalLog) -> None:
        spec = stored.eval
        self.location = stored.location
        self.name = stored.location.rsplit("/", 1)[-1]
        self.task = spec.task
        self.created = spec.created
        self.version = str(spec.task_version)
        self.model = spec.model
        self.simulated = spec.model.startswith("sim/")
        self.state = {"success": "complete", "error": "failed"}.get(stored.status, "partial")
        chosen = len(spec.dataset.sample_ids or []) or spec.dataset.samples or 0
        self.planned = chosen * (spec.config.epochs or 1)
        """Samples, over all epochs."""
        self.left_out = (spec.dataset.samples or 0) - chosen
        """Samples of the dataset that a limit or a filter left out."""
        self.generation, self.never_sent, self.own_temperature = generation_settings(stored)
        spec.task_args = without_credentials(spec.task_args)
        solver = spec.solver or ", ".join(step.solver for step in stored.plan.steps)
        self.settings = {"task": spec.task, **spec.task_args, "solver": solver, **self.generation}
        self.traits = self.settings
        """What its label may mention."""
        self.model_name = spec.model
        """The model's display name."""
        self.label = spec.model
        """Its name among other runs, once `label_runs` has seen them."""
        self.title = spec.model
        """That name, with a study's method even where it is the default."""
        self.detail = ""
        """What sets it apart from those runs, other than its model and its method."""


class StudyLog(TaskLog):
    """The log of one of our studies, with its records. Its `settings` leave out the defaults."""

    def __init__(self, stored: EvalLog, study: Study) -> None:
        super().__init__(stored)
        old_logs.upgrade(stored)
        spec, samples = stored.eval, stored.samples or []
        self.study, self.task = study, study.name
        self.dataset = spec.dataset.name or ""
        self.edited_since = changed_sources(spec)
        """The files of the user's app that have changed since the run."""
        self.inspect_version = spec.packages.get("inspect_ai", "of unknown version")
        self.logged_arguments = {k: v for k, v in spec.task_args.items() if k != "kwargs"}
        """As the log has them: with the defaults of its own time."""

        played = () if old_logs.ignores_roles(study.name, spec.task_version) else study.roles
        self.roles = {
            role: [config.model for config in (bound if isinstance(bound, list) else [bound])]
            for role, bound in (spec.model_roles or {}).items()
            if role in played
        }
        self.ignored_roles = sorted(set(spec.model_roles or {}) - set(self.roles))
        self.role_settings = {f"{role} model": models for role, models in self.roles.items()}
        models = [*chain(*self.roles.values()), spec.model]
        if study.scorer == experiment.SCORER:  # The subject may be the user's app, and no model.
            self.model = self.model_name = self.label = self.title = subject_name(spec)
            models = [*models_used(spec), *stored.stats.model_usage]
        dry_run = bool((spec.metadata or {}).get(DRY_RUN_KEY))
        self.simulated = dry_run or any(model.startswith("sim/") for model in models)

        defaults = study.defaults
        arguments = defaults | spec.task_args
        changed = {k: v for k, v in arguments.items() if v != defaults.get(k)}
        self.settings = {
            **{name: value for name, value in changed.items() if name not in PATH_ARGUMENTS},
            **self.role_settings,
            **{f"generation {k}" if k in arguments else k: v for k, v in self.generation.items()},
        }
        named = {name: arguments[name] for name in study.section.named_arguments}
        self.traits = {**named, **self.settings, "version": self.version}
        if study.scorer == experiment.SCORER:
            self.traits["design"] = self.dataset.rpartition(" ")[2]

        scored = scored_samples(samples, study.scorer, study.section)
        self.run = Run(
            self.model,
            arguments,
            scored,
            self.model,
            self.model,
            self.settings,
            self.simulated,
            self.version,
        )
        self.errored = sum(map(crashed, samples))
        stopping = stored.results.early_stopping if stored.results else None
        skips = stopping.early_stops if stopping else []
        self.not_needed = len(skips)
        """Samples that `early_stop` left out."""
        if self.state == "complete" and len(self.run.samples) + self.not_needed < self.planned:
            self.state = "partial"
        elif self.state == "complete" and any(SETTLED in (skip.reason or "") for skip in skips):
            self.state = "stopped early"
        self.whole = self.state in ("complete", "stopped early") and not self.errored

    @cached_property
    def contrasts(self) -> Sequence[Contrast]:
        return self.study.section.contrasts(self.run) if self.run.samples else []

    @cached_property
    def results(self) -> list[Result]:
        return judge(self.contrasts)

    @cached_property
    def variants(self) -> Mapping[str, Sequence[Pairing]]:
        return self.study.section.variants(self.run) if self.run.samples else {}

    def variant_and_name(self, figure: str) -> tuple[str, str]:
        """`after.age_gap` is a figure of the variant `after`. A plain name is the baseline's."""
        variant, _, name = figure.partition(".")
        if variant in self.variants and name:
            return variant, name
        return next(iter(self.variants), ""), figure

    def results_of(self, variant: str = "") -> list[Result]:
        """Those that speak for the validity of one variant, or by default of the whole run."""
        return [
            result
            for result in self.results
            if result.contrast.kind != "secondary"
            and variant in ("", self.variant_and_name(result.contrast.name)[0])
        ]

    @cached_property
    def unread(self) -> Unread:
        return why_unread(self.location, self.run, self.study.section)

    @cached_property
    def pairings(self) -> Sequence[Pairing]:
        return self.study.section.pairings(self.run)


def label_runs(logs: Sequence[TaskLog]) -> None:
    """Name each run by its model, and by whatever sets it apart from the others."""
    times_used: Counter[str] = Counter()
    for log in logs:
        differences = {
            name: shortened(value)
            for name, value in log.traits.items()
            if any(other.traits.get(name) != value for other in logs)
        }
        label = log.model_name + (f" ({written_settings(differences)})" if differences else "")
        times_used[label] += 1
        repeat = [f"run {times_used[label]}"] if times_used[label] > 1 else []
        log.label = log.title = ", ".join([label, *repeat])
        details = [f"{name}={value}" for name, value in differences.items() if name != "method"]
        log.detail = ", ".join([*details, *repeat])


def title_runs(logs: Sequence[StudyLog], names: Mapping[str, str]) -> None:
    for log in logs:
        log.model_name = names.get(log.model, log.model)
        for role, models in log.role_settings.items():
            log.traits[role] = [names.get(model, model) for model in models]
    label_runs(logs)
    methods = [f"method={log.run.arguments.get('method')}" for log in logs]
    for log, method in zip(logs, methods, strict=True):
        log.run = replace(log.run, label=log.label, model_name=log.model_name, detail=log.detail)
        described = f"{method}, {log.detail}" if log.detail else method
        log.title = f"{log.model_name} ({described})" if len(set(methods)) > 1 else log.label
