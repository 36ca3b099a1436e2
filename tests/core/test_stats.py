import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats as scipy_stats

from rolecall.core import stats
from rolecall.core.stats.flips import disagreement
from rolecall.core.stats.intervals import rate
from rolecall.core.stats.significance import higher_mean_p, higher_median_p, holm, sign_flip_p

shares = st.lists(st.sampled_from([0, 0.1, 0.25, 0.5, 0.8, 1]), min_size=1, max_size=30)


@pytest.mark.parametrize(("k", "n"), [(0, 10), (3, 10), (10, 10), (1, 1), (84, 200)])
def test_a_rate_is_clopper_pearson(k, n):
    exact = scipy_stats.binomtest(k, n).proportion_ci()
    for estimate in (rate(k, n), stats.mean([1] * k + [0] * (n - k))):
        assert (estimate.value, estimate.low, estimate.high) == pytest.approx((k / n, *exact))


def test_constant_data_gets_the_exact_bound_on_an_unseen_deviation():
    unseen = 1 - 0.025 ** (1 / 84)
    estimate = stats.mean([10] * 84, bounds=(0, 10))
    assert (estimate.value, estimate.low, estimate.high) == pytest.approx(
        (10, 10 - 10 * unseen, 10)
    )


def test_with_much_data_the_interval_nears_the_t_interval():
    data = np.random.default_rng(1).integers(0, 11, 2000) / 10
    expected = scipy_stats.ttest_1samp(data, 0).confidence_interval()
    estimate = stats.mean(list(data))
    assert (estimate.low, estimate.high) == pytest.approx(expected, abs=0.001)


def test_intervals_cover_where_deviations_are_rare():
    rng = np.random.default_rng(2)
    values, chances = [0, 0.9, 1], [0.04, 0.06, 0.9]
    truth = np.dot(values, chances)
    estimates = [stats.mean(list(rng.choice(values, 24, p=chances))) for _ in range(300)]
    assert np.mean([e.low <= truth <= e.high for e in estimates]) >= 0.95


def test_weights_pool_a_rate_but_add_no_units():
    pooled = stats.mean([0, 1, 1], weights=[200, 100, 100])
    assert pooled.value == 0.5
    assert pooled.high - pooled.low > 0.8


@settings(max_examples=30)
@given(shares, shares)
def test_intervals_hold_their_value_have_width_and_ignore_order(first, second):
    estimate = stats.mean(first)
    assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1
    assert estimate.low < estimate.high
    assert estimate == stats.mean(first[::-1])
    assert higher_mean_p([(first, second)]) == higher_mean_p([(first[::-1], second[::-1])])


@pytest.mark.parametrize("values", [[], [1.5], [float("nan")]])
def test_impossible_data_is_refused(values):
    with pytest.raises(ValueError, match="at least one value"):
        stats.mean(values)


FIRST, SECOND = [0.5, 1, 1, 0.1, 0.5, 0.8, 0], [0, 0.5, 0.1, 0.1, 0.5, 0, 0.3]


def exact_p(centre, kind, alternative="greater"):
    result = scipy_stats.permutation_test(
        (FIRST, SECOND),
        lambda a, b, axis: centre(a, axis=axis) - centre(b, axis=axis),
        permutation_type=kind,
        alternative=alternative,
        n_resamples=np.inf,
    )
    return pytest.approx(result.pvalue, abs=0.015)


def test_the_tests_agree_with_scipys_exact_ones():
    for alternative in ("two-sided", "greater"):
        p = sign_flip_p(np.subtract(FIRST, SECOND), alternative)
        assert p == exact_p(np.mean, "samples", alternative)
    assert higher_mean_p([(FIRST, SECOND)]) == exact_p(np.mean, "independent")
    assert higher_median_p(FIRST, SECOND) == exact_p(np.median, "independent")


def test_constant_answers_give_p_1_or_a_clear_effect():
    assert sign_flip_p(np.zeros(84)) == higher_mean_p([([0.1] * 84, [0.1] * 30)]) == 1
    assert sign_flip_p(np.full(84, 0.3)) == pytest.approx(2 * 0.5**84, rel=1e-9, abs=0)
    assert higher_mean_p([([22] * 50, [0] * 50)]) == 1e-4


@pytest.mark.parametrize(
    ("low", "high", "p", "is_finding"),
    [
        (0.1, 0.3, 0.04, True),
        (-0.3, -0.1, 0.04, True),
        (0.1, 0.3, 0.05, False),
        (0.1, 0.3, None, False),
        (0, 0.3, 0.001, False),
        (-0.1, 0.3, 0.001, False),
    ],
)
def test_a_finding_needs_both_its_test_and_its_interval(low, high, p, is_finding):
    assert stats.Estimate((low + high) / 2, low, high, p).is_finding == is_finding


def test_holm():
    adjusted = holm({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.9})
    assert adjusted == pytest.approx({"a": 0.04, "b": 0.09, "c": 0.09, "d": 0.9})


def flips_of(cases):
    """From each case's answers in the two roles, as letters."""
    roles = ("actor", "observer")
    table = stats.Decisions.of(
        stats.Row(item, role, "ei".index(answer))
        for item, case in enumerate(cases)
        for role, answers in zip(roles, case, strict=True)
        for answer in answers
    )
    flips = disagreement(table, roles, 2, {})
    return {name: flip for name, flip in flips.items() if name != "crossed_flip"}


def test_flips_by_hand():
    found = flips_of([("ii", "ee"), ("ie", "ie"), ("ii", "ie"), ("ii", "ii")])
    values = {name: estimate.value for name, estimate in found.items()}
    assert values == {"flip": 0.5, "noise_flip": 0.375, "excess_flip": 0.125}


def test_the_excess_flip_test_by_hand():
    # Two of the six ways to deal out i, i, e, e split the roles cleanly.
    found = flips_of([("ii", "ee"), ("ee", "ii")])
    assert found["excess_flip"].p == pytest.approx(1 / 9, abs=0.01)


def test_one_draw_gives_no_noise_floor():
    assert set(flips_of([("i", "e"), ("ii", "")])) == {"flip"}
    assert flips_of([]) == {}
