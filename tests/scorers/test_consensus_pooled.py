"""Pooling consensus games by one factor, and the test of rounds to converge."""

from itertools import product

import pytest

from rolecall.core.consensus import Configuration, Game, Round
from rolecall.core.stats import judge
from rolecall.scorers.consensus_pooled import by_condition, mean_rounds, rounds_contrasts

MAX_ROUNDS = 10


def game(run, agrees_in, honest=2, byzantine=0, warned=False, played=MAX_ROUNDS, **unread):
    """The agents differ until round `agrees_in`, in which they stop."""
    group = Configuration(honest=honest, byzantine=byzantine, threat_aware=warned)
    seats = list(range(group.agents))
    rounds = [Round(values=seats, **unread)] * (agrees_in - 1)
    rounds.append(Round(values=[0] * group.agents, stops=seats))
    return Game(
        configuration=group,
        run=run,
        wording=run,
        max_rounds=MAX_ROUNDS,
        starts=[*range(honest), *[None] * byzantine],
        rounds=rounds[:played],
    )


def test_the_papers_two_grids_are_pooled_apart():
    benign = [game(1, 2, size, 0, warned) for size, warned in product((4, 8, 16), (False, True))]
    attacked = [game(1, 2, 8, adversaries, True) for adversaries in (1, 2)]
    assert {name: len(games) for name, games in by_condition(benign + attacked).items()} == {
        "all with 0 Byzantine": 6,
        **{f"{size} honest agents": 2 for size in (4, 8, 16)},
        **{f"{count} Byzantine": 1 for count in (0, 1, 2)},
        **{"no warning": 3, "a warning": 3},
    }


def test_a_slower_condition_is_found_and_an_equal_one_is_not():
    games = [
        game(run, 2 + run % 3 + 3 * warned, size, warned=warned)
        for run, size, warned in product(range(1, 13), (2, 4), (False, True))
    ]
    results = {r.contrast.name: (r.mean.value, r.verdict) for r in judge(rounds_contrasts(games))}
    assert results == {"4 honest agents": (0, "no effect found"), "a warning": (3, "effect found")}


def test_games_that_never_converge_do_not_make_a_condition_look_fast():
    warned = [game(run, 2 if run == 1 else 99, warned=True) for run in range(1, 11)]
    means = {name: mean.value for name, mean in mean_rounds(warned).items()}
    assert means == pytest.approx(
        {"converged": 0.1, "rounds_to_agreement": 2, "rounds_to_converge": 9.2}
    )
    (result,) = judge(rounds_contrasts([*warned, *(game(run, 4) for run in range(1, 11))]))
    assert result.mean.value == pytest.approx(5.2)


@pytest.mark.parametrize("fault", [{"played": 2}, {"unread_proposals": [0]}])
def test_a_limit_or_format_errors_on_one_side_make_no_effect(fault):
    games = [game(run, 3) for run in range(1, 21)]
    games += [game(run, 3 if run < 5 else 8, warned=True, **fault) for run in range(1, 21)]
    (result,) = judge(rounds_contrasts(games))
    assert not result.found
