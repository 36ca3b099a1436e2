"""Drawing a `Chart`, narrow enough for a phone or for one column of a paper."""

import io
import math
import textwrap
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from rolecall.report.build import BY_PAIRS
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
_MOST_IN_LEGEND = 9
_WIDTH = {False: 4.8, True: 10}
"""In inches, by whether a chart is wide."""
_IN_PRINT = 3.3 / 4.8
"""The scale at which a narrow chart fills one column of a paper, and a wide chart two."""
_MOST_ABREAST = 5
_MOST_ROWS, _MOST_EFFECTS = 36, 12
"""On one printed page. An effect's label takes several lines."""
_NO_METADATA = {"svg": ("Creator", "Date", "Format", "Type"), "pdf": ("Creator", "CreationDate")}


def draw(chart: Chart, salt: str) -> str:
    """As inline SVG. `salt` keeps the ids of two charts on one page apart."""
    svg = io.StringIO()
    with drawn(chart, salt) as figure:
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(_NO_METADATA["svg"]))
    return svg.getvalue()[svg.getvalue().index("<svg") :]


def for_print(chart: Chart, simulated: bool) -> dict[str, bytes]:
    """As SVG and as PDF, by the file's extension."""
    files = {}
    with drawn(chart, "", _IN_PRINT, simulated) as figure:
        for kind, fields in _NO_METADATA.items():
            figure.savefig(content := io.BytesIO(), format=kind, metadata=dict.fromkeys(fields))
            files[kind] = content.getvalue()
    return files


