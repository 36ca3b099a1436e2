"""The measurement of open models behind docs/results.md."""
