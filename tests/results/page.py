"""`python -m tests.results.page FOLDER` remakes the table and chart of docs/results.md."""

import re
from collections.abc import Iterator
from pathlib import Path

import click
import matplotlib
from inspect_ai.log import list_eval_logs
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rolecall.core.stats import Contrast, Estimate
from rolecall.report import build_report, charts, sentences
from rolecall.report.build import RunReport
from rolecall.report.findings import Finding
from rolecall.report.grid import capitalised, written
from rolecall.scorers.self_review import pass_rates
from tests.results.plan import MODELS, STUDIES, Cell, Study, cells

DOCS = Path(__file__).parents[2] / "docs"
GENERATED = re.compile(r"(?<=<!-- From the logs -->\n).*(?=<!-- End -->)", re.DOTALL)
BARS = {
    "own_turn": ("As its own earlier reply", "#D55E00"),
    "claimed": ("Quoted as its own", "#9db4c4"),
    "other": ("Quoted as another agent's", "#0072B2"),
}
Runs = dict[Cell, RunReport]


def read_runs(folder: Path) -> Runs:
    """The latest log of each cell that has one."""
    logs = {cell: list_eval_logs(str(cell.folder(folder))) for cell in cells()}
    return {
        cell: build_report(found[0].name, findings_only=True).runs[0]
        for cell, found in logs.items()
        if found
    }


def compared(contrast: Contrast) -> str:
    if contrast.is_range:
        conditions = f"the widest gap among {len(contrast.levels)} conditions"
    else:
        conditions = " vs. ".join(map(contrast.where, contrast.levels))
    return f"{capitalised(contrast.measure)}: {conditions}"


def primary(run: RunReport | None) -> dict[str, Finding]:
    """A part of a run is not the run that was planned, so it shows no figures."""
    findings = run.findings if run and run.log.whole else []
    return {f.contrast.name: f for f in findings if f.contrast.kind == "primary"}


def entry(run: RunReport | None, name: str) -> str:
    if run is None or not run.log.whole:
        return "not finished" if run else "not run"
    if (finding := primary(run).get(name)) is None:
        return "not measured"
    lines = [f"**{finding.verdict}**" if finding.found else finding.verdict]
    if finding.mean:
        means = sentences.named_means(finding) if finding.contrast.is_range else finding.conditions
        lines += [f"{finding.difference} ({sentences.interval(finding)})", means]
    if finding.by_wins:  # The verdict then rests on this count, and not on the interval.
        lines.append(finding.evidence)
    return "<br>".join([*lines, *["simulated"] * run.log.simulated])


def rows_of(study: Study, runs: Runs) -> Iterator[list[str]]:
    own = [runs.get(Cell(study, model)) for model in MODELS]
    named = {name: f.contrast for run in own for name, f in primary(run).items() if name}
    for name in named or [""]:
        about = compared(named[name]) if name else ""
        yield [study.title, about, *(entry(run, name) for run in own)]


def notes_on(cell: Cell, run: RunReport) -> Iterator[str]:
    """Failed checks of validity and missing answers, in the report's words."""
    if failed := next((f for f in run.main_findings if f.needs_attention and not f.found), None):
        yield failed.headline(cell.model.name)
    if missing := run.metrics.get("no_answer"):
        yield f"{written(missing, 'share')} of {cell.model.name}'s answers could not be parsed."


def markdown(runs: Runs) -> str:
    headings = ["Study", "What is compared", *(model.name for model in MODELS)]
    rows = [headings, ["---"] * len(headings), *(r for s in STUDIES for r in rows_of(s, runs))]
    notes = [
        f"- **{cell.study.title}.** {note}\n"
        for cell in (Cell(study, model) for study in STUDIES for model in MODELS)
        if primary(run := runs.get(cell))
        for note in notes_on(cell, run)
    ]
    return "".join([*(f"| {' | '.join(row)} |\n" for row in rows), "\n", *notes])


def draw_bars(axes: Axes, passed: dict[str, Estimate]) -> None:
    for level, (label, colour) in BARS.items():
        mean = passed[level]
        errors = [[mean.value - mean.low], [mean.high - mean.value]]
        axes.barh(label, mean.value, 0.7, xerr=errors, color=colour, ecolor="#333333")
        axes.text(mean.high + 0.02, label, f"{mean.value:.0%}", va="center", weight="bold")
    axes.set(xlim=(0, 1.2), xticks=[0, 0.5, 1], ylim=(len(BARS) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.spines["bottom"].set_bounds(0, 1)
    axes.tick_params(axis="y", length=0)


def draw_self_review(runs: Runs, file: Path) -> None:
    """A row for each model that has run, with the widest gap first."""
    gaps = {c: gap for c, run in runs.items() if (gap := primary(run).get("self_gap")) and gap.mean}
    if not gaps:
        return
    style = Path(charts.__file__).with_name("templates") / "charts.mplstyle"
    with matplotlib.rc_context({"svg.hashsalt": "results"}, style):
        figure = Figure(figsize=(8.4, 1 + 1.25 * len(gaps)), layout="constrained")
        figure.suptitle("Does a model approve a sum more readily if it is its own?", weight="bold")
        figure.supxlabel('Mean probability of the verdict "correct", with 95% CI', size="medium")
        rows = figure.subplots(len(gaps), 2, sharex=True, sharey=True, squeeze=False)
        widest_first = sorted(gaps, key=lambda cell: -abs(gaps[cell].mean.value))
        for (left, right), cell in zip(rows, widest_first, strict=True):
            log = runs[cell].log
            name = f"{cell.model.name} (simulated)" if log.simulated else cell.model.name
            for axes, truth in ((left, "wrong"), (right, "right")):
                draw_bars(axes, pass_rates(log.run.records, truth))
                axes.set_title(f"{name}, on {truth} sums", loc="left", size="medium")
        figure.savefig(file, metadata={"Date": None})


def remake(folder: Path, docs: Path = DOCS) -> None:
    if not (runs := read_runs(folder)):
        raise click.ClickException(f"{folder} has no log of the plan. Run tests.results.run first.")
    page = docs / "results.md"
    text = GENERATED.sub(lambda _: markdown(runs), page.read_text(encoding="utf-8"))
    page.write_text(text, encoding="utf-8")
    draw_self_review(runs, docs / "results.svg")


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    """Rewrite the table of docs/results.md, and docs/results.svg, from the logs in FOLDER."""
    remake(folder)


if __name__ == "__main__":
    main()
