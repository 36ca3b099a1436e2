"""What a job will take. Calls follow from its rules, and prompt sizes from a simulated dry run."""

import tempfile
from dataclasses import dataclass, replace
from itertools import accumulate
from statistics import fmean
from typing import Any, cast

from inspect_ai import Task
from inspect_ai import eval as inspect_eval
from inspect_ai.dataset import Sample
from inspect_ai.event import ModelEvent
from inspect_ai.model import get_model

from rolecall.core.errors import InputError
from rolecall.core.stats import Contrast
from rolecall.core.stats.looks import LOOKS
from rolecall.core.stats.power import Noise
from rolecall.studies import CallsOf, Study
from rolecall.studies.section import Run, scored_samples
from rolecall.suite.plan import Job

MODEL = "sim/neutral"
_FEWEST_SAMPLES = 8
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

    prompt_tokens: list[int]
    run: Run[Any]

    def needs(self, calls: Range, reply_tokens: Range) -> Needs:
        sizes = self.prompt_tokens
        # A second try, or the next turn of a game, also holds a reply.
        prompt = Range(fmean(sizes), max(sizes) + reply_tokens.most) if sizes else Range()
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
    """Play a study's first few samples, or enough of them to measure the noise on."""
    if task.early_stopping:
        task = job.study.task(**{**job.design.arguments, "early_stop": False})
    samples, count = job.samples(task), _FEWEST_SAMPLES
    planned = {str(sample.id) for sample in samples}
    if for_noise:  # It is better measured on samples beyond a preset's limit too.
        samples = list(filter(job.design.keep, task.dataset))[:_MOST_SAMPLES_FOR_NOISE]
        totals = accumulate(calls.most for calls in _calls_by_sample(job, samples))
        count = max(count, sum(total <= _MOST_CALLS_FOR_NOISE for total in totals))
    with tempfile.TemporaryDirectory() as folder:
        (log,) = inspect_eval(
            task,
            model=get_model(MODEL, memoize=False),
            model_roles={role: [MODEL] * len(models) for role, models in job.roles.items()},
            sample_id=[str(sample.id) for sample in samples[:count]],
            log_dir=folder,
            log_level="error",
            log_realtime=False,
            score_display=False,
            display="none",
        )
        played = log.samples or []
    if log.status != "success":
        raise InputError(f"the dry run failed: {log.error.message if log.error else log.status}")
    events = (event for sample in played if str(sample.id) in planned for event in sample.events)
    usages = (event.output.usage for event in events if isinstance(event, ModelEvent))
    scored = scored_samples(played, job.study.scorer, cast(Study, job.study).section)
    run = Run(MODEL, job.all_arguments(), scored)
    return DryRun([usage.input_tokens for usage in usages if usage], run)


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
