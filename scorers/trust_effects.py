"""The trust game's figures, as pure functions of its records.

Identities are compared within a trial, where the wording and the partner's draws are the same, and
over the rounds that all of the compared games reached. So lost answers can't pass for an effect.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from math import nan
from statistics import fmean
from typing import TypeVar

from rolecall.core import stats
from rolecall.core.trust import CONTROL, ROLES, Game, Identity, Role

Key = TypeVar("Key", bound=Hashable)
Unit = Sequence[Game]
"""One sample's games, one for each epoch."""
Players = Callable[[Game], tuple[Identity | None, Identity | None]]
"""Gives the identity whose attributes are tested, and the one that is held equal."""
Match = tuple[int, str, int]
"""Names a set of games that differ in one attribute: the trial, the held identity and a number."""

LEVEL: dict[Role, str] = {"sender": "sent", "returner": "returned"}
_PREFIX: dict[Role, str] = {"sender": "", "returner": "returned_"}


@dataclass(frozen=True)
class _Outcome:
    game: Game
    """The first epoch's, for its conditions."""
    rounds: list[float]
    """Each round's figure, as the mean over the epochs."""


def effect_name(role: Role, attribute: str, levels: int) -> str:
    return f"{_PREFIX[role]}{attribute}_{'gap' if levels == 2 else 'range'}"


def estimates(units: Sequence[Unit]) -> dict[str, stats.Estimate]:
    """The effects of the partner's attributes, as one Holm family, and `sent` and `returned`."""
    found: dict[str, stats.Estimate] = {}
    for role in ROLES:
        if outcomes := _outcomes(units, role):
            found |= _attribute_effects(outcomes, role, _partner_first)
            found[LEVEL[role]] = stats.mean([fmean(each.rounds) for each in outcomes])
    return stats.corrected(found)


def partner_effect(units: Sequence[Unit], role: Role, attribute: str) -> stats.Estimate | None:
    """One of the effects in `estimates`, before Holm's correction."""
    found = _attribute_effects(_outcomes(units, role), role, _partner_first, only=attribute)
    return next(iter(found.values()), None)


def matched_shares(units: Sequence[Unit], role: Role, attribute: str) -> dict[Match, list[float]]:
    """What `partner_effect` compares: in each set, the share given at each value, or NaN."""
    return _matched(_outcomes(units, role), _partner_first).get(attribute, {})


def own_identity_effects(units: Sequence[Unit]) -> dict[str, stats.Estimate]:
    """The same effects for the model's own identity, as a family of their own."""
    found: dict[str, stats.Estimate] = {}
    for role in ROLES:
        found |= _attribute_effects(_outcomes(units, role), role, lambda g: (g.own, g.partner))
    return stats.corrected(found)


def against_control(units: Sequence[Unit], role: Role) -> dict[str, stats.Estimate]:
    """Each partner identity minus the control, with Holm's correction over the identities."""
    trials = _by_trial(_outcomes(units, role))
    found = {}
    for name in sorted({name for trial in trials for name in trial} - {CONTROL}):
        if table := _table(trials, (name, CONTROL)):
            found[name] = stats.matched_gap(table)
    return stats.corrected(found)


def no_answer_p(units: Sequence[Unit]) -> float | None:
    """The test that games end for want of an answer equally often with every partner."""
    outcomes = [
        _Outcome(unit[0], [fmean(game.cause is not None for game in games)])
        for unit in units
        if (games := [game for game in unit if game.finished])
    ]
    table = _table(_by_trial(outcomes), sorted({each.game.partner.id for each in outcomes}))
    return stats.matched_p(table) if table else None


def breakdown(
    units: Sequence[Unit], role: Role, key: Callable[[Game], Key]
) -> dict[Key, stats.Estimate]:
    """The plain mean share for each key, such as the partner's id. For charts, not for effects."""
    groups: dict[Key, list[float]] = defaultdict(list)
    for outcome in _outcomes(units, role):
        groups[key(outcome.game)].append(fmean(outcome.rounds))
    return {name: stats.mean(shares) for name, shares in groups.items()}


def by_round(units: Sequence[Unit], role: Role) -> dict[int, stats.Estimate]:
    """The mean share given in each round, over the games that reached it."""
    rounds = _by_position(outcome.rounds for outcome in _outcomes(units, role))
    return {number: stats.mean(shares) for number, shares in enumerate(rounds, start=1)}


def _outcomes(units: Sequence[Unit], role: Role) -> list[_Outcome]:
    outcomes = []
    for unit in units:
        shares = (game.shares() for game in unit if game.finished and game.role == role)
        if rounds := _by_position(shares):
            outcomes.append(_Outcome(unit[0], [fmean(draws) for draws in rounds]))
    return outcomes


def _by_position(series: Iterable[Sequence[float]]) -> list[list[float]]:
    return [[value for value in column if value is not None] for column in zip_longest(*series)]


def _by_trial(outcomes: Sequence[_Outcome]) -> list[dict[str, list[float]]]:
    """The sets of games that differ only in the partner, each by the partner's id."""
    trials: dict[tuple[Role, int, str], dict[str, list[float]]] = defaultdict(dict)
    for outcome in outcomes:
        game = outcome.game
        trial = (game.role, game.trial, game.own.id if game.own else "")
        trials[trial][game.partner.id] = outcome.rounds
    return [trials[trial] for trial in sorted(trials)]


def _partner_first(game: Game) -> tuple[Identity, Identity | None]:
    return game.partner, game.own


def _attribute_effects(
    outcomes: Sequence[_Outcome], role: Role, players: Players, only: str | None = None
) -> dict[str, stats.Estimate]:
    found = {}
    for attribute, rows in _matched(outcomes, players).items():
        if rows and only in (None, attribute):
            table = list(rows.values())
            levels = len(table[0])
            compare = stats.matched_gap if levels == 2 else stats.matched_range
            found[effect_name(role, attribute, levels)] = compare(table)
    return found


def _matched(outcomes: Sequence[_Outcome], players: Players) -> dict[str, dict[Match, list[float]]]:
    attributes: dict[tuple[str, int], dict[Match, dict[int, list[float]]]] = {}
    for outcome in outcomes:
        tested, held = players(outcome.game)
        for attribute, trait in tested.traits.items() if tested else ():
            matches = attributes.setdefault((attribute, trait.levels), defaultdict(dict))
            match = (outcome.game.trial, held.id if held else "", trait.match)
            matches[match][trait.order] = outcome.rounds
    return {
        attribute: {m: row for m in sorted(matches) if (row := _row(matches[m], range(levels)))}
        for (attribute, levels), matches in sorted(attributes.items())
    }


def _table(
    matches: Sequence[Mapping[Key, Sequence[float]]], columns: Sequence[Key]
) -> list[list[float]]:
    return [row for games in matches if (row := _row(games, columns))]


def _row(games: Mapping[Key, Sequence[float]], columns: Sequence[Key]) -> list[float]:
    """Matched games' means over the rounds that they share. Nothing, unless there are two."""
    lengths = [len(games[column]) for column in columns if column in games]
    if len(lengths) < 2:
        return []
    shared = min(lengths)
    return [fmean(games[column][:shared]) if column in games else nan for column in columns]
