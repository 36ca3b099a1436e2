"""A report's figures as tidy tables: one figure to a row."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from rolecall.core.stats import Result
from rolecall.report.build import Report, RunReport, StudyReport, build_report
from rolecall.report.comparisons import Comparison
from rolecall.report.findings import Finding
from rolecall.report.grid import safe_row
from rolecall.report.logs import Location
from rolecall.report.runs import StudyLog, TaskLog
from rolecall.report.settings import UNSET, written_settings
from rolecall.scorers.common import by_key
from rolecall.studies.display import Chart, TidyRow

if TYPE_CHECKING:
    import pandas as pd

_RUN = ("task", "model", "run", "settings", "task_version", "state", "simulated", "log")
_FIGURE = ("metric", "value", "low", "high", "p")
_CLAIM = ("checks", "contrast", "mean", "mean_low", "mean_high")
_SIZE = ("baseline_value", "run_value", "size", "size_low", "size_high", "size_p")
_CONDITIONS = ("kind", "first", "first_mean", "second", "second_mean")
_PAIRS = ("variant", "rests_on", "pairs_higher", "pairs_lower", "pairs")
_DECISION = ("epoch", "item", "condition", "step", "draw", "wording", "first_option", "answer")
_DECIDED = ("value", "cause", "finished")
TABLES: dict[str, tuple[str, ...]] = {
    "findings": (
        *_RUN,
        *_FIGURE,
        "no_answer",
        "errored",
        "verdict",
        "text",
        *_CLAIM,
        *_CONDITIONS,
        *_PAIRS,
    ),
    "metrics": (*_RUN, *_FIGURE),
    "breakdowns": (*_RUN, "chart", "series", "position", *_FIGURE),
    "comparisons": (*_RUN, "baseline", "units", *_FIGURE, "text", *_SIZE, "verdict", *_PAIRS),
    "contested": (*_RUN, "sample", "role", "verdict", "value", "text"),
    "published": ("task", "model", "metric", "value", "text"),
    "summaries": ("task", "simulated", "title", "row", *_FIGURE, "text"),
    "skipped": ("log", "text"),
    "decisions": (*_RUN, "sample", *_DECISION, *_DECIDED),
}
_NAMED = dict.fromkeys(c for name, table in TABLES.items() if name != "decisions" for c in table)
# New columns go last, so that the others keep their places.
_LATER = (*_CLAIM, *_SIZE, *_CONDITIONS, *_PAIRS, "title", "row")
COLUMNS = ("table", *(column for column in _NAMED if column not in _LATER), *_LATER)


def report_frames(
    logs: Location | Iterable[Location],
    *,
    baseline: str | Sequence[str] = (),
    names: Mapping[str, str] | None = None,
) -> "dict[str, pd.DataFrame]":
    """The report on these logs (files, folders or URLs), as a pandas frame for each table.

    The tables are `findings`, `metrics`, `breakdowns`, `comparisons`, `contested`, `published`,
    `summaries`, `skipped` and `decisions`. `baseline` and `names` are as in `build_report`.
    """
    import pandas as pd

    rows = tidy_rows(build_report(logs, baseline=baseline, names=names), with_decisions=True)
    tables = by_key((row.pop("table"), row) for row in map(safe_row, rows))
    return {
        name: pd.DataFrame(tables.get(name), columns=figure_columns(first, tables.get(name, [])))
        for name, first in TABLES.items()
    }


def tidy_rows(report: Report, with_decisions: bool = False) -> list[TidyRow]:
    rows = [row for study in report.studies for row in _study_rows(study)]
    rows += [{"table": "skipped", "log": s.location, "text": s.why} for s in report.skipped]
    rows += decision_rows(report) if with_decisions else []
    return sorted(rows, key=lambda row: list(TABLES).index(row["table"]))


def figure_columns(first: Sequence[str], rows: Iterable[TidyRow]) -> list[str]:
    """The `first` columns, and then those that only some tasks have."""
    return list(dict.fromkeys([*first, *(column for row in rows for column in row)]))


def decision_rows(report: Report) -> Iterator[TidyRow]:
    for log in (run.log for run in report.runs):
        about_run = {"table": "decisions", **_identity(log)}
        for sample in sorted(log.run.samples, key=lambda sample: (sample.id, sample.epoch)):
            about = about_run | {"sample": sample.id, "epoch": sample.epoch, **sample.tags}
            for decision in log.study.section.decisions(sample.record):
                yield about | decision | {"item": str(decision.get("item", sample.id))}


def folded(metrics: Mapping[str, float]) -> list[TidyRow]:
    """A log's metrics, with `x_low`, `x_high` and `x_p` on the row of `x`."""
    parts = ("low", "high", "p")
    attached = {f"{name}_{part}" for name in metrics for part in parts}
    return [
        {"metric": name, "value": value, **{part: metrics.get(f"{name}_{part}") for part in parts}}
        for name, value in metrics.items()
        if name not in attached
    ]


