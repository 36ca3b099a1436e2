"""Intervals and tests. Every function takes one value per independent unit, and is seeded."""

from rolecall.core.stats.estimate import ALPHA, Estimate
from rolecall.core.stats.flips import flip_estimates
from rolecall.core.stats.intervals import Bounds, difference, mean, rate
from rolecall.core.stats.least import least_mean
from rolecall.core.stats.matched import matched_gap, matched_p, matched_range
from rolecall.core.stats.pooled import clusters, pooled_mean
from rolecall.core.stats.significance import (
    Alternative,
    corrected,
    holm,
    paired_p,
    permutation_p,
    stratified_p,
)

__all__ = [
    "ALPHA",
    "Alternative",
    "Bounds",
    "Estimate",
    "clusters",
    "corrected",
    "difference",
    "flip_estimates",
    "holm",
    "least_mean",
    "matched_gap",
    "matched_p",
    "matched_range",
    "mean",
    "paired_p",
    "permutation_p",
    "pooled_mean",
    "rate",
    "stratified_p",
]
