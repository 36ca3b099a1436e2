"""The report as one page, with no script and nothing to fetch."""

from importlib.metadata import version
from itertools import count

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rolecall.core.stats import ALPHA
from rolecall.report.build import Report, RunReport
from rolecall.report.figures import as_given, written, written_interval, written_p
from rolecall.report.logs import written_settings
from rolecall.report.tidy import folded


def as_html(report: Report) -> str:
    from rolecall.report.charts import draw  # matplotlib is slow to import.

    numbers = count()
    environment = Environment(
        loader=PackageLoader("rolecall.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "written": written,
        "as_given": as_given,
        "interval": written_interval,
        "p": written_p,
        "settings": written_settings,
        "folded": folded,
        "svg": lambda chart: Markup(draw(chart, salt=str(next(numbers)))),
    }
    models: dict[str, list[RunReport]] = {}
    for run in report.runs:
        models.setdefault(run.log.model, []).append(run)
    template = environment.get_template("report.html")
    return template.render(report=report, models=models, alpha=ALPHA, version=version("rolecall"))
