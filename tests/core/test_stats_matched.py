"""The matched tests, against scipy's exact ones and against counting."""

from math import nan

import numpy as np
import pytest
from scipy.stats import permutation_test

from rolecall.core.stats import Contrast, Decisions, Row, estimate
from rolecall.core.stats.significance import equal_columns_p, higher_mean_p

TABLE = [[0.1, 0.4, 0.5], [0.3, 0.2, 0.9], [0.0, 0.5, 0.5], [0.6, 0.6, 0.7], [0.5, 0.2, 0.4]]


def gap_of(table):
    """Of two columns their difference, and of more their range."""
    rows = (
        Row(item, column, value)
        for item, values in enumerate(table)
        for column, value in enumerate(values)
        if not np.isnan(value)
    )
    return estimate(Contrast("gap", Decisions.of(rows), range(len(table[0]))))


def test_a_full_table_gives_the_range_of_its_means_and_scipys_p():
    columns = np.array(TABLE).T
    exact = permutation_test(
        columns,
        lambda *groups, axis: np.var([group.mean(axis) for group in groups], axis=0),
        permutation_type="samples",
        alternative="greater",
        n_resamples=np.inf,
    )
    found = gap_of(TABLE)
    assert found.value == pytest.approx(np.ptp(columns.mean(axis=1)))
    assert equal_columns_p(TABLE) == pytest.approx(exact.pvalue, abs=0.01)


def test_values_are_shuffled_only_among_the_columns_that_have_one():
    table = [[0.9, 0.1, nan]] * 3 + [[nan, 0.5, 0.5], [nan, nan, 1.0]]
    assert gap_of(table).value == 0.8
    assert equal_columns_p(table) == pytest.approx(2 / 2**3, abs=0.015)


def test_a_gap_leaves_out_half_pairs():
    assert gap_of([[0.8, 0.5], [0.0, nan], [0.5, 0.2]]).value == 0.3


@pytest.mark.parametrize("true_range", [0, 0.4])
def test_the_ranges_interval_covers_the_truth(true_range):
    rng = np.random.default_rng(1)
    chances = [0.3, 0.3, 0.3, 0.3, 0.3 + true_range]
    found = [gap_of(rng.binomial(1, chances, (20, 5)).tolist()) for _ in range(20)]
    assert sum(each.low <= true_range <= each.high for each in found) >= 19


def test_a_clear_range_has_an_interval_above_zero():
    found = gap_of([[0.2, 0.2, 0.7]] * 48)
    assert 0.3 < found.low < found.value == 0.5 < found.high < 0.6


def test_strata_are_shuffled_apart():
    strata = [([91, 91], [90, 90]), ([1, 1], [0, 0])]
    assert higher_mean_p(strata) == pytest.approx(1 / 36, abs=0.005)
