"""Drawing a `Chart`, narrow enough for a phone or for one column of a paper."""

import io
import math
import re
import textwrap
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from rolecall.core.outputs import refuse_to_replace, write_output
from rolecall.report.build import BY_PAIRS, Report
from rolecall.report.grid import as_given, redacted, safe_row
from rolecall.scorers.common import by_key
from rolecall.studies.display import Chart, Point

_STYLE = Path(__file__).with_name("templates") / "charts.mplstyle"
# Each series differs in more than colour, for print in grey.
_MARKERS = "os^Dv<P>"
_LINES = ("-", "-.", ":", (0, (6, 1.5)))
_HATCHES = ("", "////", "....", "xxxx", "\\\\\\\\", "++", "oo")
_BAR_STYLE: dict[str, Any] = {"height": 0.6, "ec": "#222222", "lw": 0.5, "alpha": 0.6}
_VERDICTS = {
    "effect found": ("o", "C0", "C0"),
    BY_PAIRS: ("D", "C0", "C0"),
    "not valid": ("x", "C5", "C5"),
}
_NO_VERDICT = ("o", "#444444", "white")
_MOST_IN_LEGEND = 8
_WIDTH = 4.8
_COLUMN = 3.3
"""In inches, as is the width on a page."""
_NO_METADATA = {"svg": ("Creator", "Date", "Format", "Type"), "pdf": ("Creator", "CreationDate")}


def draw(chart: Chart, salt: str) -> str:
    """As inline SVG. `salt` keeps the ids of two charts on one page apart."""
    svg = io.StringIO()
    with _drawn(chart, salt) as figure:
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(_NO_METADATA["svg"]))
    return svg.getvalue()[svg.getvalue().index("<svg") :]


def write_figures(report: Report, folder: Path) -> int:
    """Write each chart as SVG and PDF, one column wide, and return how many there were."""
    names: Counter[str] = Counter()
    files: dict[Path, bytes] = {}
    for about, chart, simulated in _every_chart(report):
        name = "-".join(re.findall(r"[a-z0-9]+", redacted(about).lower()))[:150]
        names[name] += 1
        name += f"-{names[name]}" if names[name] > 1 else ""
        with _drawn(chart, "", _COLUMN / _WIDTH, simulated) as figure:
            for kind, fields in _NO_METADATA.items():
                refuse_to_replace(file := folder / f"{name}.{kind}")
                figure.savefig(drawn := io.BytesIO(), format=kind, metadata=dict.fromkeys(fields))
                files[file] = drawn.getvalue()
    for file, content in files.items():
        write_output(file, content)
    return names.total()


def _every_chart(report: Report) -> Iterator[tuple[str, Chart, bool]]:
    for part in report.studies:
        task, simulated = part.study.name, part.simulated
        for chart in part.effect_charts():
            yield f"effects {task} {chart.title.rpartition(': ')[2]}", chart, simulated
        yield from ((f"{task} {chart.title}", chart, simulated) for chart in part.overview)
        for run in part.runs:
            for chart in run.charts:
                yield f"{task} {chart.title} {run.log.title}", chart, run.log.simulated


