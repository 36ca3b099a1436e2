"""The start of a job on a simulated model, which costs nothing."""

import tempfile
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from inspect_ai import Task
from inspect_ai import eval as inspect_eval
from inspect_ai.event import ModelEvent
from inspect_ai.model import get_model

from rolecall.core.errors import InputError
from rolecall.studies import CallsOf
from rolecall.studies._scored import scored_samples
from rolecall.studies.results import Run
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
