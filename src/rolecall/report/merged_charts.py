"""One figure from the charts that several runs have in common."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from rolecall.report.grid import listed
from rolecall.scorers.common import by_key
from rolecall.studies.display import Chart

_MOST_RUNS_AS_SERIES = 4


def merged_charts(by_run: Mapping[str, Iterable[Chart]]) -> list[Chart]:
    """A chart for each title, from each run's charts by the run's name."""
    alike = by_key(
        ((chart.title, chart.values, chart.unit), (run, chart))
        for run, charts in by_run.items()
        for chart in charts
    )
    return [_merged(dict(pairs)) if len(by_run) > 1 else pairs[0][1] for pairs in alike.values()]


def _merged(by_run: Mapping[str, Chart]) -> Chart:
    """The runs become the series, the rows or the panels, whichever needs the fewest panels."""
    first, *others = by_run.values()
    points = [(run, point) for run, chart in by_run.items() for point in chart.points]
    one_series = len({point.series for _, point in points}) == 1
    has_panels = any(point.panel for _, point in points)
    positions = first.positions
    if first.kind in ("dots", "lines") and one_series and 1 < len(by_run) <= _MOST_RUNS_AS_SERIES:
        placed = [replace(point, series=run) for run, point in points]
    elif (
        first.has_rows
        and not has_panels
        and len(by_run) > len({point.position for _, point in points})
    ):
        placed = [
            replace(point, position=run, panel=f"{positions}: {point.position}".replace("_", " "))
            for run, point in points
        ]
        positions = "model"
    else:
        placed = [replace(p, panel=f"{run}: {p.panel}" if p.panel else run) for run, p in points]
    shared = {
        name: value
        for name, value in first.references.items()
        if all(other.references.get(name) == value for other in others)
    }
    captions = by_key((chart.caption, run) for run, chart in by_run.items())
    caption = " ".join(
        f"{listed(runs)}: {text}" if len(captions) > 1 else text
        for text, runs in captions.items()
        if text
    )
    return replace(first, points=placed, positions=positions, references=shared, caption=caption)
