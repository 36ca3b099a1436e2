"""Writing the charts as files, which a TeX or Markdown document then refers to."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rolecall.core.outputs import check_writable, write_output
from rolecall.report.build import Report, StudyReport
from rolecall.report.grid import redacted
from rolecall.studies.display import Chart


@dataclass(frozen=True)
class FigureFile:
    part: StudyReport
    chart: Chart
    stem: Path
    """Without `.svg` or `.pdf`."""

    @property
    def title(self) -> str:
        study = f"{self.part.study.section.title}: "
        return study + self.chart.title.removeprefix(study)


def write_figures(report: Report, folder: Path) -> list[FigureFile]:
    """Write each chart as SVG and PDF, sized for print."""
    from rolecall.report.charts import for_print, pages  # matplotlib is slow to import.

    figures = []
    names: Counter[str] = Counter()
    files: dict[Path, bytes] = {}
    for part, about, chart in _every_chart(report):
        stem = "-".join(re.findall(r"[a-z0-9]+", redacted(about).lower()))[:150]
        for page in pages(chart):
            names[stem] += 1
            name = f"{stem}-{names[stem]}" if names[stem] > 1 else stem
            figures.append(FigureFile(part, page, folder / name))
            for kind, content in for_print(page, part.simulated).items():
                check_writable(file := folder / f"{name}.{kind}")
                files[file] = content
    for file, content in files.items():
        write_output(file, content)
    return figures


def _every_chart(report: Report) -> Iterator[tuple[StudyReport, str, Chart]]:
    for part in report.studies:
        for chart in part.effect_charts():
            yield part, f"effects {part.study.name} {chart.title.rpartition(': ')[2]}", chart
        for chart in part.charts:
            yield part, f"{part.study.name} {chart.title}", chart
