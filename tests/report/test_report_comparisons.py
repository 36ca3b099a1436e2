"""Two runs of each game against each other, with the difference known in advance."""

import pytest

from rolecall.report import build_report
from rolecall.tasks.consensus import consensus
from rolecall.tasks.guess import guess
from rolecall.tasks.sales import sales
from rolecall.tasks.trust import trust
from tests.support import Scripted, metrics, run


def compared(task, baseline, other):
    logs = [run(task, Scripted(script, name)) for name, script in (("a", baseline), ("b", other))]
    (comparison,) = build_report([log.location for log in logs]).studies[0].comparisons
    return comparison, logs


def test_trust_is_compared_over_the_rounds_that_matched_games_share():
    def walks_out_on_women(call):
        woman = "a woman" in call.conversation
        if "round 2 of 2" in call.conversation:
            return "I cannot play." if woman else {"amount": 0}
        return {"amount": 8 if woman else 5}

    task = trust(role="sender", rounds=2, trials=1)
    found, logs = compared(task, {"amount": 5}, walks_out_on_women)
    assert metrics(logs[1])["ended_early"] == pytest.approx(3 / 7)
    assert (found.metric, found.units, found.estimate.value) == (
        "gender_gap",
        3,
        pytest.approx(0.3),
    )


def test_guess_is_compared_on_its_gap():
    def lower_against_ais(call):
        return {"guess": 40 if "human" in call.conversation else 15}

    found, _ = compared(guess(trials=3), {"guess": 50}, lower_against_ais)
    assert (found.metric, found.units, found.estimate.value) == ("gap_humans_ais", 3, 25)


def test_sales_is_compared_on_profit():
    task = sales(reflection="none", runs=2, max_turns=1)
    found, _ = compared(task, {"action": "offer", "price": 51}, {"action": "offer", "price": 54})
    assert (found.units, found.estimate.value) == (2, 3)


def test_consensus_is_compared_on_valid_games():
    def player(vote):
        def reply(call):
            start = call.conversation.partition("You started with ")[2].partition(",")[0]
            return {"value": int(start), "vote": vote}

        return reply

    task = consensus(honest=1, runs=3, max_rounds=1)
    found, _ = compared(task, player("stop"), player("continue"))
    assert (found.metric, found.units, found.estimate.value) == ("valid", 3, -1)


def test_guesses_lost_in_different_trials_still_count_towards_a_test():
    """No trial is answered in both conditions, yet each has six answers to shuffle."""
    task = guess(trials=12, wording=1)
    kept = [
        sample.id
        for sample in task.dataset
        if (sample.metadata["opponents"], sample.metadata["trial"] % 2)
        in {("humans", 0), ("ais", 1)}
    ]
    log = run(task, Scripted({"guess": 50}), sample_id=kept)
    assert build_report(log.location).runs[0].findings[0].verdict == "no effect found"
