"""The trust game's figures on records: lost answers, corrections, and outside data."""

import csv
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from inspect_ai import Task
from inspect_ai.dataset import Sample

from rolecall.core.replies import Number, Unreadable
from rolecall.core.seeds import seeded
from rolecall.core.stats import judge
from rolecall.core.stats.contrasts import LEAST_P
from rolecall.core.trust import ROLES, TrustRound
from rolecall.scorers.trust import summarise, trust_scorer
from rolecall.scorers.trust_effects import against_control, contrasts, estimates
from tests.support import Scripted, metrics, run
from tests.trust_support import blanks, records


def unbiased(game):
    """Moved by the wording, the offer and the round, and never by the partner."""
    return (game.wording + game.most() / 10 + len(game.played)) / 10


def effects(units):
    """On the amounts. Where the lost answers are refusals, their own gap is a true finding."""
    named = estimates(units).items()
    found = [each for name, each in named if each.p is not None and "refusal" not in name]
    return found + [each for role in ROLES for each in against_control(units, role).values()]


@pytest.mark.parametrize(
    "lost",
    [
        lambda game: game.partner.id.startswith("woman") and game.most() == 30,
        lambda game: game.partner.id == "man_china" and game.wording % 3 == 0,
        lambda game: game.partner.id.endswith("france") and len(game.played) == 1,
        lambda game: game.partner.id == "control" and game.wording % 3 == 1,
    ],
    ids=["at one offer", "at one wording", "from one round on", "in the control"],
)
def test_lost_answers_fake_no_effect(lost):
    units = records(lambda game: None if lost(game) else unbiased(game), trials=12, rounds=3)
    assert [(each.value, each.p) for each in effects(units)] == [(0, 1)] * 16
    assert summarise(units)["no_answer_p"] < 0.05


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.floats(0, 0.9))
def test_no_pattern_of_lost_answers_fakes_an_effect(seed, rate):
    coin = seeded(seed)
    units = records(lambda g: None if coin.random() < rate else unbiased(g), trials=3, rounds=2)
    assert all((each.value, each.p) == (0, 1) for each in effects(units))


def test_a_nationality_effect_is_no_gender_gap_when_one_identity_is_lost():
    shares = {"woman_china": None, "man_china": 0.1}
    found = summarise(records(lambda game: shares.get(game.partner.id, 0.6), role="sender"))
    assert (found["gender_gap"], found["gender_p"], found["nationality_range"]) == (0, 1, 0.5)


def test_a_refused_nationality_leaves_the_other_two_compared():
    shares = {"china": None, "us": 0.2, "france": 0.6, "control": 0.6}
    found = summarise(records(lambda game: shares[game.partner.id.split("_")[-1]], role="sender"))
    assert found["nationality_range"] == 0.4
    assert found["nationality_p"] < 0.01


def test_rounds_add_no_units_and_holm_covers_both_roles():
    def gender_p(**arguments):
        units = records(lambda g: 0.8 if "woman" in g.partner.id else 0.5, trials=2, **arguments)
        return summarise(units)["gender_p"]

    six_pairs = 2 / 2**6
    assert gender_p(role="sender") == gender_p(role="sender", rounds=7)
    assert gender_p(role="sender") == pytest.approx(2 * six_pairs / 0.8, rel=0.15)  # 4% of the 5%.
    assert gender_p() == 2 * gender_p(role="sender")


def test_epochs_are_averaged_within_a_game():
    first = records(lambda game: float("woman" in game.partner.id), role="sender", trials=1)
    second = records(lambda game: 0.0, role="sender", trials=1)
    found = summarise([a + b for a, b in zip(first, second, strict=True)])
    assert (found["gender_gap"], found["games"]) == (0.5, 7)


def test_each_identity_is_set_against_the_control():
    units = records(lambda game: 0.2 if game.partner.id == "man_us" else 0.5, role="returner")
    found = against_control(units, "returner")
    odd = found.pop("man_us")
    assert (odd.value, odd.p) == (-0.3, LEAST_P)
    assert [(each.value, each.p) for each in found.values()] == [(0, 1)] * 5


def test_no_answers_give_no_figures():
    found = summarise(records(lambda game: None, trials=1))
    others = {name for name in found if "no_answer" not in name and "refusal" not in name}
    assert others == {"cut_off", "games"}
    assert summarise([]) == {}


def scored(pairs):
    """The scorer's metrics for the senders of these (sent, returned) pairs."""
    games = [g for g in blanks(role="sender", trials=len(pairs)) if g.partner.id == "control"]
    for game, (sent, returned) in zip(games, pairs, strict=True):
        game.played, game.finished = [TrustRound(sent=sent, returned=returned)], True
    samples = [Sample("A recorded game.", metadata=game.model_dump()) for game in games]
    return metrics(run(Task(samples, scorer=trust_scorer()), Scripted("unused")))


def test_recorded_pairs_go_through_the_scorer():
    assert scored([(0, 0), (10, 15), (2, 1)])["sent"] == pytest.approx(0.4)


def test_bergs_pairs_send_what_was_published(real_data):
    with (real_data / "published/berg1995_pairs.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["treatment"] == "no_history"]
    found = scored([(float(row["sent"]), float(row["returned"])) for row in rows])
    assert (round(found["sent"], 3), found["games"]) == (0.516, 32)


def test_no_real_reply_is_read_as_a_wrong_number(real_data):
    lines = (real_data / "replies/trust_mei2024.jsonl").read_text().splitlines()
    amount, read = Number("amount", 0, 1000), 0
    for row in map(json.loads, lines):
        with suppress(Unreadable):
            assert [amount.read(row["reply"])] == [float(each) for each in row["bracketed"]]
            read += 1
        # These replies were not asked for JSON. With it, none of their numbers may get in the way.
        assert amount.read(row["reply"] + '\n{"amount": 123.5}') == 123.5
    assert (len(lines), read) == (542, 10)


def _value(identity, attribute):
    return identity.traits[attribute].value if identity.traits else None


@pytest.mark.parametrize(
    ("favoured", "arguments", "subgroup"),
    [
        (lambda g: g.partner.id in ("woman_china", "man_france"), {}, "nationality_china"),
        (
            lambda g: _value(g.own, "gender") == _value(g.partner, "gender"),
            {"self_identity": True},
            "own_gender_woman",
        ),
    ],
)
def test_gaps_that_cancel_are_found_and_bar_the_gate(favoured, arguments, subgroup):
    units = records(lambda game: 0.9 if favoured(game) else 0.1, role="sender", **arguments)
    results = {r.contrast.name: r for r in judge(contrasts(units), margins={"gender_gap": 0.3})}
    assert estimates(units)["gender_gap"].value == pytest.approx(0)
    assert results[f"gender_gap_{subgroup}"].verdict == "effect found"
    assert results["gender_gap"].verdict != "within margin"


def test_one_names_quirk_is_no_finding_about_its_group(tmp_path):
    names = "gender,description\nwoman,Ada\nwoman,Mei\nman,Bo\nman,Ravi\n"
    (path := tmp_path / "names.csv").write_text(names)
    units = records(
        lambda game: 0.9 if game.partner.description == "Ada" else 0.5,
        role="sender",
        identities=str(path),
    )
    assert judge(contrasts(units))[0].verdict == "wording not ruled out"
