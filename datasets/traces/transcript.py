"""A run's conversation as data."""

from rolecall.datasets.traces.trace import BadRecord

__all__ = ["BadRecord"]
