"""The options of reading traces."""

from rolecall.datasets.traces.trace import TraceOptions, trace_options

__all__ = ["TraceOptions", "trace_options"]
