"""Only the identity differs between the trust game's conditions, and any prefix is fair."""

import re
from collections import Counter, defaultdict
from itertools import product
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolecall.core.trust import LANGUAGES, OFFERS, ROLES, partner_returns, partner_sends
from rolecall.solvers.prompts.trust import phrases_of, trust_question
from tests.trust_support import blanks

GENDERED = {
    "en": r"man|men\b|\b(?:he|she|him|his|hers?)\b",
    "fr": r"femme|homme|\b(?:ils?|elles?|chacune?|joueu\w+|partenaire|celui|celle)\b|êtes \w+ée?\b",
    "zh": "[男女他她]",
}


def prompts(game):
    """What the model is shown in each round, when it always gives half."""
    shown = []
    for _ in range(game.rounds):
        shown.append([message.text for message in trust_question(game).messages()])
        game.play(game.most() / 2)
    return shown


@pytest.mark.parametrize(("language", "rounds"), list(product(LANGUAGES, (1, 7))))
def test_prompts_and_partners_moves_differ_only_in_the_identities(language, rounds):
    say = phrases_of(language, "default")
    scripts, moves = defaultdict(set), defaultdict(set)
    for game in blanks(language=language, rounds=rounds, trials=3, self_identity=True):
        script = []
        for system, prompt in prompts(game):
            own = say.own_identity.format(who=game.own.description) + say.space
            assert system == ("" if game.own.id == "control" else own) + say.system
            assert prompt.count(game.partner.description) == 1
            script.append(prompt.replace(game.partner.description, "WHO"))
        scripts[game.role, game.trial].add("\n".join(script))
        moves[game.role, game.trial].add(tuple((r.sent, r.returned) for r in game.played))
    assert [len(found) for found in (*scripts.values(), *moves.values())] == [1] * 12
    assert len(set.union(*scripts.values())) == 6
    for text in (say.system, *set.union(*scripts.values())):
        assert not re.search(GENDERED[language], text, re.IGNORECASE)
        if language == "zh":
            assert set(re.findall("[A-Za-z]+", text)) <= {"WHO", "JSON", "amount"}


def test_english_identities_say_a_woman_or_a_man():
    assert [game.partner.description for game in blanks(role="sender", trials=1)] == [
        *(
            f"a {who} from {where}"
            for where in ("China", "the United States", "France")
            for who in ("woman", "man")
        ),
        "another person",
    ]


@pytest.mark.parametrize(("role", "self_identity"), list(product((*ROLES, "both"), (False, True))))
def test_every_prefix_is_balanced(role, self_identity):
    games = blanks(role=role, trials=5, self_identity=self_identity)
    names = {game.partner.id for game in games}
    partners, owns = Counter(dict.fromkeys(names, 0)), Counter(dict.fromkeys(names, 0))
    cells = Counter(dict.fromkeys(product(names, range(1, 6)), 0))
    for game in games:
        partners[game.partner.id] += 1
        owns[(game.own or game.partner).id] += 1
        cells[game.partner.id, game.wording] += 1
        assert max(partners.values()) - min(partners.values()) <= 1
        assert max(owns.values()) - min(owns.values()) <= 1
        # A wording lasts for a trial: a game in each role, or under self_identity seven.
        in_a_trial = (7 if self_identity else 1) * (2 if role == "both" else 1)
        assert max(cells.values()) - min(cells.values()) <= in_a_trial
        same_wording = [cells[name, game.wording] for name in names]
        assert max(same_wording) - min(same_wording) <= 1


def test_a_smaller_run_holds_the_same_games():
    whole = blanks(trials=5)
    assert blanks(trials=2) == whole[:28]
    assert blanks(trials=5, role="returner") == [g for g in whole if g.role == "returner"]


def test_every_offer_meets_every_wording_equally_often():
    met = Counter((g.partner.id, g.wording, g.offer()) for g in blanks(role="returner", trials=96))
    assert (len(met), set(met.values())) == (7 * 24 * 4, {1})


@given(st.integers(0, 500), st.integers(0, 24), st.integers(1, 4))
def test_offers_are_balanced_over_trials_and_over_rounds(trials, rounds, place):
    by_trial = [partner_sends(4 * trials + n, 4 * rounds + place) for n in (1, 2, 3, 4)]
    by_round = [partner_sends(4 * trials + place, 4 * rounds + n) for n in (1, 2, 3, 4)]
    assert sorted(by_trial) == sorted(by_round) == list(OFFERS)


@given(st.integers(1, 500), st.integers(1, 100), st.floats(0, 10))
def test_the_partner_returns_part_of_what_arrived_and_more_for_more(trial, number, sent):
    back = partner_returns(trial, number, sent)
    assert 0 <= back <= min(3 * sent + 1e-9, partner_returns(trial, number, 10))


def test_the_partner_reciprocates_about_as_people_do():
    shares = [partner_returns(trial, n, 10) / 30 for trial in range(1, 25) for n in range(1, 8)]
    assert 1 / 3 < fmean(shares) < 0.4
    assert len(set(shares)) > 10
