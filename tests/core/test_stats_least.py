"""The lead over the best of several baselines, where sign flips and one interval go wrong."""

import numpy as np
import pytest

from rolecall.core import stats
from rolecall.core.stats.intervals import least_mean, rate


def test_one_column_of_wins_and_losses_gives_the_sign_test_and_clopper_pearson():
    found, exact = least_mean([[1] * 8 + [-1] * 2], (-1, 1)), rate(8, 10)
    assert found.p == pytest.approx((1 + 10 + 45) / 2**10, abs=0.007)
    assert (found.value, found.low, found.high) == pytest.approx(
        (0.6, 2 * exact.low - 1, 2 * exact.high - 1), abs=0.02
    )


def test_many_small_wins_prove_nothing_while_one_loss_would_undo_them():
    assert least_mean([[0.1] * 10 + [0] * 290], (-1, 1)).p == pytest.approx(1.1**-10, abs=0.02)


def test_a_column_that_only_looks_higher_still_sets_the_lower_limit_and_the_test():
    steady, close = [0.05] * 300, [1] * 160 + [-1] * 140
    found = least_mean([steady, close], (-1, 1))
    assert found.value == pytest.approx(0.05)
    assert found.low == pytest.approx(stats.mean(close, (-1, 1)).low, abs=0.005)
    assert found.p > 0.1 > least_mean([steady], (-1, 1)).p


def test_the_upper_limit_allows_for_picking_the_least_of_equal_columns():
    rng = np.random.default_rng(0)
    highs = [least_mean(rng.integers(0, 2, (8, 100)), (0, 1)).high for _ in range(100)]
    assert np.mean(np.array(highs) >= 0.5) >= 0.95
