"""What a job can find. The noise is that of a pilot run, or else of a simulated dry run."""

from dataclasses import dataclass, replace
from typing import Any

from inspect_ai import Task

from rolecall.core._analysis import Contrast
from rolecall.core._analysis.looks import LOOKS
from rolecall.core._analysis.power import Noise
from rolecall.studies.results import Run
from rolecall.suite.plan import Job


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