def pages(chart: Chart) -> list[Chart]:
    """A chart in parts, if it would have to shrink too much to fit on a printed page."""
    panels, rows = chart.panels, _positions(chart) if chart.has_rows else []
    stacked = 4 if _abreast(chart) < _MOST_ABREAST else 6
    most_rows = _MOST_EFFECTS if chart.positions == "effect" else _MOST_ROWS
    if rows:
        stacked = min(stacked, 2 * most_rows // min(len(rows), most_rows))
    most = _abreast(chart) * stacked
    parts = by_key(
        ((panels.index(p.panel) // most, rows.index(p.position) // most_rows if rows else 0), p)
        for p in chart.points
    )
    return [
        replace(chart, points=points, title=f"{chart.title} (part {number} of {len(parts)})")
        if len(parts) > 1
        else chart
        for number, points in enumerate(parts.values(), 1)
    ]


def _abreast(chart: Chart) -> int:
    """The most panels in one row."""
    return 3 if chart.kind == "grid" and len(_positions(chart)) > 4 else _MOST_ABREAST


@contextmanager
def drawn(
    chart: Chart, salt: str = "", scale: float = 1, simulated: bool = False
) -> Iterator[Figure]:
    points = [Point(**safe_row(vars(point))) for point in chart.points]
    chart = replace(chart, points=points, values=redacted(chart.values))
    with matplotlib.rc_context({"svg.hashsalt": salt}, _STYLE), warnings.catch_warnings():
        for size in ("font.size", "lines.markersize", "lines.linewidth"):
            matplotlib.rcParams[size] *= scale
        warnings.filterwarnings("ignore", "Glyph")  # A browser draws the text, in its own fonts.
        figure = Figure(figsize=(_WIDTH[chart.wide] * scale, 3.2), layout="constrained")
        height = _panels(figure, chart) + _legend(figure, chart, simulated)
        figure.set_figheight(height * scale)
        yield figure


def _panels(figure: Figure, chart: Chart) -> float:
    """Draw each panel and label the axes. Returns the height that this needs, in inches."""
    panels = by_key((point.panel, point) for point in chart.points)
    rows = math.ceil(len(panels) / _abreast(chart))
    columns = math.ceil(len(panels) / rows)
    cells = list(figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).flat)
    for place in range(len(panels), len(cells)):
        cells[place].remove()
        cells[place - columns].tick_params(labelbottom=True)
    line = 70 if chart.has_rows else 95  # In letters. Labels of rows take up some of it.
    letters = line // columns if chart.wide else 30
    titles = [textwrap.fill(name, letters, max_lines=10, placeholder="…") for name in panels]
    for axes, title, points in zip(cells, titles, panels.values(), strict=False):
        height = _KINDS[chart.kind](axes, chart, points)
        axes.set_title(title, fontsize="small")
    labels = chart.positions, chart.rows if chart.kind == "grid" else chart.values
    across, up = reversed(labels) if chart.has_rows else labels
    if len(panels) == 1:
        cells[0].set(xlabel=textwrap.fill(across, 80 if chart.wide else 34), ylabel=up)
    else:
        figure.supxlabel(across, fontsize="medium")
        figure.supylabel(up, fontsize="medium")
    if chart.kind == "grid":
        ticks = FuncFormatter(lambda value, _: as_given(value, chart.unit))
        mesh, used = cells[0].collections[0], cells[: len(panels)]
        figure.colorbar(mesh, ax=used, label=chart.values, format=ticks, aspect=20 * rows)
    if chart.kind in ("lines", "dates") and rows > 1:
        height /= 2
    height += 0.2 * max(len(title.splitlines()) for title in titles) + 0.1
    slanted = any(label.get_rotation() for label in cells[len(panels) - 1].get_xticklabels())
    return max(rows * height, 0.085 * len(up)) + (1.5 if slanted else 0.8)


def _legend(figure: Figure, chart: Chart, simulated: bool) -> float:
    """Name the series above the panels. Returns the height that this needs, in inches."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    title = "Simulated" if simulated else None
    if len(entries) < 2 and not chart.references and not chart.by_verdict:
        figure.suptitle(title or "", fontsize="medium", style="italic", in_layout=simulated)
        return 0.25 if simulated else 0
    letters = 110 if chart.wide else 52
    labels = [textwrap.fill(label, letters - 7) for label in entries]
    columns = max(1, min(len(labels), letters // (max(map(len, labels)) + 7)))
    figure.legend(
        entries.values(),
        labels,
        loc="outside upper center",
        ncols=columns,
        frameon=False,
        title=title,
        title_fontproperties={"style": "italic"},
    )
    lines = math.ceil(len(labels) / columns) + "".join(labels).count("\n")
    return 0.24 * (lines + simulated)


def _styled(chart: Chart, points: list[Point]) -> Iterator[tuple[int, str, list[Point]]]:
    """A panel's series, each with its number in the whole chart, which picks its style."""
    names = list(_series(chart.points))
    return ((names.index(name), name, own) for name, own in _series(points).items())


# Each kind of chart draws one panel's points, and returns the height that it needs, in inches.
def _dots(axes: Axes, chart: Chart, points: list[Point]) -> float:
    rows = _positions(chart)
    shared = max(Counter((point.panel, point.position) for point in chart.points).values()) > 1
    abreast = len(_series(chart.points)) if shared else 1
    for index, name, own in _styled(chart, points):
        shift = (index - (abreast - 1) / 2) * 0.6 / abreast if shared else 0
        places = [rows.index(point.position) + shift for point in own]
        values = [point.value for point in own]
        style = _MARKERS[index % len(_MARKERS)], f"C{index}", f"C{index}"
        marker, colour, face = _VERDICTS.get(name, _NO_VERDICT) if chart.by_verdict else style
        errors = _errors(own)
        axes.errorbar(values, places, xerr=errors, fmt=marker, color=colour, mfc=face, label=name)
    lines = _label_rows(axes, rows, chart)
    _value_axis(axes, axes.xaxis, chart, axes.axvline)
    return len(rows) * max(0.06 + 0.17 * lines, 0.11 * abreast)


def _stacks(axes: Axes, chart: Chart, points: list[Point]) -> float:
    rows = _positions(chart)
    filled = np.zeros(len(rows))
    for index, name, own in _styled(chart, points):
        places, widths = [rows.index(p.position) for p in own], [p.value for p in own]
        hatch = _HATCHES[index % len(_HATCHES)]
        axes.barh(
            places,
            widths,
            left=filled[places],
            label=name,
            hatch=hatch,
            fc=f"C{index}",
            **_BAR_STYLE,
        )
        filled[places] += widths
    lines = _label_rows(axes, rows, chart)
    _value_axis(axes, axes.xaxis, chart, axes.axvline)
    return len(rows) * (0.08 + 0.17 * lines)


def _lines(axes: Axes, chart: Chart, points: list[Point]) -> float:
    """Positions that are text stand at equal steps. Dates are not joined by lines."""
    positions = _positions(chart)
    place: dict[str | float, Any]
    place = {at: step if isinstance(at, str) else at for step, at in enumerate(positions)}
    count = len(_series(chart.points))
    if chart.kind == "dates":
        place = {at: date.fromisoformat(str(at)) for at in positions}
    elif isinstance(positions[0], str):
        axes.set_xticks(range(len(positions)), [textwrap.fill(str(at), 8) for at in positions])
    else:
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    named = count <= _MOST_IN_LEGEND - len(chart.references)
    any_dashed = any(point.dashed for point in chart.points)
    for index, name, own in _styled(chart, points):
        marker, line = _MARKERS[index % len(_MARKERS)], _LINES[index % len(_LINES)]
        if any_dashed:
            marker, line = ("x", "--") if own[0].dashed else (marker, "-")
        places = [place[point.position] for point in own]
        if chart.kind == "lines" and own[0].low is not None:  # So that no bar hides another.
            places = [at + (index - (count - 1) / 2) * 0.3 / count for at in places]
        axes.errorbar(
            places,
            [point.value for point in own],
            _errors(own),
            color=f"C{index}",
            marker=marker,
            ls="" if chart.kind == "dates" else line,
            ms=matplotlib.rcParams["lines.markersize"] * (1 if chart.kind == "dates" else 0.7),
            elinewidth=0.7,
            label=name if named else None,
        )
    for point in points:
        if point.label:
            spot = place[point.position], point.value
            axes.annotate(point.label, spot, (3, 3), textcoords="offset points", size="x-small")
    _value_axis(axes, axes.yaxis, chart, axes.axhline)
    return 2.2


def _grid(axes: Axes, chart: Chart, points: list[Point]) -> float:
    rows, columns = list(_series(chart.points)), _positions(chart)
    cells = np.full((len(rows), len(columns)), np.nan)
    highest = max(point.value for point in chart.points) or 1
    for point in points:
        row, column = rows.index(point.series), columns.index(point.position)
        cells[row, column] = point.value
        colour = "white" if point.value > 0.6 * highest else "black"
        text = as_given(round(point.value, 2), chart.unit).removesuffix("%")
        axes.text(column, row, text, ha="center", va="center", color=colour, size="small")
    # With few shades, the colour bar stays a vector drawing.
    shades = matplotlib.colormaps["Blues"].resampled(20)
    axes.pcolormesh(range(len(columns)), range(len(rows)), cells, cmap=shades, vmin=0, vmax=highest)
    axes.set_xticks(range(len(columns)), [str(column).replace("_", " ") for column in columns])
    for label in axes.get_xticklabels():
        label.set(rotation=40, ha="right", rotation_mode="anchor")
    return len(rows) * (0.1 + 0.17 * _label_rows(axes, rows, chart))


_KINDS = {"dots": _dots, "stacks": _stacks, "lines": _lines, "dates": _lines, "grid": _grid}


def _positions(chart: Chart) -> list[str | float]:
    return list(dict.fromkeys(point.position for point in chart.points))


def _series(points: Sequence[Point]) -> dict[str, list[Point]]:
    return by_key((point.series, point) for point in points)


def _errors(points: list[Point]) -> list[list[float]]:
    below = [0 if p.low is None else max(0, p.value - p.low) for p in points]
    above = [0 if p.high is None else max(0, p.high - p.value) for p in points]
    return [below, above]


def _label_rows(axes: Axes, rows: Sequence[str | float], chart: Chart) -> int:
    """Returns the most lines that a label takes."""
    letters = 44 if chart.wide else 24
    names_models = "model" in chart.positions and chart.kind != "grid"
    texts = (str(row) if names_models else str(row).replace("_", " ") for row in rows)
    labels = [textwrap.wrap(text, letters, max_lines=10, placeholder="…") for text in texts]
    axes.set_yticks(range(len(rows)), ["\n".join(label) for label in labels])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    return max(map(len, labels))


def _value_axis(axes: Axes, axis: Axis, chart: Chart, rule: Callable[..., object]) -> None:
    axis.set_major_locator(MaxNLocator(4 if len(chart.panels) < 3 else 3, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: as_given(value, chart.unit)))
    axis.grid(color="#e6e6e6")
    axes.set_axisbelow(True)
    if chart.unit in ("share", "points") or chart.by_verdict:
        rule(0, color="#888888", linewidth=0.8)
    for (name, value), dashes in zip(chart.references.items(), cycle(("--", ":", "-."))):
        rule(value, color="#555555", linestyle=dashes, linewidth=1, label=name)
