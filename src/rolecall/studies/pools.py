"""For tables across runs: which runs belong together, and how their tests are shown."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

from rolecall.core.stats import Result
from rolecall.studies.section import Record, Run

_SAMPLE_SIZES = ("trials", "runs")


def pools(runs: Sequence[Run[Record]], across: str = "") -> dict[str, list[Run[Record]]]:
    """Group the runs that differ only in their model, or in the task argument `across`.

    A group is named by the settings that set it apart. Models may differ in generation settings,
    unless one model was run at several values. Of a repeated run, only the latest is kept.
    """
    swept = {
        name
        for run, other in product(runs, runs)
        for name, value in run.settings.items()
        if run.model == other.model and value != other.settings.get(name)
    }
    settings = [
        {name: run.settings.get(name) for name in sorted(swept)}
        | {**run.arguments, "simulated": run.simulated, "version": run.version}
        for run in runs
    ]
    differing = [
        name
        for name, value in settings[0].items()
        if name not in (across, *_SAMPLE_SIZES) and any(s.get(name) != value for s in settings)
    ]
    groups: dict[str, dict[object, Run[Record]]] = defaultdict(dict)
    for run, values in zip(runs, settings, strict=True):
        label = ", ".join(f"{name}={values.get(name)}" for name in differing)
        groups[label][run.model, str(values.get(across))] = run
    return {label: list(group.values()) for label, group in groups.items()}


def tested(name: str, result: Result) -> dict[str, float]:
    """A difference with its interval, and the p-value that its verdict rests on."""
    if not (result.mean and result.claim):
        return {}
    return result.mean.with_p(result.claim.p or 1).metrics(name)


def verdict(result: Result) -> str:
    """A finding may rest on the pairs won, while the interval of its size still includes 0."""
    return f"{result.verdict}, by pairs won" if result.by_wins else result.verdict
