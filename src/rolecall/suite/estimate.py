"""What a job will take. Calls follow from its rules, and prompt sizes from a simulated dry run."""

import tempfile
from dataclasses import astuple, dataclass
from statistics import fmean

from inspect_ai import Task
from inspect_ai import eval as inspect_eval
from inspect_ai.dataset import Sample
from inspect_ai.event import ModelEvent

from rolecall.core.errors import InputError
from rolecall.studies import CallsOf
from rolecall.suite.plan import Job

DRY_RUN_SAMPLES = 8
DRY_RUN_MODEL = "sim/neutral"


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
    calls = count_calls(job, task)
    prompts = _prompt_sizes(job, task, job.samples(task))
    # A second try, or the next turn of a game, also holds a reply.
    prompt = Range(fmean(prompts), max(prompts) + reply_tokens.most) if prompts else Range()
    return Needs(calls, calls * prompt, calls * reply_tokens)


def _prompt_sizes(job: Job, task: Task, samples: list[Sample]) -> list[int]:
    with tempfile.TemporaryDirectory() as folder:
        (log,) = inspect_eval(
            task,
            model=DRY_RUN_MODEL,
            model_roles={role: [DRY_RUN_MODEL] * len(m) for role, m in job.roles.items()},
            sample_id=[str(sample.id) for sample in samples[:DRY_RUN_SAMPLES]],
            score=False,
            log_dir=folder,
            log_level="error",
            log_realtime=False,
            display="none",
        )
        if log.status != "success":
            raise InputError(
                f"the dry run failed: {log.error.message if log.error else log.status}"
            )
        events = [event for sample in log.samples or [] for event in sample.events]
    usages = (event.output.usage for event in events if isinstance(event, ModelEvent))
    return [usage.input_tokens for usage in usages if usage]
