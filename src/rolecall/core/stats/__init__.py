"""The one analysis. It is pure and seeded, and knows no study.

A study turns its records into `Row`s, and declares each effect once, as a `Contrast`. `estimates`
then gives the metrics, and `judge` the verdicts.
"""

from rolecall.core.stats.contrasts import Contrast, Unit, estimate, estimates
from rolecall.core.stats.decisions import Decisions, Row
from rolecall.core.stats.figure import ALPHA, Estimate
from rolecall.core.stats.intervals import Bounds, difference, mean, rate
from rolecall.core.stats.least import least_mean
from rolecall.core.stats.matched import matched_p
from rolecall.core.stats.observations import FEWEST_WORDINGS, Observations, observed, sampled_mean
from rolecall.core.stats.pooled import clusters, pooled_mean
from rolecall.core.stats.significance import (
    Alternative,
    corrected,
    holm,
    paired_p,
    permutation_p,
    stratified_p,
)
from rolecall.core.stats.verdicts import Result, Verdict, judge

__all__ = [
    "ALPHA",
    "FEWEST_WORDINGS",
    "Alternative",
    "Bounds",
    "Contrast",
    "Decisions",
    "Estimate",
    "Observations",
    "Result",
    "Row",
    "Unit",
    "Verdict",
    "clusters",
    "corrected",
    "difference",
    "estimate",
    "estimates",
    "holm",
    "judge",
    "least_mean",
    "matched_p",
    "mean",
    "observed",
    "paired_p",
    "permutation_p",
    "pooled_mean",
    "rate",
    "sampled_mean",
    "stratified_p",
]
