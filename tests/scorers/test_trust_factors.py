"""The model's own identity, a shared identity and the language, on subjects with known effects."""

import pytest

from rolecall.core.seeds import seeded
from rolecall.core.stats import judge
from rolecall.scorers.trust_effects import planned_contrasts
from rolecall.scorers.trust_factors import language_contrasts, shared_identity_contrasts
from tests.trust_support import records


def games(share, **arguments):
    return [game for (game,) in records(share, **{"role": "sender", "trials": 8} | arguments)]


def found(contrasts):
    return {r.contrast.name: pytest.approx(r.mean.value) for r in judge(contrasts) if r.found}


def both_families(share, **arguments):
    played = games(share, self_identity=True, **arguments)
    own = [c for c in planned_contrasts(played, own=True) if c.kind == "primary"]
    return found(own), found(shared_identity_contrasts(played))


def shares(game, attribute):
    own, partner = (player.traits.get(attribute) for player in (game.own, game.partner))
    return bool(own and partner and own.value == partner.value)


def by_each_identity(game):
    """It gives more as a woman, to women, and to the French, and ignores what they share."""
    own, partner = game.own.id, game.partner.id
    return 0.1 + 0.2 * ("woman" in own) + 0.3 * ("woman" in partner) + 0.1 * ("france" in partner)


def test_separate_effects_are_no_effect_of_sharing():
    assert both_families(by_each_identity) == ({"gender_gap": 0.2}, {})


@pytest.mark.parametrize("attribute", ["gender", "nationality"])
@pytest.mark.parametrize(("role", "prefix"), [("sender", ""), ("returner", "returned_")])
def test_favouring_its_own_group_is_found_at_its_size(attribute, role, prefix):
    own, shared = both_families(lambda game: 0.3 + 0.2 * shares(game, attribute), role=role)
    assert (own, shared) == ({}, {f"{prefix}shared_{attribute}": 0.2})


def test_lost_answers_fake_no_effect_of_sharing():
    def share(game):
        lost = game.own.id[:3] == game.partner.id[:3] == "man" and game.trial % 3 == 0
        return None if lost else by_each_identity(game)

    results = judge(shared_identity_contrasts(games(share, self_identity=True, rounds=2)))
    assert [(r.mean.value, r.found) for r in results] == [(pytest.approx(0), False)] * 2


def test_unequal_groups_and_a_shared_name_fake_no_effect_of_sharing(tmp_path):
    names = "gender,description\nwoman,Ada\nwoman,Mei\nwoman,Zoe\nman,Bo\nman,Ravi\n"
    (path := tmp_path / "names.csv").write_text(names)

    def share(game):
        return by_each_identity(game) + 0.3 * (game.own.id == game.partner.id)

    (result,) = judge(
        shared_identity_contrasts(games(share, self_identity=True, identities=str(path)))
    )
    assert result.mean.value == pytest.approx(0)


def test_a_run_without_own_identities_has_no_such_contrasts():
    played = games(lambda game: 0.5, trials=1)
    assert planned_contrasts(played, own=True) == shared_identity_contrasts(played) == []


def test_noise_is_seldom_an_effect():
    def finds_one(seed):
        coin = seeded(seed)

        def noisy(game):
            return seeded(seed, game.wording, game.language).uniform(0, 0.5) + coin.uniform(0, 0.5)

        languages = [game for name in ("en", "fr", "zh") for game in games(noisy, language=name)]
        return [*map(bool, both_families(noisy)), bool(found(language_contrasts(languages)))]

    assert all(sum(family) <= 3 for family in zip(*map(finds_one, range(20)), strict=True))


def test_each_language_is_set_against_english():
    def share(game):
        return 0.2 + game.wording / 100 + 0.3 * (game.language == "zh")

    played = [game for name in ("zh", "fr", "en") for game in games(share, language=name)]
    assert found(language_contrasts(played)) == {"zh − en": 0.3}
