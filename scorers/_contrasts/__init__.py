"""For each study: its records as a table of decisions, and its effects, each declared once.

The metrics, the report's findings and comparisons, and the calibration all start from these.
"""
