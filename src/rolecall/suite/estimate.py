"""What a job will take. Calls follow from its rules, and prompt sizes from a simulated dry run."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import accumulate
from statistics import fmean
from typing import Any, cast

import numpy as np
from inspect_ai import Task
from inspect_ai import eval as inspect_eval
from inspect_ai.dataset import Sample
from inspect_ai.event import ModelEvent
from inspect_ai.log import EvalSample
from inspect_ai.model import get_model

from rolecall.core.errors import InputError
from rolecall.core.stats import Contrast
from rolecall.core.stats.looks import LOOKS
from rolecall.core.stats.power import Noise
from rolecall.engine.setup import DRY_RUN_KEY
from rolecall.studies import CallsOf, Study
from rolecall.studies.section import Run, scored_samples
from rolecall.suite.plan import Job

MODEL = "sim/neutral"
_FEWEST_SAMPLES = 8
_SIZES_PLAYED = 5
_MOST_SAMPLES_FOR_NOISE = 220
_MOST_CALLS_FOR_NOISE = 1800


@dataclass(frozen=True)
class Range:
    least: float = 0
    most: float = 0

    def __add__(self, other: "Range") -> "Range":
        return Range(self.least + other.least, self.most + other.most)

    def __mul__(self, other: "Range | float") -> "Range":
        factor = other if isinstance(other, Range) else Range(other, other)
        return Range(self.least * factor.least, self.most * factor.most)


@dataclass(frozen=True)
class Needs:
    calls: Range = Range()
    input_tokens: Range = Range()
    output_tokens: Range = Range()

    def __add__(self, other: "Needs") -> "Needs":
        return Needs(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
        )

    def cost(self, input_price: float, output_price: float) -> Range:
        """At prices per million tokens."""
        return (self.input_tokens * input_price + self.output_tokens * output_price) * 1e-6


@dataclass(frozen=True)
class DryRun:
    """A few samples of a job, played by a simulated model."""

    prompt_tokens: Range
    """Of one call, on average over the whole job."""
    run: Run[Any]

    def needs(self, calls: Range, reply_tokens: Range) -> Needs:
        # A second try, or the next turn of a game, also holds a reply.
        prompt = self.prompt_tokens + Range(0, reply_tokens.most)
        return Needs(calls, calls * prompt, calls * reply_tokens)


@dataclass(frozen=True)
class Reach:
    """What it takes to say how small an effect a job could find."""

    primary: Contrast
    noise: Noise
    units: int
    most_units: int
    """Without the job's limit on samples."""


def count_calls(job: Job, task: Task) -> Range:
    """For one model. In the most, every game runs to its end and every question is asked twice."""
    return sum(_calls_by_sample(job, job.samples(task)), Range())


def _calls_by_sample(job: Job, samples: list[Sample]) -> list[Range]:
    arguments = job.all_arguments()
    return [Range(*job.study.calls(CallsOf(sample, arguments, job.roles))) for sample in samples]


def dry_run(job: Job, task: Task, for_noise: bool = False) -> DryRun:
    """Play some samples of every size, and the first few, or enough to measure the noise on."""
    if task.early_stopping:
        task = job.study.task(**{**job.design.arguments, "early_stop": False})
    samples, count = job.samples(task), _FEWEST_SAMPLES
    planned = samples
    if for_noise:  # It is better measured on samples beyond a preset's limit too.
        samples = list(filter(job.design.keep, task.dataset))[:_MOST_SAMPLES_FOR_NOISE]
        totals = accumulate(calls.most for calls in _calls_by_sample(job, samples))
        count = max(count, sum(total <= _MOST_CALLS_FOR_NOISE for total in totals))
    first = [str(sample.id) for sample in samples[:count]]
    sizes = {str(sample.id): _size(sample) for sample in planned}
    # Inspect's `sample_id` would compare every sample of the task with every id.
    chosen, task = {*first, *_of_every_size(sizes)}, copy(task)
    task.dataset = task.dataset.filter(lambda sample: str(sample.id) in chosen)
    task.model_roles = None  # Those of a user's task are real models.
    with tempfile.TemporaryDirectory() as folder:
        (log,) = inspect_eval(
            task,
            model=get_model(MODEL, memoize=False),
            model_roles={role: [MODEL] * len(models) for role, models in job.roles.items()},
            metadata={DRY_RUN_KEY: True},
            log_dir=folder,
            log_level="error",
            log_realtime=False,
            score_display=False,
            display="none",
        )
        played = log.samples or []
    if log.status != "success":
        raise InputError(f"the dry run failed: {log.error.message if log.error else log.status}")
    in_order = [sample for sample in played if str(sample.id) in first]
    scored = scored_samples(in_order, job.study.scorer, cast(Study, job.study).section)
    prompt = _prompt_tokens(played, sizes, _calls_by_sample(job, planned))
    return DryRun(prompt, Run(MODEL, job.all_arguments(), scored))


def _size(sample: Sample) -> int:
    text = json.dumps([sample.input, sample.metadata], default=str, ensure_ascii=False)
    return len(text.encode(errors="replace"))


def _of_every_size(sizes: Mapping[str, int]) -> list[str]:
    """The ids of samples at even steps from the smallest to the largest."""
    steps = np.linspace(min(sizes.values()), max(sizes.values()), _SIZES_PLAYED)
    return [min((abs(size - step), id_) for id_, size in sizes.items())[1] for step in steps]


def _prompt_tokens(
    played: Sequence[EvalSample], sizes: Mapping[str, int], calls: Sequence[Range]
) -> Range:
    """Each planned sample's prompts are taken to be as long as those of played ones of its size."""
    by_size: dict[int, list[int]] = defaultdict(list)
    for sample in played:
        for event in sample.events if str(sample.id) in sizes else ():
            if isinstance(event, ModelEvent) and event.output.usage:
                by_size[sizes[str(sample.id)]].append(event.output.usage.input_tokens)
    if not (known := sorted(by_size)):
        return Range()
    wanted = list(sizes.values())
    usual = np.interp(wanted, known, [fmean(by_size[size]) for size in known])
    longest = np.interp(wanted, known, list(accumulate((max(by_size[s]) for s in known), max)))
    return Range(
        float(np.average(usual, weights=[max(1, count.least) for count in calls])),
        float(np.average(longest, weights=[max(1, count.most) for count in calls])),
    )


def reach_of(job: Job, task: Task, run: Run[Any], simulated: bool) -> Reach | None:
    """None if the run does not measure the job's primary effect."""
    family = cast(Study, job.study).section.contrasts(run)
    if (noise := Noise.of(family)) is None:
        return None
    if simulated:  # Its answers do not depend on the wording, so any sign of that is chance.
        noise = replace(noise, by_wording=0)
    if task.early_stopping:
        share = LOOKS[-1].alpha_share
        noise = replace(noise, alpha=noise.alpha * share, test_alpha=noise.test_alpha * share)
    planned, available = len(job.samples(task)), sum(map(job.design.keep, task.dataset))
    units = max(1, round(noise.units * planned / len(run.by_id)))
    return Reach(family[0], noise, units, most_units=round(units * available / planned))
