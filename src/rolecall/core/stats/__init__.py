"""Intervals and tests. Every function takes one value per independent unit, and is seeded."""

from rolecall.core.stats.estimate import Estimate
from rolecall.core.stats.flips import flip_estimates
from rolecall.core.stats.intervals import difference, mean, rate
from rolecall.core.stats.significance import corrected, holm, paired_p, permutation_p, two_sample_p

__all__ = [
    "Estimate",
    "corrected",
    "difference",
    "flip_estimates",
    "holm",
    "mean",
    "paired_p",
    "permutation_p",
    "rate",
    "two_sample_p",
]
