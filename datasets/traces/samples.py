"""Traces as AFB's cases."""

from rolecall.datasets.traces.reading import OwnCase, read_traces

__all__ = ["OwnCase", "read_traces"]
