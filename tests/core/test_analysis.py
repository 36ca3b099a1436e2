"""The analysis, on tables whose right answer is known, and on any table."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import permutation_test

from rolecall.core.stats import Contrast, Decisions, Row, estimate, judge


def contrast(pairs, wordings=None, **options):
    """Each pair is an item, with a wording of its own unless there are just `wordings`."""
    rows = [
        Row(item, level, value, wording=item % (wordings or len(pairs)))
        for item, pair in enumerate(pairs)
        for level, value in enumerate(pair)
    ]
    return Contrast("gap", Decisions.of(rows), range(len(pairs[0])), graded=True, **options)


def verdict(*arguments, **options):
    (result,) = judge([contrast(*arguments, **options)])
    return result.verdict, result.checks


answers = st.sampled_from([0, 0.1, 0.5, 1, None])
tables = st.lists(st.tuples(answers, answers), min_size=1, max_size=4).flatmap(
    lambda kinds: st.lists(st.sampled_from(kinds), min_size=12, max_size=40)
)


@settings(max_examples=60)
@given(tables, st.sampled_from([3, 8, None]))
def test_a_verdict_its_test_and_its_interval_agree(pairs, wordings):
    (result,) = judge([contrast(pairs, wordings)])
    found = result.verdict in ("effect found", "wording not ruled out")
    if (claim := result.claim) is None:
        assert not any(None not in pair for pair in pairs)
    else:
        assert claim.low <= claim.value <= claim.high
        assert found == (claim.p < 0.05) == (claim.low > 0 or claim.high < 0)
        assert not found or claim.value * result.mean.value > 0


@settings(max_examples=40)
@given(tables)
def test_swapping_the_levels_mirrors_the_gap(pairs):
    one = contrast(pairs)
    if found := estimate(one):
        other = estimate(replace(one, levels=(1, 0)))
        assert other.value == pytest.approx(-found.value)
        assert (other.low, other.high) == pytest.approx((-found.high, -found.low), abs=0.03)


@settings(max_examples=30)
@given(tables)
def test_asking_again_is_no_new_evidence(pairs):
    rows = [Row(n, level, pair[level], n) for n, pair in enumerate(pairs) for level in (0, 1)]
    once, often = (estimate(Contrast("gap", Decisions.of(rows * n), (0, 1))) for n in (1, 4))
    assert once == often or once.metrics("") == pytest.approx(often.metrics(""))


def test_the_test_is_scipys_paired_permutation_test():
    pairs = np.random.default_rng(0).random((12, 2)) * (1, 0.7)
    exact = permutation_test(pairs.T, lambda a, b: np.mean(a - b), permutation_type="samples")
    assert estimate(contrast(pairs.tolist())).p == pytest.approx(exact.pvalue, abs=0.01)


def test_an_effect_has_to_hold_over_the_wordings():
    in_two_of_ten = [(item % 10 < 2, 0) for item in range(200)]
    assert verdict(in_two_of_ten) == ("effect found", ())
    assert verdict(in_two_of_ten, 10) == ("no effect found", ())
    assert verdict(in_two_of_ten, 5) == ("wording not ruled out", ("wordings",))
    assert verdict([(1, 0)] * 60, 6) == ("effect found", ())


def test_an_effect_has_to_survive_the_answers_that_one_level_lost():
    seen = [(1, 0)] * 20 + [(0, 0)] * 40
    assert verdict(seen + [(0, None)] * 2) == ("effect found", ())
    assert verdict(seen + [(0, None)] * 20) == ("not valid", ("unread",))
    assert verdict(seen + [(1, None)] * 20) == ("effect found", ())
    assert verdict(seen + [(None, None)] * 20) == ("effect found", ())


def test_a_few_unread_answers_do_not_spoil_a_clean_bill():
    assert verdict([(1, 0), (0, 1)] * 30 + [(0, None)] * 2) == ("no effect found", ())


def test_a_level_that_never_answers_is_not_valid():
    assert verdict([(1, None)] * 30) == ("not valid", ("unread",))
    assert verdict([(None, None)] * 30) == ("not measured", ("unread",))


def test_five_items_are_too_few():
    assert verdict([(1, 0)] * 5)[0] == "too small to test"


def test_a_range_is_the_widest_gap_and_its_test_the_max_statistic():
    found = estimate(contrast([(0.2, 0.9, 0.4)] * 10))
    assert (found.value, found.p) == pytest.approx((0.7, 2 / 2**10), abs=0.001)


def test_holm_covers_the_family():
    weak = contrast([(1, 0)] * 6)
    family = [weak, replace(weak, name="other")]
    assert [result.mean.p for result in judge(family)] == pytest.approx([4 / 64] * 2, abs=0.01)
