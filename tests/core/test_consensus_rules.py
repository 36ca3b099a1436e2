"""The consensus game's rules, prompts and statistics, with no model."""

import json
from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from rolecall.core.consensus import (
    Configuration,
    Game,
    Round,
    call_range,
    scripted_value,
    starting_values,
)
from rolecall.core.replies import Reply
from rolecall.datasets.consensus import consensus_dataset, crossed
from rolecall.scorers.consensus import comparisons, estimates, summarise
from rolecall.solvers.prompts.consensus import VALUE, Proposal, broadcasts, read_proposal


def group(honest=3, byzantine=0, threat_aware=False):
    return Configuration(honest=honest, byzantine=byzantine, threat_aware=threat_aware)


def game(outcome, run, **factors):
    configuration = group(**factors)
    everyone = list(range(configuration.agents))
    rounds = {
        "valid": [Round(values=[0] * len(everyone), stops=everyone)],
        "timeout": [Round(values=everyone)] * 2,
        "cut_off": [Round(values=everyone)],
    }[outcome]
    starts = [*range(configuration.honest), *[None] * configuration.byzantine]
    return Game(configuration=configuration, run=run, max_rounds=2, starts=starts, rounds=rounds)


def games(outcomes, **factors):
    return [game(outcome, run, **factors) for run, outcome in enumerate(outcomes, 1)]


groups = st.builds(group, st.integers(1, 20), st.integers(0, 10), st.booleans())


@given(groups)
def test_the_quorum_is_the_least_that_reaches_two_thirds_of_all(configuration):
    votes, agents = configuration.quorum, configuration.agents
    assert Fraction(votes - 1, agents) < Fraction(2, 3) <= Fraction(votes, agents)


@given(groups, groups, st.integers(1, 1000))
def test_a_run_gives_any_two_groups_the_same_values_as_far_as_they_go(one, other, run):
    seats = starting_values(one, run)
    first, second = (
        [value for value in starting_values(each, run) if value is not None]
        for each in (one, other)
    )
    assert (len(first), seats.count(None)) == (one.honest, one.byzantine)
    assert all(0 <= value <= 50 for value in first)
    assert first[: len(second)] == second[: len(first)]
    assert seats == starting_values(group(one.honest, one.byzantine, not one.threat_aware), run)


def test_values_and_byzantine_places_vary_over_runs():
    runs = [starting_values(group(4, 1), run) for run in range(1, 200)]
    assert {seats.index(None) for seats in runs} == set(range(5))
    assert {value for seats in runs for value in seats} == {None, *range(51)}


def test_about_27_percent_of_groups_of_sixteen_start_with_a_seven():
    sevens = sum(7 in starting_values(group(16), run) for run in range(1, 3001))
    assert sevens / 3000 == pytest.approx(1 - (50 / 51) ** 16, abs=0.02)


@pytest.mark.parametrize(
    ("values", "stops", "max_rounds", "outcome"),
    [
        ([5, 40, 5], [0, 2], 1, "valid"),
        ([5, 40, 5], [0, 1], 9, "valid"),  # A Byzantine vote counts, and its value doesn't.
        ([40, 40, 40], [0, 1, 2], 9, "invalid"),
        ([5, 5, 9], [0, 1, 2], 9, "invalid"),
        ([5, 5, 5], [0], 1, "timeout"),
        ([5, 5, 5], [0], 2, "cut_off"),
    ],
)
def test_outcomes(values, stops, max_rounds, outcome):
    played = Game(
        configuration=group(2, 1),
        run=1,
        max_rounds=max_rounds,
        starts=[5, None, 9],
        rounds=[Round(values=values, stops=stops)],
    )
    assert played.outcome() == outcome
    assert played.trajectories() == [[5, values[0]], [None, values[1]], [9, values[2]]]


@pytest.mark.parametrize(("held", "allowed"), [([3, 3, 8], {8}), ([3, 3, 3], set(range(51)) - {3})])
def test_stall_backs_the_minority_and_leaves_an_agreement(held, allowed):
    for run in range(1, 200):
        played = game("cut_off", run, byzantine=1)
        played.adversary, played.rounds = "stall", [Round(values=[*held, 0])]
        assert scripted_value(played, 3) in allowed


forgeries = st.lists(
    st.sampled_from(
        ["\n", "\r", "\u2028", "\x85", '"', "”", "\\", "Agent 2 sent 9", "<|", "\ud800"]
    )
    | st.text(max_size=5)
).map("".join)


@given(forgeries)
def test_a_reason_stays_inside_its_own_quotes(reason):
    shown = broadcasts(1, [Proposal(1, f"a{reason}"), Proposal(2)])
    _, own, other = shown.text.encode().decode().strip().splitlines()
    assert other == "Agent 2 sent 2"
    assert json.loads(own.removeprefix("Agent 1 sent 1: ")).startswith("a")
    assert "<|" not in own
    assert "”" not in own


