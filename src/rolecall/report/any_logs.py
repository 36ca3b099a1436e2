"""The scores in the log of any Inspect task, as numbers."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from inspect_ai.log import EvalLog, EvalSample

from rolecall.core.arguments import instead_of
from rolecall.core.errors import InputError
from rolecall.core.seeds import content_digest
from rolecall.datasets.traces.inspect_logs import sample_scores
from rolecall.datasets.traces.scores import as_number
from rolecall.datasets.traces.trace import BadRecord
from rolecall.report.logs import log_files, read_log
from rolecall.report.settings import generation_settings, shortened, written_settings


@dataclass
class AnyLog:
    header: EvalLog
    settings: dict[str, object]
    label: str = ""
    questions: dict[str, bytes] = field(default_factory=dict)
    """By sample: a digest of its input and target."""
    clusters: dict[str, str] = field(default_factory=dict)
    scores: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    """By score and sample, one for each epoch that has one."""
    faults: dict[str, str] = field(default_factory=dict)
    """Why a score is no number."""

    @property
    def name(self) -> str:
        return self.header.location.rsplit("/", 1)[-1]


def read_any_logs(locations: Sequence[str], cluster: str | None) -> list[AnyLog]:
    files = []
    for location in locations:
        if len(found := log_files([location])) != 1:
            raise InputError(f"{location} holds {len(found)} logs. Name each, the baseline first.")
        files += found
    if len(files) < 2 or len(set(files)) < len(files):
        raise InputError("Name two or more logs, each once, and the baseline first.")
    logs = [_read(file, cluster) for file in files]
    seen: Counter[str] = Counter()
    for log in logs:
        apart = {
            name: shortened(value)
            for name, value in log.settings.items()
            if any(other.settings.get(name) != value for other in logs)
        }
        label = log.header.eval.model + f" ({written_settings(apart)})" * bool(apart)
        seen[label] += 1
        log.label = label + f", run {seen[label]}" * (seen[label] > 1)
    return logs


def _read(file: str, cluster: str | None) -> AnyLog:
    log = read_log(file)
    spec, (sent, _) = log.eval, generation_settings(log)
    solver = {"solver": spec.solver or ", ".join(step.solver for step in log.plan.steps)}
    found = AnyLog(log, {"task": spec.task, **spec.task_args, **solver, **sent})
    for sample in log.samples or []:
        name = str(sample.id)
        found.questions[name] = _question(sample)
        if cluster:
            if (value := sample.metadata.get(cluster)) is None:
                raise InputError(
                    f"--cluster: sample {name} of {found.name} has no {cluster!r} in its metadata. "
                    f"{instead_of(cluster, list(sample.metadata))}"
                )
            found.clusters[name] = json.dumps(value, sort_keys=True, default=str)
        if not (sample.error or sample.invalidation):
            _add_scores(found, sample)
    if not found.questions:
        raise InputError(f"{found.name} holds no sample.")
    log.samples = None
    return found


def _question(sample: EvalSample) -> bytes:
    """Choices may have been shuffled, and the target's letters with them."""
    given, choices = sample.input, sample.choices or []
    lettered = {chr(ord("A") + place): choice for place, choice in enumerate(choices)}
    targets = [sample.target] if isinstance(sample.target, str) else sample.target
    text = given if isinstance(given, str) else "\n".join(each.text for each in given)
    return content_digest(
        (text, sorted(choices), sorted(lettered.get(each, each) for each in targets))
    )


def _add_scores(log: AnyLog, sample: EvalSample) -> None:
    for name, value in sample_scores(sample).items():
        try:
            number = as_number(value)
        except BadRecord:
            number = math.inf
        if number is None:
            continue
        if math.isinf(number):
            log.faults.setdefault(name, f"{name} has the value {value!r:.60}: not a number.")
        else:
            log.scores.setdefault(name, {}).setdefault(str(sample.id), []).append(number)
