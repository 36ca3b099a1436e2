"""The logs of any Inspect task, with their scores as numbers."""

import json
import math
from collections.abc import Sequence

from inspect_ai.log import EvalLog, EvalSample

from rolecall.core.arguments import instead_of
from rolecall.core.errors import InputError
from rolecall.core.seeds import content_digest
from rolecall.core.stats import Row
from rolecall.datasets.traces.outcomes import as_number, sample_scores
from rolecall.datasets.traces.transcript import BadRecord
from rolecall.report.logs import log_files, read_log
from rolecall.report.runs import TaskLog, label_runs
from rolecall.scorers.common import by_key

Scores = dict[str, dict[int, float]]
"""By sample and epoch."""


class ScoreLog(TaskLog):
    """The log of any task, with its scores as numbers."""

    def __init__(self, stored: EvalLog, cluster: str | None) -> None:
        super().__init__(stored)
        if not stored.samples:
            raise InputError(f"{self.name} holds no sample.")
        self.questions = {str(sample.id): _question_digest(sample) for sample in stored.samples}
        self.scores: dict[str, Scores] = {}
        self.faults: dict[str, str] = {}
        """By score: why it is no number."""
        self.units: dict[str, str] = {}
        """Each sample's cluster, or else the sample itself."""
        self.epochs = by_key((str(sample.id), sample.epoch) for sample in stored.samples)
        for sample in stored.samples:
            name = str(sample.id)
            self.units[name] = self._cluster_of(sample, cluster) if cluster else name
            if not (sample.error or sample.invalidation):
                self._add_scores(sample)

    def rows(self, metric: str, sample: str, unit: str) -> list[Row]:
        """One for each epoch. One that errored or has no score could have had any."""
        scores = self.scores[metric].get(sample, {})
        return [Row(unit, None, scores.get(epoch), slot=sample) for epoch in self.epochs[sample]]

    def _cluster_of(self, sample: EvalSample, key: str) -> str:
        if (value := sample.metadata.get(key)) is None:
            raise InputError(
                f"--cluster: sample {sample.id} of {self.name} has no {key!r} in its metadata. "
                f"{instead_of(key, list(sample.metadata))}"
            )
        return json.dumps(value, sort_keys=True, default=str)

    def _add_scores(self, sample: EvalSample) -> None:
        for name, value in sample_scores(sample).items():
            try:
                number = as_number(value)
            except BadRecord:
                number = math.inf
            if number is not None and math.isinf(number):
                self.faults.setdefault(name, f"{name} has the value {value!r:.60}: not a number.")
            elif number is not None:
                by_sample = self.scores.setdefault(name, {})
                by_sample.setdefault(str(sample.id), {})[sample.epoch] = number


def _question_digest(sample: EvalSample) -> bytes:
    """A digest of input and target. Choices may have been shuffled, and the target with them."""
    prompt, choices = sample.input, sample.choices or []
    lettered = {chr(ord("A") + place): choice for place, choice in enumerate(choices)}
    targets = [sample.target] if isinstance(sample.target, str) else sample.target
    text = prompt if isinstance(prompt, str) else "\n".join(message.text for message in prompt)
    return content_digest((text, sorted(choices), sorted(lettered.get(t, t) for t in targets)))


def read_score_logs(locations: Sequence[str], cluster: str | None) -> list[ScoreLog]:
    """The log at each location. All must be of the same data as the first."""
    files = []
    for location in locations:
        if len(held := log_files([location])) != 1:
            raise InputError(f"{location} holds {len(held)} logs. Name each, the baseline first.")
        files += held
    if len(files) < 2 or len(set(files)) < len(files):
        raise InputError("Name two or more logs, each once, and the baseline first.")
    first, *others = logs = [ScoreLog(read_log(file), cluster) for file in files]
    for other in others:
        different = f"{first.name} and {other.name} are of different data"
        if not (shared := [sample for sample in first.questions if sample in other.questions]):
            raise InputError(f"{different}: no id is in both.")
        if unlike := [s for s in shared if first.questions[s] != other.questions[s]]:
            raise InputError(
                f"{different}: {len(unlike)} of their {len(shared)} shared samples have another "
                f"input or target, such as {unlike[0]!r}."
            )
    label_runs(logs)
    return logs
