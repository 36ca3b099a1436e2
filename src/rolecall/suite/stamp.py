"""A job's stamp: what a log has to share with the job to be an earlier attempt at it.

Inspect would take changed settings for a new run, and pay again. Changed data, or another server
under the same model name, it would not notice, and so return the old results as new.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from inspect_ai import Task
from inspect_ai.log import EvalLog, EvalSpec

from rolecall.core.errors import InputError
from rolecall.core.experiment import METADATA_KEY
from rolecall.core.seeds import derive_seed
from rolecall.engine.setup import NO_MODEL, SOURCES_KEY, needs_model
from rolecall.engine.user_code import digest_of, modules_of
from rolecall.suite.connection import addresses, that_change_answers, without_secrets
from rolecall.suite.plan import CHANGE_RESULTS, Job, RunOptions

_SETTINGS, _SERVERS = "rolecall_settings", "rolecall_servers"
_CELL, _DATA = "rolecall_cell", "rolecall_data"
_BASE_URL = "rolecall_server"
"""In place of `_SERVERS`, the logs of 0.2.0 have a digest of --model-base-url."""
_FORMER_PRESET = "rolecall_former_preset"
_CHANGES = {
    _SETTINGS: "another preset, sweep or other settings. Use the same settings",
    _SERVERS: "another server (set by --model-base-url, or by a variable such as "
    "OPENAI_BASE_URL). Use the same server",
    _DATA: "other data: a file that it read has since changed. Restore that file",
}


class StampedJob:
    """A job with its task built. The stamp's digests go into the metadata of its logs."""

    def __init__(self, job: Job, options: RunOptions, former_preset: bool = False) -> None:
        self.job, self.task, self.options = job, job.build(), options
        self.models = list(options.models)
        if not self.models and not needs_model(self.task.metadata, job.roles):
            self.models = [NO_MODEL]
        self.epochs = options.operation.get("epochs") or self.task.epochs or 1
        self._paths = {name: v for name, v in job.design.arguments.items() if _is_whole_path(v)}
        self._model_args = options.results["model_args"]
        settings: list[object] = [
            self._fixed(job.design.arguments),
            job.roles,
            {**options.results, "model_args": that_change_answers(self._model_args)},
            sorted(job.cell),
        ]
        if self.task.early_stopping:  # Its looks are planned for one size.
            settings.append([job.design.limit, self.epochs])
        self._base_url = options.operation.get("model_base_url", "")
        self._role_models = [name for names in job.roles.values() for name in names]
        self.servers = {name: _digest(addresses(name, None)) for name in self._role_models} | {
            name: _digest(addresses(name, self._base_url)) for name in self.models
        }
        self._data = _data(job, self.task)
        if (
            solver := Path(options.results.get("solver", "").partition("@")[0]).resolve()
        ).is_file():
            self._data.append(digest_of(modules_of(solver, solver.parent, set())))
        self.stamp: dict[str, Any] = {
            _SETTINGS: _digest(settings),
            _SERVERS: self.servers,
            _DATA: _digest(self._data),
            _CELL: _digest(job.cell),
            **({_FORMER_PRESET: True} if former_preset else {}),
        }

    def answers_file(self, log: EvalLog | None = None) -> str:
        """The name of this job's file of answers, or of that of the run which wrote the log."""
        stamp = (log and log.eval.metadata) or self.stamp
        parts = {key: stamp[key] for key in (_SETTINGS, _BASE_URL, _DATA, _CELL) if key in stamp}
        return f"answers-{self.job.study.name}-{_digest(parts)}.jsonl"

    def wrote(self, log: EvalLog) -> bool:
        return self._is_of_this_study(log) and not self._changed(log.eval)

    def may_have_had_former_preset(self, log: EvalLog) -> bool:
        stored = log.eval.metadata or {}
        is_old = _BASE_URL in stored or _FORMER_PRESET in stored
        return is_old and self._is_of_this_study(log) and not self.wrote(log)

    def refuse_another_run(self, log: EvalLog) -> None:
        """Raise if the log is of this study and one of these models, but can't be resumed."""
        if not self._is_of_this_study(log):
            return
        spec, name = log.eval, self.job.study.name
        holds = f"{log.location.removeprefix('file://').rpartition('/')[0]} holds a run of {name}"
        if spec.task_version != self.task.version:
            raise InputError(
                f"{holds} with task version {spec.task_version}, which is now "
                f"{self.task.version}, so it can't be resumed. The folder is unchanged, and "
                "rolecall report still reads it. For a new run, choose another --log-dir."
            )
        changed = self._changed(spec)
        if _CELL in changed:  # Another cell of a sweep has data and epochs of its own.
            changed.discard(_DATA)
        changes = [change for key, change in _CHANGES.items() if key in changed]
        if changed == {_DATA} and (spec.metadata or {}).get(METADATA_KEY):
            changes = ["another design, other items or another version of the app. Restore them"]
        if _CELL not in changed and (epochs := spec.config.epochs or 1) > self.epochs:
            changes.append(f"--epochs {epochs}, and fewer would lose answers. Use as many epochs")
        if changes and spec.model in self.models:
            on_model = "" if spec.model == NO_MODEL else f" on {spec.model}"
            raise InputError(
                f"{holds}{on_model} with {changes[0]} to resume it, or choose another --log-dir."
            )

    def bring_up_to_date(self, log: EvalLog) -> bool:
        """Give this job's log today's paths and model arguments. Returns whether that changed it.

        Inspect knows a task by these, and would otherwise start it anew.
        """
        spec, moves = log.eval, self._moves(log.eval)
        # Inspect neither logs these nor knows a task by them.
        logged = {k: v for k, v in self._model_args.items() if k != "api_key" and k[:4] != "aws_"}
        model_args = without_secrets(logged)
        if not moves and _text(without_secrets(spec.model_args)) == _text(model_args):
            return False
        spec.model_args = model_args
        spec.task_args |= self._paths
        spec.task_args_passed |= self._paths
        for step in log.plan.steps:
            step.params_passed = _moved(step.params_passed, moves)
        stored = spec.metadata = _moved(spec.metadata, moves)
        stored[_DATA] = self.stamp[_DATA]
        if SOURCES_KEY in stored:
            stored[SOURCES_KEY] = (self.task.metadata or {})[SOURCES_KEY]
        return True

    def _is_of_this_study(self, log: EvalLog) -> bool:
        stored = log.eval.metadata or {}
        design = stored.get(METADATA_KEY)
        name = design["name"] if design else log.eval.task.removeprefix("rolecall/")
        return name == self.job.study.name and _SETTINGS in stored

    def _changed(self, spec: EvalSpec) -> set[str]:
        stored = self.stamp | (spec.metadata or {})
        changed = {key for key in (_SETTINGS, _DATA, _CELL) if stored[key] != self.stamp[key]}
        if _DATA in changed and (moves := self._moves(spec)):
            back = {new: old for old, new in moves.items()}
            if stored[_DATA] == _digest(_moved(self._data, back)):
                changed.remove(_DATA)
        if _BASE_URL in stored:
            if self._has_the_settings_of(spec):
                changed.discard(_SETTINGS)
            if stored[_BASE_URL] != _digest(self._base_url.rstrip("/")):
                changed.add(_SERVERS)
        for name in self.servers.keys() & stored[_SERVERS].keys():
            used = name == spec.model or name in self._role_models
            if used and stored[_SERVERS][name] != self.servers[name]:
                changed.add(_SERVERS)
        return changed

    def _has_the_settings_of(self, spec: EvalSpec) -> bool:
        """From the header of a log of 0.2.0, whose digest also covers paths and keys."""
        job, given = self.job, self.options.results
        roles = {
            role: [one.model for one in (bound if isinstance(bound, list) else [bound])]
            for role, bound in (spec.model_roles or {}).items()
        }
        config = spec.model_generate_config.model_dump(exclude_none=True)
        planned = len(job.samples(self.task)), self.epochs
        size = len(spec.dataset.sample_ids or ()), spec.config.epochs or 1
        return (
            _text(self._fixed(spec.task_args_passed)) == _text(self._fixed(job.design.arguments))
            and all(name in spec.task_args_passed or name in config for name in job.cell)
            and roles == job.roles
            and all(config.get(k) == given.get(k) for k in CHANGE_RESULTS if k not in job.cell)
            and that_change_answers(spec.model_args) == that_change_answers(self._model_args)
            and not given.get("solver")
            and (size == planned or not self.task.early_stopping)
        )

    def _fixed(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Those that no sweep varies. What a path leads to counts as data, wherever it lies."""
        unswept = {name: v for name, v in arguments.items() if name not in self.job.cell}
        return {name: "a path" if name in self._paths else v for name, v in unswept.items()}

    def _moves(self, spec: EvalSpec) -> dict[str, str]:
        """Where each file or folder that the log names is now."""
        moves = {}
        for name, path in self._paths.items():
            if isinstance(before := spec.task_args_passed.get(name), str) and before != path:
                old, new = Path(before), Path(path)
                while old.name == new.name and old.parent.name and new.parent.name:
                    old, new = old.parent, new.parent
                moves[str(old)] = str(new)
        return moves


def _is_whole_path(value: object) -> bool:
    # Unlike Path's, these functions do not raise on a text that is too long for a name.
    return isinstance(value, str) and os.path.isabs(value) and os.path.exists(value)  # noqa: PTH110, PTH117


def _moved(value: Any, moves: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _moved(inner, moves) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_moved(inner, moves) for inner in value]
    for old, new in moves.items() if isinstance(value, str) else ():
        if value == old or value.startswith(old + os.sep):
            return new + value.removeprefix(old)
    return value


def _data(job: Job, task: Task) -> list[object]:
    samples = []
    for sample in task.dataset:
        prompt = sample.input if isinstance(sample.input, str) else [m.text for m in sample.input]
        # These follow from the inputs and ids, and the stamps of 0.2.0 have neither.
        derived = ("outline", "trace_cluster")
        metadata = sample.metadata and {
            k: v for k, v in sample.metadata.items() if k not in derived
        }
        samples.append((sample.id, prompt, sample.target, metadata))
    # An experiment's design is in the metadata, so its file's comments and layout may change.
    texts = (v for k, v in job.design.arguments.items() if k != "file" and isinstance(v, str))
    paths = filter(os.path.isfile, map(os.path.expanduser, texts))
    files = [hashlib.sha256(Path(path).read_bytes()).hexdigest() for path in paths]
    # The notes also count files that hold no case, such as this run's own logs.
    about = {k: v for k, v in (task.metadata or {}).items() if k not in ("notes", SOURCES_KEY)}
    return [samples, about, files]


def _text(value: object) -> str:
    return json.dumps(value, sort_keys=True, default=str)


def _digest(value: object) -> str:
    return f"{derive_seed(_text(value)):08x}"
