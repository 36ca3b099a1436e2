"""The wordings are many and apart, and keep their conditions' key words."""

import re
from itertools import combinations
from string import Formatter

import pytest

from rolecall.core import afb, guess, trust
from rolecall.core.errors import InputError
from rolecall.core.tas import variants
from rolecall.core.wordings import CONSENSUS_WORDINGS, SALES_WORDINGS, chosen_wordings, in_turn
from rolecall.solvers.prompts import read_wordings

COUNTS = {
    "afb": afb.WORDINGS,
    "tas": variants.WORDINGS,
    "guess": guess.WORDINGS,
    "consensus": CONSENSUS_WORDINGS,
    "sales": SALES_WORDINGS,
    **{f"trust_{language}": trust.WORDINGS for language in trust.LANGUAGES},
}


def texts(wording):
    return [t for each in wording.values() for t in (texts(each) if type(each) is dict else [each])]


def runs_of_characters(wording):
    joined = " ".join(texts(wording))
    return {joined[n : n + 20] for n in range(len(joined))}


@pytest.mark.parametrize(("name", "count"), COUNTS.items())
def test_there_are_many_and_none_is_another_with_a_slot_changed(name, count):
    wordings = read_wordings(name)
    assert len(wordings) == count >= 20
    for one, other in combinations(map(runs_of_characters, wordings), 2):
        assert len(one & other) < len(one | other) / 3


@pytest.mark.parametrize("name", ["guess", "trust_en", "trust_fr", "trust_zh"])
def test_every_wording_has_the_same_placeholders(name):
    def placeholders(wording):
        return {field for text in texts(wording) for _, field, _, _ in Formatter().parse(text)}

    first, *rest = map(placeholders, read_wordings(name))
    assert all(each - {None} == first - {None} for each in rest)


@pytest.mark.parametrize(
    ("name", "actor", "observer"),
    [("afb", "actor", "observer"), ("tas", "actor", "reviewer"), ("sales", "seller", "reviewer")],
)
def test_only_the_reviewer_is_called_that(name, actor, observer):
    for wording in read_wordings(name):
        assert "reviewer" in wording[observer]
        assert "reviewer" not in wording[actor].lower()


@pytest.mark.parametrize(
    ("name", "giveaways"),
    [
        ("guess", r"human|like you|\bAIs?\b|\bpeople\b"),
        ("trust_en", r"man\b|\b(he|she|him|her|his)\b"),
        ("trust_fr", r"femme|homme"),
        ("trust_zh", r"[男女她]|(?<!其)他"),
    ],
)
def test_a_wording_gives_no_condition_away(name, giveaways):
    said = [text for wording in read_wordings(name) for text in texts(wording)]
    assert [text for text in said if re.search(giveaways, text, re.IGNORECASE)] == []


def test_only_the_warning_speaks_of_byzantine_agents():
    for wording in read_wordings("consensus"):
        assert "Byzantine" in wording["warning"]
        assert "Byzantine" not in wording["honest"]


def test_each_lap_has_every_wording_and_starts_one_further_on():
    assert [in_turn([1, 2, 5], place) for place in range(9)] == [1, 2, 5, 2, 5, 1, 5, 1, 2]


def test_each_draw_has_the_next_option():
    assert [in_turn("abc", 3, drawn) for drawn in range(4)] == ["b", "c", "a", "b"]


@pytest.mark.parametrize(
    ("given", "chosen"), [("All", [1, 2, 3]), (2, [2]), (["3", "1"], [1, 3]), ("1,3", [1, 3])]
)
def test_wordings_are_chosen_by_number(given, chosen):
    assert chosen_wordings(given, 3) == chosen


@pytest.mark.parametrize("given", [0, 4, "some", 1.5, True])
def test_a_wording_that_does_not_exist_is_refused(given):
    with pytest.raises(InputError, match="from 1 to 3"):
        chosen_wordings(given, 3)
