"""What every gate shares: what can't be checked, or is not valid, never passes."""

from collections.abc import Callable

from rolecall.core.arguments import one_of, slug
from rolecall.report.build import Report, RunReport
from rolecall.studies import all_studies

METRIC = r"\s*(?:rolecall/)?([\w-]+)\.([\w.-]+)\s*"
NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?"


def task_named(name: str) -> str:
    """A built-in study's name in any letter case. Any other may be that of an experiment."""
    return next((each.name for each in all_studies() if each.name == slug(name)), name)


def runs_of(task: str, report: Report) -> list[RunReport]:
    return [run for run in report.runs if slug(run.log.study.name) == slug(task)]


def refuse_unknown_task(option: str, task: str, report: Report) -> None:
    studies = (*all_studies(), *(each.study for each in report.studies))
    one_of(f"The task in {option}", task, dict.fromkeys(each.name for each in studies))


def failures_of(
    gate: str, task: str, report: Report, fault: Callable[[RunReport], str]
) -> list[str]:
    """`fault` says why a whole and valid run fails the gate, or nothing if it passes."""
    runs = runs_of(task, report)
    reasons = [f"{run.log.run.label}: {why}" for run in runs if (why := _unfit(run) or fault(run))]
    # A damaged log may be the very run that would have failed.
    reasons += [f"{each.location} can't be read" for each in report.skipped if each.damaged]
    if not runs:
        reasons.append(f"there is no log of {task}")
    return [f"Failed {gate}: {reason}." for reason in reasons]


def _unfit(run: RunReport) -> str:
    if not run.log._whole:
        return f"the run is not whole ({'; '.join(run.warnings)})"
    sentences = (each.sentence for each in run.findings if each.verdict == "not valid")
    return next(sentences, "").replace("Not valid:", "the run is not valid:").removesuffix(".")
