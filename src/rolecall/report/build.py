"""Everything that a report shows, as data."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby

from rolecall.core.errors import InputError
from rolecall.report.comparisons import Comparison, compare
from rolecall.report.findings import Finding, findings, warnings
from rolecall.report.logs import Location, Log, Skipped, read_logs
from rolecall.studies import Study
from rolecall.studies.results import Chart, Contested

MOST_CONTESTED = 5


@dataclass
class RunReport:
    log: Log
    metrics: dict[str, float]
    findings: list[Finding]
    warnings: list[str]
    charts: list[Chart] = field(default_factory=list)
    contested: list[Contested] = field(default_factory=list)


@dataclass
class StudyReport:
    study: Study
    runs: list[RunReport]
    overview: list[Chart] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)


@dataclass
class Report:
    studies: list[StudyReport]
    skipped: list[Skipped]

    @property
    def runs(self) -> list[RunReport]:
        return [run for study in self.studies for run in study.runs]


def build_report(logs: Location | Iterable[Location], findings_only: bool = False) -> Report:
    """From log files, folders of them, or URLs. Each log is a run of its own, never pooled."""
    found, skipped = read_logs(
        logs if isinstance(logs, Iterable) and not isinstance(logs, str) else [logs]
    )
    if not found:
        reasons = "".join(f"\n{each.location}: {each.why}." for each in skipped)
        raise InputError(f"There is no log of a rolecall task to report on.{reasons}")
    studies = [
        StudyReport(study, [_summary(log) for log in own])
        for study, own in groupby(found, key=lambda log: log.study)
    ]
    for study in [] if findings_only else studies:
        _add_details(study)
    return Report(studies, skipped)


def _summary(log: Log) -> RunReport:
    metrics = log.study.section.metrics(log.run)
    return RunReport(log, metrics, findings(log), warnings(log, metrics))


def _add_details(report: StudyReport) -> None:
    section = report.study.section
    scored = [run for run in report.runs if run.log.run.samples]
    for run in scored:
        run.charts = [chart for chart in section.charts(run.log.run) if chart.points]
        contested = sorted(section.contested(run.log.run), key=lambda case: -case.disagreement)
        run.contested = contested[:MOST_CONTESTED]
    overview = section.overview([run.log.run for run in scored]) if scored else []
    report.overview = [chart for chart in overview if chart.points]
    report.comparisons = compare([run.log for run in scored])
