"""Where `rolecall report` finds the report of an audit."""

from rolecall.report.audit import show_and_write

__all__ = ["show_and_write"]
