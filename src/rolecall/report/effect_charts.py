"""The charts of a study's planned effects, across its runs."""

from rolecall.report.build import StudyReport
from rolecall.studies.section import Chart, Point

_MOST_APART = 4


def effects_charts(report: StudyReport) -> list[Chart]:
    """Several runs get a chart for each effect, unless there are many of those."""
    measured = [
        (run.log.title, finding.verdict, result.contrast, result.mean)
        for run in report.runs
        for finding in run.findings
        if (result := finding.result) and result.mean
    ]
    names, several = list(dict.fromkeys(each[2].name for each in measured)), len(report.runs) > 1
    apart = several and len(names) <= _MOST_APART
    charts = []
    for group in [[name] for name in names] if apart else [names] if names else []:
        own = [each for name in group for each in measured if each[2].name == name]
        points = [
            Point.of(
                verdict if verdict in ("effect found", "not valid") else "no finding",
                ": ".join([contrast.name] * (len(group) > 1) + [run] * several) or run,
                mean,
            )
            for run, verdict, contrast, mean in own
        ]
        unit, what = own[0][2].unit, group[0] if len(group) == 1 else "effects"
        axis = f"{what}{' (points)' * (unit == 'points')}, with 95% intervals"
        title, caption = f"{report.study.section.title}: {what}", "" if several else own[0][0]
        charts.append(Chart("dots", title, points, axis, unit=unit, caption=caption, _keyed=True))
    return charts
