"""A chart that was written to files, as a document refers to it."""

from dataclasses import dataclass
from pathlib import Path

from rolecall.report.build import StudyReport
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
