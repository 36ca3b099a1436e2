"""Reports from logs alone: a page, tidy tables and gates."""

from rolecall.report.build import Report, build_report
from rolecall.report.tidy import report_frames

__all__ = ["Report", "build_report", "report_frames"]
