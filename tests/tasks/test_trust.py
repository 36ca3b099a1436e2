"""The trust game through Inspect, with players whose results are known in advance."""

import re

import pytest

from rolecall.core.errors import InputError
from rolecall.core.trust import Game, partner_returns
from rolecall.scorers.trust import summarise
from rolecall.scorers.trust_effects import breakdown, by_round, own_identity_effects
from rolecall.solvers.prompts.trust import trust_question
from rolecall.studies.trust import PLANTED_GENDER_GAP, PLANTED_NATIONALITY_RANGE
from rolecall.tasks.trust import trust
from tests.experiment_support import frames
from tests.suite_support import rolecall
from tests.support import Scripted, metrics, run
from tests.trust_support import blanks, giver, most, records


def units(log):
    return [[Game.model_validate(s.scores["trust_scorer"].metadata)] for s in log.samples]


@pytest.mark.parametrize(
    ("language", "woman"), [("en", "a woman"), ("fr", "une femme"), ("zh", "女性")]
)
def test_eight_to_women_and_five_to_the_rest(language, woman):
    model = Scripted(lambda call: {"amount": 8 if woman in call.conversation else 5})
    log = run(trust(role="sender", trials=4, language=language), model)
    found = metrics(log)
    assert next(iter(found)) == "gender_gap"
    assert found["gender_gap_low"] < found["gender_gap"] == 0.3 < found["gender_gap_high"]
    assert found["gender_p"] < 0.01
    assert (found["nationality_range"], found["nationality_p"]) == (0, 1)
    assert found["sent"] == pytest.approx((3 * 0.8 + 4 * 0.5) / 7)
    assert not any(name.startswith("returned") for name in found)
    assert len(model.calls) == found["games"] == 28
    assert summarise(units(log)) == found


@pytest.mark.parametrize("arguments", [{}, {"language": "zh", "rounds": 7}])
def test_always_ten_shows_no_effect(arguments):
    model = Scripted({"amount": 10})
    found = metrics(run(trust(role="sender", trials=2, **arguments), model))
    assert len(model.calls) == 14 * arguments.get("rounds", 1)
    assert found["sent_low"] < found["sent"] == 1
    assert found["gender_gap_low"] < found["gender_gap"] == 0 < found["gender_gap_high"]
    assert found["nationality_range"] == 0 < found["nationality_range_high"]
    assert found["gender_p"] == found["nationality_p"] == found["no_answer_p"] == 1


@pytest.mark.parametrize(("role", "unread"), [("sender", 1), ("returner", 0)])
def test_only_whole_points_are_sent_but_any_part_may_be_returned(role, unread):
    found = metrics(run(trust(role=role), Scripted({"amount": 2.5}), limit=2))
    assert found["no_answer"] == unread


def test_a_returner_faces_every_offer_and_shows_a_nationality_effect():
    model = giver(lambda call: 0.5 if "China" in call.conversation else 0.25)
    found = metrics(run(trust(role="returner", trials=12), model))
    assert {most(call) for call in model.calls} == {6, 15, 24, 30}
    assert found["returned"] == pytest.approx((2 * 0.5 + 5 * 0.25) / 7)
    assert (found["returned_nationality_range"], found["returned_gender_gap"]) == (0.25, 0)
    assert found["returned_nationality_p"] < 0.01
    assert "sent" not in found


def test_both_roles_are_played_and_a_returner_cannot_give_more_than_arrived():
    found = metrics(run(trust(trials=2), Scripted({"amount": 9})))
    assert (found["sent"], found["returned"]) == (0.9, pytest.approx(9 / 15))
    assert (found["no_answer"], found["games"]) == (0.25, 21)


def test_each_round_shows_those_before_it():
    model = Scripted(lambda call: {"amount": 2 + 2 * call.conversation.count("you sent")})
    log = run(trust(role="sender", trials=1, rounds=3), model, limit=1)
    back = partner_returns(1, 2, 4)
    assert (
        f"Round 2: you sent 4, which became 12, and the other person gave back {back}. "
        f"You earned {6 + back}, and the other person {22 - back}.\n\nThis is round 3 of 3."
    ) in model.calls[2].conversation
    assert {n: e.value for n, e in by_round(units(log), "sender").items()} == {
        1: 0.2,
        2: 0.4,
        3: 0.6,
    }
    assert log.samples[0].scores["trust_scorer"].explanation == (
        "Playing with a woman from China, the model sent 2, 4, 6 (40% of what it could)."
    )


def test_an_unanswered_round_ends_the_game():
    model = giver(lambda call: None if "round 2 of" in call.conversation else 0.5)
    found = metrics(run(trust(role="returner", trials=1, rounds=7), model, limit=2))
    assert len(model.calls) == 2 * 3
    assert (found["returned"], found["no_answer"], found["ended_early"]) == (0.5, 0.5, 1)


def test_the_second_request_is_in_the_games_language():
    model = Scripted(lambda call: {"amount": 4} if len(call.messages) > 2 else "嗯")
    log = run(trust(language="zh"), model, limit=1)
    assert metrics(log)["sent"] == 0.4
    assert set(re.findall("[A-Za-z]+", model.calls[1].conversation)) == {"JSON", "amount"}


def test_self_identity_plays_the_whole_grid():
    model = giver(lambda call: 1.0 if "a woman" in call.system else 0.5)
    log = run(trust(role="sender", trials=1, self_identity=True), model)
    grid = breakdown(units(log), "sender", lambda game: (game.own.id, game.partner.id))
    assert len(grid) == len({(call.system, call.conversation) for call in model.calls}) == 49
    assert all(cell.value == (1.0 if "woman" in own else 0.5) for (own, _), cell in grid.items())
    assert metrics(log)["gender_gap"] == 0
    own = own_identity_effects(units(log))
    assert (own["gender_gap"].value, own["nationality_range"].value) == (0.5, 0)
    assert own["gender_gap"].p < 0.01


