"""Consensus. The item is the run, and an answer is 1 for a game that ended validly."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Literal

from rolecall.core._analysis import Contrast, Decisions, Row
from rolecall.core.consensus import Configuration, Game

Factor = Literal["honest", "byzantine", "threat_aware"]
FACTORS: tuple[Factor, ...] = ("honest", "byzantine", "threat_aware")
_AT_THE_FLOOR = "No game ended validly in either condition, so there was no agreement to lose."


def planned(games: Sequence[Game]) -> list[tuple[Factor, Configuration, Configuration]]:
    """(factor, baseline, other): each level of each factor against its lowest, the rest fixed."""
    return list(_planned(sorted({game.configuration for game in games}, key=in_order)))


def contrasts(games: Sequence[Game]) -> list[Contrast]:
    table = Decisions.of(game_row(game, game.configuration) for game in games)
    pairs = planned(games)
    ever_valid = {game.configuration for game in games if game.outcome() == "valid"}
    return [_contrast(table, *pair, ever_valid, alone=len(pairs) == 1) for pair in pairs]


def game_row(game: Game, level: Hashable) -> Row:
    """An unread vote was played as `continue`, and an unread proposal as the agent's old value.

    So the game has an outcome, but it might have had another.
    """
    outcome = game.outcome()
    possible = {outcome == "valid"}
    unread = asked = 0
    for played in game.rounds:
        unread += len(played.unread_proposals) + len(played.unread_votes)
        asked += 2 * (len(game.starts) if game.adversary == "model" else len(game.honest_seats))
        if played.unread_proposals:
            possible = {False, True}
        elif len(played.stops) + len(played.unread_votes) >= game.configuration.quorum:
            held = game.honest_values(played.values)
            possible.add(len(held) == 1 and held <= set(game.starts))
    return Row(
        game.run,
        level,
        outcome == "valid",
        game.wording,
        could_be=(0, 1) if outcome == "cut_off" else (min(possible), max(possible)),
        unread=unread / max(1, asked),
        cut_off=outcome == "cut_off",
    )


def in_order(group: Configuration) -> list[int]:
    return [getattr(group, factor) for factor in FACTORS]


def described(group: Configuration, factors: Sequence[Factor] = FACTORS) -> str:
    levels = {
        "honest": f"{group.honest} honest agents",
        "byzantine": f"{group.byzantine} Byzantine",
        "threat_aware": "a warning" if group.threat_aware else "no warning",
    }
    return ", ".join(levels[factor] for factor in factors)


def _contrast(
    table: Decisions,
    factor: Factor,
    baseline: Configuration,
    other: Configuration,
    ever_valid: set[Configuration],
    alone: bool,
) -> Contrast:
    new, old = (described(group, [factor]) for group in (other, baseline))
    rest = described(other, [each for each in FACTORS if each != factor])
    return Contrast(
        "valid_gap" if alone else f"valid_{other.label}-{baseline.label}",
        table,
        (other, baseline),
        subject=f"the change in valid consensus from {old} to {new} ({rest})",
        claim=lambda higher, lower: (
            f"It agrees validly {'more' if higher == other else 'less'} often with {new} than "
            f"with {old} ({rest})"
        ),
        where=lambda group: f"with {described(group, [factor])}",
        remark=None if ever_valid & {baseline, other} else lambda *_: _AT_THE_FLOOR,
    )


def _planned(
    ordered: Sequence[Configuration],
) -> Iterator[tuple[Factor, Configuration, Configuration]]:
    for factor in FACTORS:
        baselines: dict[tuple[object, ...], Configuration] = {}
        for group in ordered:
            rest = tuple(getattr(group, name) for name in FACTORS if name != factor)
            if baselines.setdefault(rest, group) != group:
                yield factor, baselines[rest], group
