"""What a job will take. Calls follow from its rules, and prompt sizes from a simulated dry run."""

from dataclasses import astuple, dataclass
from statistics import fmean

from inspect_ai import Task

from rolecall.studies import CallsOf
from rolecall.suite._dry_run import MODEL, SAMPLES, DryRun, dry_run
from rolecall.suite.plan import Job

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
    return _needs(count_calls(job, task), dry_run(job, task), reply_tokens)


def _needs(calls: Range, dry: DryRun, reply_tokens: Range) -> Needs:
    sizes = dry.prompt_sizes
    # A second try, or the next turn of a game, also holds a reply.
    prompt = Range(fmean(sizes), max(sizes) + reply_tokens.most) if sizes else Range()
    return Needs(calls, calls * prompt, calls * reply_tokens)