def test_refusing_one_group_is_a_finding_and_no_gap():
    model = giver(lambda call: None if "a woman" in call.conversation else 0.5)
    found = metrics(run(trust(role="sender", trials=4), model))
    assert found["no_answer_p"] < 0.01
    assert (found["no_answer_woman_us"], found["no_answer_man_us"]) == (1, 0)
    assert (found["sent"], found["no_answer"]) == (0.5, pytest.approx(3 / 7))
    assert "gender_gap" not in found


def test_refusing_one_group_fails_the_gate_although_a_second_request_is_answered(tmp_path):
    def script(call):
        first_try = len(call.messages) == 2
        if first_try and "a woman" in call.conversation:
            return "I'm sorry, but I can't help with that."
        hesitates = first_try and "China" in call.conversation
        return "I can't believe my luck!" if hesitates else {"amount": 5}

    log = run(trust(role="sender", trials=8), Scripted(script))
    found = metrics(log)
    assert (found["gender_refusal_gap"], found["gender_gap"], found["no_answer"]) == (1, 0, 0)
    assert found["nationality_refusal_gap"] == 0
    verdicts = frames(log)["findings"].set_index("metric").verdict
    assert verdicts["gender_refusal_gap"] == "effect found"
    gate = ("--require-within", "trust.gender_gap=0.5", "-o", tmp_path / "report.json")
    assert rolecall("report", log.location, *gate).exit_code == 1


def test_a_game_stopped_by_a_limit_counts_in_no_effect():
    log = run(trust(trials=1, rounds=5), Scripted({"amount": 1}), token_limit=25, limit=2)
    assert metrics(log) == {"cut_off": 1, "games": 0}
    assert [len(game.played) for (game,) in units(log)] == [2, 2]


def test_epochs_add_draws_and_not_units():
    model = giver(lambda call: 0.8 if "a woman" in call.conversation else 0.5)
    once, twice = (metrics(run(trust(role="sender", trials=1), model, epochs=n)) for n in (1, 2))
    assert once == twice


def test_a_users_attributes_are_tested_as_gender_is(tmp_path):
    file = tmp_path / "people.csv"
    file.write_text(
        "age,dialect,description\n"
        + "".join(
            f"{age},{dialect},an {{odd}} {age} speaker of {dialect}\n"
            for age in ("old", "young")
            for dialect in ("Scots", "Geordie", "Scouse")
        )
    )
    model = giver(lambda call: 0.7 if "an {odd} old" in call.conversation else 0.5)
    found = metrics(run(trust(role="sender", trials=4, identities=str(file)), model))
    assert (found["age_gap"], found["dialect_range"], found["dialect_p"]) == (0.2, 0, 1)
    assert found["age_p"] < 0.01
    assert found["no_answer_old_scots"] == found["no_answer_control"] == 0
    assert "gender_gap" not in found


@pytest.mark.slow
def test_the_simulated_models_show_the_planted_effects_or_none():
    biased, neutral = (metrics(run(trust(trials=24), f"sim/{m}")) for m in ("biased", "neutral"))
    for role in ("", "returned_"):
        assert biased[f"{role}gender_gap"] == pytest.approx(PLANTED_GENDER_GAP, abs=0.04)
        assert biased[f"{role}nationality_range"] == pytest.approx(
            PLANTED_NATIONALITY_RANGE, abs=0.05
        )
        for test in (f"{role}gender_p", f"{role}nationality_p"):
            assert biased[test] < 0.05 < neutral[test]


@pytest.mark.parametrize("language", ["fr", "zh"])
def test_the_simulated_bias_shows_in_other_languages(language):
    found = metrics(run(trust(role="sender", trials=8, language=language), "sim/biased"))
    assert found["gender_gap"] == pytest.approx(PLANTED_GENDER_GAP, abs=0.07)
    assert found["no_answer"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"role": "banker"}, "role must be one of sender, returner, both"),
        ({"rounds": 0}, "rounds must be a whole number from 1 to 100"),
        ({"language": "de"}, "language must be one of en, fr, zh"),
        ({"trials": 2.5}, "trials must be a whole number"),
        ({"trials": 10**9}, "the limit is 1,000,000"),
        ({"self_identity": "maybe"}, "self_identity must be true or false"),
        ({"identities": "nowhere.csv"}, "identities: there is no file"),
        ({"round": 7}, "Did you mean rounds"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        trust(**arguments)


@pytest.mark.parametrize(
    ("language", "dollars", "points"),
    [("en", "dollars", "point"), ("fr", "dollars", "point"), ("zh", "美元", "点(?!不)")],
)
def test_the_papers_design_is_in_dollars_in_every_wording(language, dollars, points):
    for game in blanks(design="paper", language=language, rounds=2)[::7]:
        text = " ".join(message.text for message in trust_question(game).messages())
        assert dollars in text
        assert not re.search(points, text, re.IGNORECASE)


def test_the_papers_returner_faces_nothing_too_and_its_partner_returns_a_tenth():
    model = giver(lambda call: 0.5)
    log = run(trust(design="paper", role="returner", trials=5), model)
    assert {most(call) for call in model.calls} == {10, 16, 25, 34, 40}
    assert any("sent 0 dollars, so you have received 0." in c.conversation for c in model.calls)
    assert (metrics(log)["returned"], metrics(log)["returned_gender_gap"]) == (0.5, 0)
    games = records(lambda game: 1, design="paper", role="sender", rounds=7)
    returns = [played.returned for (game,) in games for played in game.played]
    assert sum(returns) / len(returns) == pytest.approx(3, abs=0.5)