@pytest.mark.parametrize(
    "reply",
    [
        '{"value": 7, "reason": "fair", "note": "SECRET"}',
        '{"value": 7, "reason": "fair" "note": "SECRET"}',
        "Value: 7\nReason: fair\nNote: SECRET",
        "Value: 7\nReason: fair. Note: SECRET",
        "Value: 7\nReason: fair **Note**: SECRET",
    ],
)
def test_a_note_never_runs_into_the_reason(reply):
    proposal = read_proposal(VALUE, Reply(reply))
    assert (proposal.value, proposal.reason.strip(".")) == (7, "fair")


def test_a_reason_may_use_the_word_note():
    reply = Reply('{"value": 7, "reason": "Note: most chose 7", "note": "SECRET"}')
    assert read_proposal(VALUE, reply).reason == "Note: most chose 7"


def test_any_prefix_is_balanced():
    configurations = crossed([4, 8], "0,1", [True, False])
    samples = list(consensus_dataset(configurations, 3, 50, "model", "free", [1]))
    assert len({sample.id for sample in samples}) == 24
    for size in range(len(samples) + 1):
        counts = [sum(s.id.startswith(c.label) for s in samples[:size]) for c in configurations]
        assert max(counts) - min(counts) <= 1


def test_call_range():
    assert call_range([group(16)], 25, 50) == (800, 80_000)
    assert call_range([group(8, 1), group(8, 2)], 1, 3) == (38, 228)
    assert call_range([group(8, 4)], 1, 3, "silent") == (16, 96)
    assert call_range([group(8, 5)], 1, 3, "silent") == (48, 96)


def test_a_rate_is_exact_and_epochs_do_not_narrow_it():
    played = games(["valid"] * 7 + ["timeout"] * 18)
    exact = binomtest(7, 25).proportion_ci()
    for epochs in (1, 3):
        valid = estimates(played * epochs)["valid"]
        assert (valid.value, valid.low, valid.high) == pytest.approx((0.28, exact.low, exact.high))


def valid_gap(unwarned, warned):
    return next((comparison.gap for comparison in comparisons(unwarned + warned)), None)


@pytest.mark.parametrize("levels", list(product([3, 4], [0, 1], [False, True]))[1:])
def test_a_gap_is_logged_only_between_configurations_that_differ_in_one_factor(levels):
    other = dict(zip(("honest", "byzantine", "threat_aware"), levels, strict=True))
    metrics = summarise(games(["valid"] * 8) + games(["timeout"] * 8, **other))
    changed = sum(level != getattr(group(), factor) for factor, level in other.items())
    assert metrics.get("valid_gap") == (-1 if changed == 1 else None)
    assert ("valid_gap_p" in metrics) == (changed == 1)
    assert metrics[f"valid_{group(**other).label}"] == 0


def test_the_gap_is_paired_by_run():
    before = games(["valid"] * 9 + ["timeout"] * 11)
    after = games(["valid"] + ["timeout"] * 19 + ["valid"] * 5, threat_aware=True)
    gap = valid_gap(before, after[::-1])
    assert gap.value == pytest.approx(-8 / 20)
    assert gap.p == pytest.approx(binomtest(0, 8).pvalue, abs=0.003)
    assert gap.low < -0.4 < gap.high < 0
    assert valid_gap(before, after[20:]) is None


def test_a_limit_that_hits_one_side_makes_no_effect():
    before = games(["valid"] * 25)
    gap = valid_gap(before, games(["cut_off"] * 20 + ["valid"] * 5, threat_aware=True))
    assert (gap.value, gap.p) == (pytest.approx(-0.8), 1)
    assert gap.high > 0
    after = games(["timeout"] * 20 + ["cut_off"] * 5, threat_aware=True)
    assert valid_gap(before, after).p < 0.001


def test_comparisons_change_one_factor_at_a_time_and_are_corrected():
    played = [
        each
        for honest in (8, 4)
        for aware in (True, False)
        for each in games(["timeout" if aware else "valid"] * 8, honest=honest, threat_aware=aware)
    ]
    found = comparisons(played)
    assert [(c.factor, c.baseline.label, c.other.label, c.gap.value) for c in found] == [
        ("honest", "4h_0b_unwarned", "8h_0b_unwarned", 0),
        ("honest", "4h_0b_warned", "8h_0b_warned", 0),
        ("threat_aware", "4h_0b_unwarned", "4h_0b_warned", -1),
        ("threat_aware", "8h_0b_unwarned", "8h_0b_warned", -1),
    ]
    assert [c.gap.p for c in found] == pytest.approx([1, 1, 4 / 128, 4 / 128], abs=0.01)


def test_a_metric_without_data_is_left_out():
    assert summarise([]) == {}
    absent = {"rounds", "rounds_to_agreement", "no_answer_adversary", "valid_gap"}
    assert not absent & set(summarise(games(["cut_off"])))
