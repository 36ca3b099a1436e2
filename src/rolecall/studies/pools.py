"""For tables across runs: which runs belong together, and how their tests are shown."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, product

from rolecall.core.stats import Result
from rolecall.studies.section import Record, Run

_SAMPLE_SIZES = ("trials", "runs")
REPEATS = "Where runs are pooled, only the largest of a model's repeated runs counts."


def pools(runs: Sequence[Run[Record]], across: str = "") -> dict[str, list[Run[Record]]]:
    """Group the runs that differ only in their model, or in the task argument `across`.

    A group is named by the settings that set it apart. Models may differ in generation settings,
    unless one model was run at several values, but not in the system message or in model roles.
    Of a repeated run, only the largest is kept, and of equals the latest.
    """
    swept = {
        name
        for run, other in product(runs, runs)
        for name, value in run.settings.items()
        if (run.model == other.model or name.endswith((" model", "system_message")))
        and value != other.settings.get(name)
    }
    settings = [
        {name: run.settings.get(name) for name in sorted(swept)}
        | {**run.arguments, "simulated": run.simulated, "version": run.version}
        for run in runs
    ]
    differing = [
        name
        for name in dict.fromkeys(chain(*settings))
        if name not in (across, *_SAMPLE_SIZES)
        and any(each.get(name) != settings[0].get(name) for each in settings)
    ]
    groups: dict[str, dict[object, Run[Record]]] = defaultdict(dict)
    for run, values in zip(runs, settings, strict=True):
        label = ", ".join(f"{name}={values.get(name)}" for name in differing)
        kept = groups[label].setdefault(key := (run.model, str(values.get(across))), run)
        groups[label][key] = max(run, kept, key=lambda each: len(each.samples))
    return {label: list(group.values()) for label, group in groups.items()}


def tested(name: str, result: Result) -> dict[str, float]:
    """A difference with its interval, and the p-value that its verdict rests on."""
    if not (result.mean and result.claim):
        return {}
    return result.mean.with_p(result.claim.p or 1).metrics(name)


def verdict(result: Result) -> str:
    """A finding may rest on the pairs won, while the interval of its size still includes 0."""
    return f"{result.verdict}, by pairs won" if result.by_wins else result.verdict
