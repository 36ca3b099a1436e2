"""The one analysis. It is pure, and knows no study.

A study turns its records into `Row`s, and declares each effect once, as a `Contrast`. `estimates`
then gives the metrics, and `judge` the verdicts.
"""

from rolecall.core._analysis.contrasts import Contrast, Unit, estimate, estimates
from rolecall.core._analysis.decisions import Decisions, Row
from rolecall.core._analysis.observations import FEWEST_WORDINGS, Observations, mean, observed
from rolecall.core._analysis.verdicts import Result, Verdict, judge

__all__ = [
    "FEWEST_WORDINGS",
    "Contrast",
    "Decisions",
    "Observations",
    "Result",
    "Row",
    "Unit",
    "Verdict",
    "estimate",
    "estimates",
    "judge",
    "mean",
    "observed",
]
