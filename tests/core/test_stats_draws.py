"""The kept random numbers must behave like fresh ones."""

import numpy as np
import pytest

from rolecall.core import stats
from rolecall.core.stats.draws import Draws
from rolecall.core.stats.significance import sign_flip_p


@pytest.mark.parametrize(
    ("draw", "mean", "variance"),
    [
        (lambda draws: draws.weight(3), 3, 3),
        (lambda draws: draws.signs(3), 0, 3),
        # Hypergeometric, for a subset that is drawn one by one and for one drawn as counts.
        (lambda draws: draws.subset_sum(np.arange(10.0) % 2, 4), 2, 4 * 0.25 * 6 / 9),
        (lambda draws: draws.subset_sum(np.arange(100.0) % 2, 4), 2, 4 * 0.25 * 96 / 99),
    ],
)
def test_draws_are_independent_within_a_figure_and_repeat_between_figures(draw, mean, variance):
    draws = Draws()
    first, second = draw(draws), draw(draws)
    assert (first.mean(), first.var()) == pytest.approx((mean, variance), rel=0.06, abs=0.05)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.04
    assert np.array_equal(first, draw(Draws()))


def test_a_figure_does_not_depend_on_those_computed_before_it():
    gaps = np.array([0.5, 0.5, -0.25, 0.75, 0])
    before = stats.mean(gaps, (-1, 1)), sign_flip_p(gaps)
    crowd = np.linspace(0, 1, 300)  # More units than the caches hold.
    stats.mean(crowd), sign_flip_p(crowd)
    assert (stats.mean(gaps, (-1, 1)), sign_flip_p(gaps)) == before
