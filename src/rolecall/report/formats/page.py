"""The report as one page, with no script and nothing to fetch."""

from importlib.metadata import version
from itertools import count

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rolecall.report.build import Report
from rolecall.report.examples import examples
from rolecall.report.grid import counted, redacted, written, written_p
from rolecall.report.methods import methods
from rolecall.report.overview import overview
from rolecall.report.settings import written_settings
from rolecall.report.tables import comparison_table, further_tables, main_table
from rolecall.report.tidy import folded


def as_html(report: Report) -> str:
    from rolecall.report.charts import draw  # matplotlib is slow to import.

    numbers = count()
    environment = template_environment()
    leading = {finding.contrast for _, finding in report.leading}
    environment.tests["leading"] = lambda finding: finding.contrast in leading
    environment.filters |= {
        "written": written,
        "written_p": written_p,
        "counted": counted,
        "settings": written_settings,
        "folded": folded,
        "main_table": main_table,
        "further_tables": further_tables,
        "comparison_table": comparison_table,
        "svg": lambda chart: Markup(draw(chart, salt=str(next(numbers)))),
    }
    return environment.get_template("report.html").render(
        report=report,
        overview=overview(report),
        examples={run: examples(run.log, run.main_findings) for run in report.runs},
        methods=methods(report),
        version=version("rolecall"),
    )


def template_environment() -> Environment:
    return Environment(
        loader=PackageLoader("rolecall.report"),
        autoescape=True,
        finalize=lambda value: redacted(value) if type(value) is str else value,  # Not Markup.
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
