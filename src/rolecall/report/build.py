"""Everything that a report shows, as data."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from rolecall.core.errors import InputError
from rolecall.report.baselines import Baseline, against
from rolecall.report.comparisons import Comparison, compare_all, compare_variants
from rolecall.report.findings import MANY_MISSING, MANY_UNREAD, Finding, findings, warnings
from rolecall.report.grid import capitalised
from rolecall.report.logs import Location, Skipped, read_logs
from rolecall.report.merged_charts import merged_charts
from rolecall.report.runs import StudyLog
from rolecall.scorers.common import by_key
from rolecall.studies import Study
from rolecall.studies.display import Chart, Contested, Point, Table

MOST_CONTESTED = 5
_MOST_SPELT_OUT = 3
BY_PAIRS = "found by counting pairs"


class RunReport:
    def __init__(self, log: StudyLog) -> None:
        self.log = log
        self.metrics = log.study.section.metrics(log.run)
        self.findings = findings(log)
        self.warnings = warnings(log, self.metrics)
        self.charts: list[Chart] = []
        self.contested: list[Contested] = []

    @property
    def name(self) -> str:
        """What sentences call its model."""
        return f"{self.log.title} (simulated)" if self.log.simulated else self.log.title

    @property
    def main_findings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.prominent]

    def unread(self, finding: Finding) -> float | None:
        """The share of replies that went unread in the finding's variant, or else in the run."""
        if not self.log.variants:
            return self.metrics.get("no_answer")
        results = self.log.results_of(self.log.variant_and_name(finding.contrast.name)[0])
        tables = (r.contrast.decisions for r in results if r.contrast.kind == "primary")
        unread = np.concatenate([[], *(table.unread[~table.cut_off] for table in tables)])
        return float(unread.mean()) if len(unread) else None

    def marks(self, finding: Finding) -> list[str]:
        """The warnings that concern this finding: another variant's missing answers do not."""
        many = (self.unread(finding) or 0) >= MANY_UNREAD
        return [mark for mark in self.warnings if many or mark != MANY_MISSING]


@dataclass
class StudyReport:
    study: Study
    runs: list[RunReport]
    overview: list[Chart] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    unpaired: list[tuple[StudyLog, str]] = field(default_factory=list)
    """The runs that have no baseline, and why."""
    planned_comparisons: bool = False
    """Whether the user asked for them, by a baseline or by variants."""

    @property
    def main_comparisons(self) -> list[Comparison]:
        """Those that the user asked for, less a variant's side effects and its equal refusals."""
        asked = self.comparisons if self.planned_comparisons else []
        effects = (each for each in asked if each.total or not each.variant)
        return [each for each in effects if each.found or "_refusal_" not in each.metric]

    @property
    def simulated(self) -> bool:
        return any(run.log.simulated for run in self.runs)

    @property
    def charts(self) -> list[Chart]:
        """The figures of its section, each with all the runs."""
        replaced = {chart.title for chart in self.overview}
        merged = merged_charts({run.log.title: run.charts for run in self.runs})
        return [*self.overview, *(chart for chart in merged if chart.title not in replaced)]

    def effect_charts(self) -> Iterator[Chart]:
        """The planned effects, in a chart for each unit. Its rows are the effects or the runs."""
        measured = ((run, f) for run in self.runs for f in run.findings if f.prominent and f.mean)
        for unit, pairs in by_key((f.contrast.unit, (run, f)) for run, f in measured).items():
            first, *others = effects = by_key((f.about, f.contrast) for _, f in pairs)
            measure, *other_measures = {finding.contrast.measure for _, finding in pairs}
            shared = "" if other_measures else f"{capitalised(measure)}: "
            by_model = len(self.runs) > len(others)
            points = []
            for run, finding in pairs:
                name, model = finding.about.removeprefix(shared), run.log.title
                row, panel = (model, name) if by_model else (name, model)
                marked = finding.verdict in ("effect found", "not valid")
                series: str = finding.verdict if marked else "no finding"
                if series == "effect found" and finding.by_wins:
                    series = BY_PAIRS
                assert finding.mean
                points.append(Point.of(series, row, finding.mean, panel))
            yield Chart(
                "dots",
                f"{self.study.section.title}: {'effects' if others else effects[first][0].name}",
                points,
                values=f"{shared}difference{' (points)' if unit == 'points' else ''}, with 95% CI",
                positions="model" if by_model else "effect",
                unit=unit,
                by_verdict=True,
            )


