"""Everything that a report shows, as data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from rolecall.core.errors import InputError
from rolecall.report.comparisons import Baseline, RunComparison, against, compare
from rolecall.report.findings import Finding, findings, warnings
from rolecall.report.logs import Location, Log, Skipped, read_logs
from rolecall.studies import Study
from rolecall.studies.section import Chart, Contested

MOST_CONTESTED = 5


class _NoStudy(InputError):
    def __init__(self, message: str, skipped: list[Skipped]) -> None:
        super().__init__(message)
        self.skipped = skipped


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
    comparisons: list[RunComparison] = field(default_factory=list)
    unpaired: list[tuple[Log, str]] = field(default_factory=list)
    """The runs that have no baseline, and why."""


@dataclass
class Report:
    studies: list[StudyReport]
    skipped: list[Skipped]
    baselines: Sequence[str] = ()
    _with_decisions: bool = False

    @property
    def runs(self) -> list[RunReport]:
        return [run for study in self.studies for run in study.runs]


def build_report(
    logs: Location | Iterable[Location],
    findings_only: bool = False,
    *,
    baseline: str | Sequence[str] = (),
) -> Report:
    """From log files, folders of them, or URLs. Each log is a run of its own, never pooled.

    With a `baseline`, such as "method=direct", each run is compared with just the one that has that
    setting and is otherwise the same.
    """
    named = [baseline] if isinstance(baseline, str) else baseline
    baselines = list(dict.fromkeys(map(Baseline.parse, named)))
    found, skipped = read_logs(
        logs if isinstance(logs, Iterable) and not isinstance(logs, str) else [logs]
    )
    if not found:
        reasons = "".join(f"\n{each.location}: {each.why}." for each in skipped)
        raise _NoStudy(f"There is no log of a rolecall task to report on.{reasons}", skipped)
    chosen, unpaired = against(baselines, found) if baselines else ([], [])
    studies = [
        StudyReport(study, [_summary(log) for log in own])
        for study, own in groupby(found, key=lambda log: log.study)
    ]
    for study in [] if findings_only else studies:
        _add_details(study)
        if baselines:
            study.comparisons = [each for each in chosen if each.other.study is study.study]
            study.unpaired = [(log, why) for log, why in unpaired if log.study is study.study]
        else:
            study.comparisons = compare([run.log for run in study.runs if run.log.run.samples])
    return Report(studies, skipped, list(map(str, baselines)))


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