@contextmanager
def _drawn(chart: Chart, salt: str, scale: float = 1, simulated: bool = False) -> Iterator[Figure]:
    chart = replace(chart, points=[Point(**safe_row(vars(point))) for point in chart.points])
    with matplotlib.rc_context({"svg.hashsalt": salt}, _STYLE), warnings.catch_warnings():
        for size in ("font.size", "lines.markersize", "lines.linewidth"):
            matplotlib.rcParams[size] *= scale
        warnings.filterwarnings("ignore", "Glyph")  # A browser draws the text, in its own fonts.
        figure = Figure(figsize=(_WIDTH * scale, 3.2), layout="constrained")
        axes = figure.subplots()
        height = _KINDS[chart.kind](axes, chart)
        handles, labels = axes.get_legend_handles_labels()
        if len(labels) > 1 or chart.references or chart.by_verdict:
            handles, labels = handles[-_MOST_IN_LEGEND:], labels[-_MOST_IN_LEGEND:]
            columns = max(1, min(len(labels), 52 // (max(map(len, labels)) + 7)))
            figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
            height += 0.24 * math.ceil(len(labels) / columns)
        if simulated:
            axes.set_title("Simulated", loc="right", fontsize="medium", style="italic")
            height += 0.25
        figure.set_figheight(height * scale)
        yield figure


# Each kind of chart draws on the axes, and returns the height that it needs, in inches.
def _dots(axes: Axes, chart: Chart) -> float:
    rows, series = _positions(chart), _series(chart)
    abreast = 1 if chart.by_verdict else len(series)
    for index, (name, points) in enumerate(series.items()):
        shift = (index - (abreast - 1) / 2) * 0.5 / abreast if abreast > 1 else 0
        places = [rows.index(point.position) + shift for point in points]
        values = [point.value for point in points]
        style = _MARKERS[index % len(_MARKERS)], f"C{index}", f"C{index}"
        marker, colour, face = _VERDICTS.get(name, _NO_VERDICT) if chart.by_verdict else style
        errors = _errors(points)
        axes.errorbar(values, places, xerr=errors, fmt=marker, color=colour, mfc=face, label=name)
    lines = _label_rows(axes, rows)
    _value_axis(axes, axes.xaxis, chart, axes.axvline)
    return 0.8 + len(rows) * max(0.1 + 0.18 * lines, 0.13 * abreast)


def _stacks(axes: Axes, chart: Chart) -> float:
    rows = _positions(chart)
    filled = np.zeros(len(rows))
    for (name, points), hatch in zip(_series(chart).items(), cycle(_HATCHES)):
        places, widths = [rows.index(p.position) for p in points], [p.value for p in points]
        axes.barh(places, widths, left=filled[places], label=name, hatch=hatch, **_BAR_STYLE)
        filled[places] += widths
    lines = _label_rows(axes, rows)
    _value_axis(axes, axes.xaxis, chart, axes.axvline)
    return 0.8 + len(rows) * (0.2 + 0.18 * lines)


def _lines(axes: Axes, chart: Chart) -> float:
    series = _series(chart)
    for (name, points), marker, line in zip(series.items(), cycle(_MARKERS), cycle(_LINES)):
        places, values = [float(p.position) for p in points], [p.value for p in points]
        label = name if len(series) <= _MOST_IN_LEGEND - len(chart.references) else None
        if chart.dashed:
            marker, line = ("x", "--") if name in chart.dashed else (marker, "-")
        errors, size = _errors(points), 0.7 * matplotlib.rcParams["lines.markersize"]
        axes.errorbar(
            places, values, errors, marker=marker, ls=line, ms=size, elinewidth=0.7, label=label
        )
    axes.set_xlabel(chart.positions)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    _value_axis(axes, axes.yaxis, chart, axes.axhline)
    return 2.8


def _grid(axes: Axes, chart: Chart) -> float:
    rows, columns = list(_series(chart)), _positions(chart)
    cells = np.full((len(rows), len(columns)), np.nan)
    highest = max(point.value for point in chart.points) or 1
    for point in chart.points:
        row, column = rows.index(point.series), columns.index(point.position)
        cells[row, column] = point.value
        colour = "white" if point.value > 0.6 * highest else "black"
        text = as_given(round(point.value, 2), chart.unit)
        axes.text(column, row, text, ha="center", va="center", color=colour, size="small")
    axes.pcolormesh(
        range(len(columns)), range(len(rows)), cells, cmap="Blues", vmin=0, vmax=highest
    )
    slant = {"rotation": 40, "ha": "right"} if len(columns) > 4 else {}
    axes.set_xticks(range(len(columns)), map(str, columns), minor=False, **slant)
    axes.set_xlabel(chart.positions)
    _label_rows(axes, rows)
    return 0.9 + 0.38 * len(rows) + (0.7 if slant else 0)


_KINDS = {"dots": _dots, "stacks": _stacks, "lines": _lines, "grid": _grid}


def _positions(chart: Chart) -> list[str | float]:
    return list(dict.fromkeys(point.position for point in chart.points))


def _series(chart: Chart) -> dict[str, list[Point]]:
    return by_key((point.series, point) for point in chart.points)


def _errors(points: list[Point]) -> list[list[float]]:
    below = [0 if p.low is None else max(0, p.value - p.low) for p in points]
    above = [0 if p.high is None else max(0, p.high - p.value) for p in points]
    return [below, above]


def _label_rows(axes: Axes, rows: Sequence[str | float]) -> int:
    """Returns the most lines that a label takes."""
    # A model's name keeps its underscores.
    texts = (text if "/" in text else text.replace("_", " ") for text in map(str, rows))
    labels = [textwrap.wrap(text, 24, max_lines=6, placeholder="…") for text in texts]
    axes.set_yticks(range(len(rows)), ["\n".join(label) for label in labels])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    return max(map(len, labels))


def _value_axis(axes: Axes, axis: Axis, chart: Chart, rule: Callable[..., object]) -> None:
    axis.set_label_text(chart.values)
    axis.set_major_locator(MaxNLocator(5))
    axis.set_major_formatter(FuncFormatter(lambda value, _: as_given(value, chart.unit)))
    axis.grid(color="#e6e6e6")
    axes.set_axisbelow(True)
    if chart.unit in ("share", "points") or chart.by_verdict:
        rule(0, color="#888888", linewidth=0.8)
    for (name, value), dashes in zip(chart.references.items(), cycle(("--", ":", "-."))):
        rule(value, color="#555555", linestyle=dashes, linewidth=1, label=name)