@dataclass
class Report:
    studies: list[StudyReport]
    skipped: list[Skipped]
    baselines: Sequence[Baseline] = ()

    @property
    def main_findings(self) -> list[tuple[RunReport, Finding]]:
        return [(run, finding) for run in self.runs for finding in run.main_findings]

    @property
    def shows_no_effect(self) -> bool:
        """Whether it has valid results, and none of them is an effect."""
        found = {finding.found for _, finding in self.main_findings if finding.has_size}
        return found == {False}

    @property
    def leading(self) -> list[tuple[RunReport, Finding]]:
        """What a summary spells out: the effects, and then the problems. In a small report, all."""
        few = len(self.main_findings) <= _MOST_SPELT_OUT
        chosen = [(run, f) for run, f in self.main_findings if few or f.needs_attention]
        return sorted(chosen, key=lambda pair: (not pair[1].found, not pair[1].needs_attention))

    @property
    def runs(self) -> list[RunReport]:
        return [run for study in self.studies for run in study.runs]


def build_report(
    logs: Location | Iterable[Location],
    findings_only: bool = False,
    *,
    baseline: str | Sequence[str] = (),
    names: Mapping[str, str] | None = None,
) -> Report:
    """The report on log files, folders of them, or URLs. Each log is a run of its own.

    With a `baseline`, such as "method=direct", each run is compared with just the one that has that
    setting and is otherwise the same. `names` gives models display names, as in
    {"openai/gpt-5.1": "GPT-5.1"}.
    """
    baselines = list(map(Baseline.parse, [baseline] if isinstance(baseline, str) else baseline))
    locations = logs if isinstance(logs, Iterable) and not isinstance(logs, str) else [logs]
    return report_on(*read_logs(locations, names), baselines, findings_only=findings_only)


def report_on(
    logs: list[StudyLog],
    skipped: list[Skipped],
    baselines: list[Baseline],
    findings_only: bool = False,
) -> Report:
    """The report on logs that have been read."""
    if not logs:
        reasons = "".join(f"\n{file.location}: {file.why}." for file in skipped)
        raise InputError(f"There is no log of a rolecall task to report on.{reasons}")
    baselines = list(dict.fromkeys(baselines))
    chosen, unpaired = against(baselines, logs)
    parts = [
        StudyReport(study, list(map(RunReport, same_study)))
        for study, same_study in groupby(logs, key=lambda log: log.study)
    ]
    for part in [] if findings_only else parts:
        section, name = part.study.section, part.study.name
        scored = [run for run in part.runs if run.log.run.samples]
        for run in scored:
            run.charts = [chart for chart in section.charts(run.log.run) if chart.points]
            contested = sorted(section.contested(run.log.run), key=lambda case: -case.disagreement)
            run.contested = contested[:MOST_CONTESTED]
        if runs := [run.log.run for run in scored]:
            part.overview = [chart for chart in section.overview(runs) if chart.points]
            part.tables = [table for table in section.tables(runs) if any(table.rows.values())]
        if baselines:
            part.comparisons = [c for c in chosen if c.other.task == name]
            part.unpaired = [(log, why) for log, why in unpaired if log.task == name]
        else:
            part.comparisons = compare_all([run.log for run in scored])
        part.comparisons[:0] = [c for run in scored for c in compare_variants(run.log)]
        part.planned_comparisons = bool(baselines) or any(run.log.variants for run in scored)
    return Report(parts, skipped, baselines)
