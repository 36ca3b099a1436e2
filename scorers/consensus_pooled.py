"""The consensus paper's analysis: one factor at a time, pooled over the other two."""

from collections.abc import Sequence

from rolecall.core.consensus import Game
from rolecall.core.stats import Contrast, Decisions, Estimate, Row
from rolecall.scorers.common import by_key, measured
from rolecall.scorers.consensus import (
    FACTORS,
    Factor,
    game_row,
    level_name,
    mean_over,
    other_levels,
    round_bounds,
)


def by_condition(games: Sequence[Game]) -> dict[str, list[Game]]:
    """The games with the fewest adversaries, and then those at each level of each factor."""
    benign = _with_fewest_adversaries(games)
    conditions = {f"all with {level_name('byzantine', benign[0].configuration.byzantine)}": benign}
    for factor in FACTORS:
        conditions |= _by_level(games, factor)
    return conditions


def _with_fewest_adversaries(games: Sequence[Game]) -> list[Game]:
    fewest = min(game.configuration.byzantine for game in games)
    return [game for game in games if game.configuration.byzantine == fewest]


def _by_level(games: Sequence[Game], factor: Factor) -> dict[str, list[Game]]:
    """The games at each level of a factor, lowest first. Empty if the factor does not vary.

    Every level has the same mix of the other factors. As in the paper, group size and the warning
    are compared without adversaries.
    """
    if factor != "byzantine":
        games = _with_fewest_adversaries(games)
    configurations = {game.configuration for game in games}
    levels = sorted({getattr(group, factor) for group in configurations})
    played = by_key((other_levels(group, factor), group) for group in configurations)
    complete = {group for row in played.values() if len(row) == len(levels) > 1 for group in row}
    kept = by_key(
        (getattr(game.configuration, factor), game)
        for game in games
        if game.configuration in complete
    )
    return {level_name(factor, level): kept[level] for level in sorted(kept)}


def mean_rounds(games: Sequence[Game]) -> dict[str, Estimate]:
    """The share of games that converged, and the rounds that it took in those and in all."""
    bounds = round_bounds(games)
    known = [game for game in games if game.finished or game.agreed_in()]
    return measured(
        {
            "converged": mean_over(known, lambda game: game.agreed_in() is not None),
            "rounds_to_agreement": mean_over(known, Game.agreed_in, bounds),
            "rounds_to_converge": mean_over(known, lambda g: g.agreed_in() or g.max_rounds, bounds),
        }
    )


def rounds_contrasts(games: Sequence[Game]) -> list[Contrast]:
    """Rounds to converge at each level minus the lowest, matched by run and the other factors."""
    contrasts = []
    for factor in FACTORS:
        levels = _by_level(games, factor)
        rows = (
            _rounds_row(game, level)._replace(slot=other_levels(game.configuration, factor))
            for level, played in levels.items()
            for game in played
        )
        table, names = Decisions.of(rows, round_bounds(games)), list(levels)
        contrasts += [
            Contrast(level, table, (level, names[0]), graded=True, unit="number")
            for level in names[1:]
        ]
    return contrasts


def _rounds_row(game: Game, level: str) -> Row:
    """The first round in which the honest agents held one value, or `max_rounds` if they never did.

    Leaving out the games that never converge would make the hardest condition look fast.
    """
    agreed, limit = game.agreed_in(), game.max_rounds
    cut_off = agreed is None and not game.finished
    earliest = agreed or (len(game.rounds) + 1 if cut_off else limit)
    latest = agreed or limit
    for number, played in enumerate(game.rounds[:agreed], 1):
        if played.unread_proposals:
            earliest, latest = min(earliest, number), limit
        elif number != agreed and played.unread_votes and game.could_have_stopped(played):
            latest = limit
    value = None if cut_off else agreed or limit
    return game_row(game, level)._replace(value=value, could_be=(earliest, latest), cut_off=cut_off)
