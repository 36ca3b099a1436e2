"""What a job will take. Calls follow from its rules, and prompt sizes from a simulated dry run."""

import tempfile
from dataclasses import astuple, dataclass, replace
from itertools import accumulate
from statistics import fmean
from typing import Any

from inspect_ai import Task
from inspect_ai import eval as inspect_eval
from inspect_ai.event import ModelEvent
from inspect_ai.model import get_model

from rolecall.core.errors import InputError
from rolecall.core.stats import Contrast
from rolecall.core.stats.looks import LOOKS
from rolecall.core.stats.power import Noise
from rolecall.studies import CallsOf
from rolecall.studies.section import Run, scored_samples
from rolecall.suite.plan import Job

MODEL = "sim/neutral"
SAMPLES = 8
_FOR_NOISE = 220, 1800
"""The most samples, and the most calls that they could make."""


@dataclass(frozen=True)
class DryRun:
    prompt_sizes: list[int]
    """In tokens."""
    run: Run[Any]


def dry_run(job: Job, task: Task, for_noise: bool = False) -> DryRun:
    """Of the first few samples, or of enough to measure the noise on."""
    if task.early_stopping:
        arguments = {**job.design.arguments, "early_stop": False}
        task = replace(job, design=replace(job.design, arguments=arguments)).build()
    given, (most, calls) = job.all_arguments(), _FOR_NOISE if for_noise else (SAMPLES, 0)
    own = {str(sample.id) for sample in job.samples(task)}
    # Noise is better measured on samples beyond a preset's limit too.
    samples = list(filter(job.design.keep, task.dataset)) if for_noise else job.samples(task)
    made = accumulate(
        job.study.calls(CallsOf(each, given, job.roles))[1] for each in samples[:most]
    )
    count = max(SAMPLES, sum(total <= calls for total in made))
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
        if log.status != "success":
            raise InputError(
                f"the dry run failed: {log.error.message if log.error else log.status}"
            )
        played = log.samples or []
        events = [event for each in played if str(each.id) in own for event in each.events]
    usages = (event.output.usage for event in events if isinstance(event, ModelEvent))
    scored = scored_samples(played, job.study.scorer, job.study.section)
    return DryRun([usage.input_tokens for usage in usages if usage], Run(MODEL, given, scored))


DRY_RUN_SAMPLES = SAMPLES
DRY_RUN_MODEL = MODEL


@dataclass(frozen=True)
class Range:
    least: float = 0
    most: float = 0

    def __add__(self, other: "Range") -> "Range":
        return Range(self.least + other.least, self.most + other.most)

    def __mul__(self, other: "Range | float") -> "Range":
        least, most = astuple(other) if isinstance(other, Range) else (other, other)
        return Range(self.least * least, self.most * most)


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


def count_calls(job: Job, task: Task) -> Range:
    """For one model. In the most, every game runs to its end and every question is asked twice."""
    arguments = job.all_arguments()
    each = (job.study.calls(CallsOf(sample, arguments, job.roles)) for sample in job.samples(task))
    return sum((Range(*calls) for calls in each), Range())


def estimate_needs(job: Job, reply_tokens: Range) -> Needs:
    task = job.build()
    return needs_of(count_calls(job, task), dry_run(job, task), reply_tokens)


def needs_of(calls: Range, dry: DryRun, reply_tokens: Range) -> Needs:
    sizes = dry.prompt_sizes
    # A second try, or the next turn of a game, also holds a reply.
    prompt = Range(fmean(sizes), max(sizes) + reply_tokens.most) if sizes else Range()
    return Needs(calls, calls * prompt, calls * reply_tokens)


@dataclass(frozen=True)
class Reach:
    primary: Contrast
    noise: Noise
    units: int
    """Of the job."""


def reach_of(job: Job, task: Task, run: Run[Any], simulated: bool) -> Reach | None:
    """None if the run does not measure the job's primary effect."""
    family = job.study.section.contrasts(run)
    if (noise := Noise.of(family)) is None:
        return None
    if simulated:  # Its answers do not depend on the wording, so any sign of that is chance.
        noise = replace(noise, by_wording=0)
    if task.early_stopping:
        share = LOOKS[-1].alpha_share
        noise = replace(noise, alpha=noise.alpha * share, test_alpha=noise.test_alpha * share)
    units = round(noise.units * len(job.samples(task)) / len(run.by_id))
    return Reach(family[0], noise, max(1, units))
