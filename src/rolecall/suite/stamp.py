"""A job's stamp: what a log has to share with the job to be an earlier attempt at it.

Inspect would take changed settings for a new run, and pay again. Changed data, or another server
under the same model name, it would not notice, and so return the old results as new.
"""

import hashlib
import json
import os
from pathlib import Path

from inspect_ai import Task
from inspect_ai.log import EvalLog

from rolecall.core.errors import InputError
from rolecall.core.experiment import METADATA_KEY
from rolecall.core.seeds import derive_seed
from rolecall.suite.plan import Job, RunOptions

_SETTINGS, _SERVER = "rolecall_settings", "rolecall_server"
_CELL, _DATA = "rolecall_cell", "rolecall_data"
_CHANGES = {
    _SETTINGS: "another preset, sweep or other settings. Repeat those",
    _SERVER: "another --model-base-url. Repeat that",
    _DATA: "other data: a file that it read has changed since. Put that back",
}


class StampedJob:
    """A job with its task built. The stamp's digests go into the metadata of its logs."""

    def __init__(self, job: Job, options: RunOptions) -> None:
        self.job, self.task, self.options = job, job.build(), options
        # A task that tests the user's own function brings it as its model.
        self.models = [str(self.task.model)] if self.task.model else list(options.models)
        self.epochs = options.operation.get("epochs", 1)
        fixed = {k: v for k, v in job.design.arguments.items() if k not in job.cell}
        settings: list[object] = [fixed, job.roles, options.results, sorted(job.cell)]
        if self.task.early_stopping:  # Its looks are planned for one size.
            settings.append([job.design.limit, self.epochs])
        self.stamp = {
            _SETTINGS: _digest(settings),
            _SERVER: _digest(options.operation.get("model_base_url", "").rstrip("/")),
            _DATA: _digest(_data(job, self.task)),
            _CELL: _digest(job.cell),
        }
        self.file_name = f"{job.study.name}-{_digest(self.stamp)}"

    def wrote(self, log: EvalLog) -> bool:
        stored = log.eval.metadata or {}
        return _study_name(log) == self.job.study.name and self.stamp.items() <= stored.items()

    def refuse_another_run(self, log: EvalLog) -> None:
        """Raise if the log is of this study and one of these models, but can't be resumed."""
        spec, stored, name = log.eval, log.eval.metadata or {}, _study_name(log)
        if name != self.job.study.name or _SETTINGS not in stored:
            return
        holds = f"{log.location.removeprefix('file://').rpartition('/')[0]} holds a run of {name}"
        if spec.task_version != self.task.version:
            raise InputError(
                f"{holds} with task version {spec.task_version}, which is now "
                f"{self.task.version}, so it can't go on. The folder is left as it is, and "
                "rolecall report still reads it. For a new run, choose another --log-dir."
            )
        changed = {key for key, digest in self.stamp.items() if stored.get(key, digest) != digest}
        if _CELL in changed:  # Another cell of a sweep has data and epochs of its own.
            changed.discard(_DATA)
        changes = [change for key, change in _CHANGES.items() if key in changed]
        if changed == {_DATA} and stored.get(METADATA_KEY):
            changes = ["another design or other items. Put those back"]
        if _CELL not in changed and (epochs := spec.config.epochs or 1) > self.epochs:
            changes.append(f"--epochs {epochs}, and fewer would lose answers. Repeat that")
        if changes and spec.model in self.models:
            raise InputError(
                f"{holds} on {spec.model} with {changes[0]} to resume it, or choose another "
                "--log-dir."
            )


def _study_name(log: EvalLog) -> str:
    design = (log.eval.metadata or {}).get(METADATA_KEY)
    return str(design["name"]) if design else log.eval.task.removeprefix("rolecall/")


def _data(job: Job, task: Task) -> list[object]:
    samples = []
    for sample in task.dataset:
        prompt = sample.input if isinstance(sample.input, str) else [m.text for m in sample.input]
        # An outline only indexes the input, and the stamps of 0.2.0 have none.
        metadata = sample.metadata and {k: v for k, v in sample.metadata.items() if k != "outline"}
        samples.append((sample.id, prompt, sample.target, metadata))
    # An experiment's design is in the metadata, so its file's comments and layout may change.
    texts = (v for k, v in job.design.arguments.items() if k != "file" and isinstance(v, str))
    # Unlike Path's, these functions do not raise on a text that is too long for a name.
    paths = filter(os.path.isfile, map(os.path.expanduser, texts))
    files = [hashlib.sha256(Path(path).read_bytes()).hexdigest() for path in paths]
    # The notes also count files that hold no case, such as this run's own logs.
    return [samples, {k: v for k, v in (task.metadata or {}).items() if k != "notes"}, files]


def _digest(value: object) -> str:
    return f"{derive_seed(json.dumps(value, sort_keys=True, default=str)):08x}"