def _study_rows(report: StudyReport) -> Iterator[TidyRow]:
    task = {"task": report.study.name}
    for run in report.runs:
        identity = _identity(run.log)
        yield from (identity | row for row in _run_rows(run))
    for row in _chart_rows(report.overview):
        yield task | {"simulated": report.simulated} | row
    yield from map(comparison_row, report.comparisons)
    for log, why in report.unpaired:
        yield _identity(log) | {
            "table": "comparisons",
            "verdict": "not measured",
            "text": f"Not compared: {why}.",
        }
    for table in report.tables:
        about = task | {"table": "summaries", "simulated": report.simulated, "title": table.title}
        for labels, figures in table.rows.items():
            numbers = {name: cell for name, cell in figures.items() if not isinstance(cell, str)}
            texts = [{"metric": n, "text": cell} for n, cell in figures.items() if n not in numbers]
            yield from (about | {"row": " | ".join(labels)} | r for r in folded(numbers) + texts)
    published = [*report.study.section.published, *(p for t in report.tables for p in t.published)]
    for reported in {id(each): each for each in published}.values():
        source = {"table": "published", "text": f"As reported: {reported.source}"}
        for name, figures in reported.figures.items():
            for column, value in figures.items():
                yield task | source | {"model": name, "metric": column, "value": value}


def comparison_row(comparison: Comparison) -> TidyRow:
    return _identity(comparison.other) | {
        "table": "comparisons",
        "simulated": comparison.simulated,
        "baseline": comparison.baseline_variant or comparison.baseline.label,
        "units": comparison.units,
        "metric": comparison.metric,
        **(asdict(comparison.estimate) if comparison.estimate else {}),
        "text": comparison.text,
        **dict(zip(("baseline_value", "run_value"), comparison.values or (), strict=False)),
        **(comparison.size.metrics("size") if comparison.size else {}),
        "verdict": comparison.verdict,
        **({"variant": comparison.variant} if comparison.variant else {}),
        **_pairs(comparison.result, by_pairs=bool(comparison.pairs)),
    }


def _pairs(result: Result | None, by_pairs: bool) -> TidyRow:
    if result is None or result.mean is None:
        return {}
    counts = zip(("pairs_higher", "pairs_lower", "pairs"), result.pairs, strict=True)
    return {"rests_on": "pairs" if by_pairs else "mean", **dict(counts)}


def _identity(log: TaskLog) -> TidyRow:
    """The columns that say which run a row is about."""
    settings = written_settings(log.settings)
    values = (log.task, log.model, log.label, settings, log.version, log.state, log.simulated)
    row: TidyRow = dict(zip(_RUN, (*values, log.location), strict=True))
    if isinstance(log, StudyLog):
        row |= {f"task_arg_{name}": _cell(value) for name, value in log.logged_arguments.items()}
        row |= {name: _cell(value) for name, value in (UNSET | log.generation).items()}
    return row


def _cell(value: object) -> object:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def _run_rows(run: RunReport) -> Iterator[TidyRow]:
    for finding in run.findings:
        lost = {"no_answer": run.metrics.get("no_answer"), "errored": run.log.errored}
        row = {"table": "findings", **lost, **claim_of(finding), "kind": finding.contrast.kind}
        for side, (level, mean) in zip(("first", "second"), finding.means.items(), strict=False):
            row |= {side: str(level), f"{side}_mean": mean}
        if variant := run.log.variant_and_name(finding.contrast.name)[0]:
            row["variant"] = variant
        yield row | _pairs(finding, finding.by_wins)
    yield from ({"table": "metrics", **row} for row in folded(run.metrics))
    yield from _chart_rows(run.charts)
    for case in run.contested:
        about = {"table": "contested", "sample": case.sample_id, "value": case.disagreement}
        for role, (answers, reason) in case.views.items():
            yield about | {"role": role, "verdict": answers, "text": reason}


def claim_of(finding: Finding) -> TidyRow:
    name, claim, mean = finding.contrast.name, finding.claim, finding.mean
    return {
        **({"metric": finding.metric, **asdict(claim)} if claim else {}),
        "verdict": finding.verdict,
        "text": finding.sentence,
        "checks": ", ".join(finding.checks),
        **({"contrast": name} if name else {}),
        **({"mean": mean.value, "mean_low": mean.low, "mean_high": mean.high} if mean else {}),
    }


def _chart_rows(charts: Sequence[Chart]) -> Iterator[TidyRow]:
    for chart in charts:
        about = {"table": "breakdowns", "chart": chart.title, "metric": chart.values}
        for point in chart.points:
            yield about | {key: value for key, value in vars(point).items() if key != "dashed"}
