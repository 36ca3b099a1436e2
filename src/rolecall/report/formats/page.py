"""The report as one page, with no script and nothing to fetch."""

from importlib.metadata import version
from itertools import count

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rolecall.report.build import Report
from rolecall.report.grid import redacted, written
from rolecall.report.methods import methods
from rolecall.report.settings import written_settings
from rolecall.report.tables import comparison_table, further_tables, main_table
from rolecall.report.tidy import folded


def as_html(report: Report) -> str:
    from rolecall.report.charts import draw  # matplotlib is slow to import.

    numbers = count()
    environment = template_environment()
    environment.filters |= {
        "written": written,
        "settings": written_settings,
        "folded": folded,
        "main_table": main_table,
        "further_tables": further_tables,
        "comparison_table": comparison_table,
        "svg": lambda chart: Markup(draw(chart, salt=str(next(numbers)))),
    }
    findings = [(run, finding) for run in report.runs for finding in run.findings]
    return environment.get_template("report.html").render(
        report=report,
        having=lambda verdict: [
            (r, f) for r, f in findings if f.prominent and f.verdict == verdict
        ],
        further=[(run, finding) for run, finding in findings if not finding.prominent],
        effects=[chart for part in report.studies for chart in part.effect_charts()],
        corrections=methods(report, "corrections"),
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
