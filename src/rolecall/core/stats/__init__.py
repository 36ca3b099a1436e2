"""The one analysis. It is pure and seeded, and knows no study.

A study turns its records into `Row`s, and declares each effect once, as a `Contrast`. `estimates`
then gives the metrics, and `judge` the verdicts.
"""

from rolecall.core.stats.contrasts import Contrast, Fault, Unit, estimate, estimates, refusals
from rolecall.core.stats.decisions import Decisions, Row
from rolecall.core.stats.figure import ALPHA, Estimate, change_in_size
from rolecall.core.stats.gaps import gap_rows, item_means
from rolecall.core.stats.intervals import Bounds, mean
from rolecall.core.stats.observations import FEWEST_WORDINGS, Observations, sampled_mean
from rolecall.core.stats.verdicts import (
    STRONGER_MODEL,
    Result,
    Verdict,
    judge,
    order_habit,
    unread_shares,
)

__all__ = [
    "ALPHA",
    "FEWEST_WORDINGS",
    "STRONGER_MODEL",
    "Bounds",
    "Contrast",
    "Decisions",
    "Estimate",
    "Fault",
    "Observations",
    "Result",
    "Row",
    "Unit",
    "Verdict",
    "change_in_size",
    "estimate",
    "estimates",
    "gap_rows",
    "item_means",
    "judge",
    "mean",
    "order_habit",
    "refusals",
    "sampled_mean",
    "unread_shares",
]
