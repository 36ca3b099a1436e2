"""The samples of an Inspect log."""

from rolecall.datasets.traces.inspect_logs import conversation_of as transcript_of
from rolecall.datasets.traces.inspect_logs import is_ours

__all__ = ["is_ours", "transcript_of"]
