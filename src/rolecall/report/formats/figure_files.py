"""`--figures`: each chart as SVG and PDF, one column wide."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from rolecall.core.errors import InputError
from rolecall.report.build import Report
from rolecall.studies.display import Chart


def write_figures(report: Report, folder: Path) -> int:
    """Write the charts, and return how many there were."""
    from rolecall.report.charts import save  # matplotlib is slow to import.

    names: Counter[str] = Counter()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for about, chart, simulated in _charts(report):
            name = "-".join(re.findall(r"[a-z0-9]+", about.lower()))[:150]
            names[name] += 1
            name += f"-{names[name]}" if names[name] > 1 else ""
            files = [folder / f"{name}.{kind}" for kind in ("svg", "pdf")]
            save(chart, files, remark="Simulated" if simulated else "")
    except OSError as error:
        raise InputError(f"--figures {folder} can't be written: {error.strerror}.") from None
    return names.total()


def _charts(report: Report) -> Iterator[tuple[str, Chart, bool]]:
    for part in report.studies:
        task, simulated = part.study.name, part.simulated
        for chart in part.effect_charts():
            yield f"effects {task} {chart.title.rpartition(': ')[2]}", chart, simulated
        yield from ((f"{task} {chart.title}", chart, simulated) for chart in part.overview)
        for run in part.runs:
            for chart in run.charts:
                yield f"{task} {chart.title} {run.log.title}", chart, run.log.simulated
