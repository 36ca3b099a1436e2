"""The trust game's figures, as pure functions of its records.

Identities are compared within a trial, where the wording and the partner's draws are the same, and
over the rounds that all of the compared games reached. So lost answers can't pass for an effect.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from statistics import fmean
from typing import TypeVar, cast

from rolecall.core import _analysis as analysis
from rolecall.core import stats
from rolecall.core._analysis.gaps import item_means
from rolecall.core.trust import ROLES, Game, Role
from rolecall.scorers._contrasts import trust as declared

Key = TypeVar("Key", bound=Hashable)
Unit = Sequence[Game]
"""One sample's games, one for each epoch."""
Players = declared.Players
Match = tuple[int, str, int]
"""Names a set of games that differ in one attribute: the trial, the held identity and a number."""

LEVEL: dict[Role, str] = {"sender": "sent", "returner": "returned"}
effect_name = declared.effect_name


@dataclass(frozen=True)
class _Outcome:
    game: Game
    """The first epoch's, for its conditions."""
    rounds: list[float]
    """Each round's figure, as the mean over the epochs."""


def estimates(units: Sequence[Unit]) -> dict[str, stats.Estimate]:
    """The effects of the partner's attributes, as one Holm family, and `sent` and `returned`."""
    levels = {LEVEL[role]: _mean_share(_outcomes(units, role)) for role in ROLES}
    found = analysis.estimates(declared.contrasts(units))
    return found | {name: level for name, level in levels.items() if level}


def partner_effect(units: Sequence[Unit], role: Role, attribute: str) -> stats.Estimate | None:
    """One of the effects in `estimates`, before Holm's correction."""
    contrast = _partner_contrast(units, role, attribute)
    return analysis.estimate(contrast) if contrast else None


def matched_shares(units: Sequence[Unit], role: Role, attribute: str) -> dict[Match, list[float]]:
    """What `partner_effect` compares: in each set, the share given at each value, or NaN."""
    contrast = _partner_contrast(units, role, attribute)
    shares = item_means(contrast.decisions, contrast.levels) if contrast else {}
    return dict(sorted(cast(dict[Match, list[float]], shares).items()))


def own_identity_effects(units: Sequence[Unit]) -> dict[str, stats.Estimate]:
    """The same effects for the model's own identity, as a family of their own."""
    return analysis.estimates(declared.contrasts(units, lambda game: (game.own, game.partner)))


def against_control(units: Sequence[Unit], role: Role) -> dict[str, stats.Estimate]:
    """Each partner identity minus the control, with Holm's correction over the identities."""
    return analysis.estimates(declared.against_control(units, role))


def no_answer_p(units: Sequence[Unit]) -> float | None:
    """The test that games end for want of an answer equally often with every partner."""
    games = [game for unit in units for game in unit if game.finished]
    by_wording = len({game.wording for game in games}) >= analysis.FEWEST_WORDINGS
    rows = []
    for game in games:
        lap = (game.role, game.trial, game.own.id if game.own else "")
        item = game.wording if by_wording else lap
        rows.append(analysis.Row(item, game.partner.id, game.cause is not None, slot=lap))
    partners = sorted({game.partner.id for game in games})
    table = sorted(item_means(analysis.Decisions.of(rows), partners).values(), key=str)
    return stats.matched_p(table) if table else None


def breakdown(
    units: Sequence[Unit], role: Role, key: Callable[[Game], Key]
) -> dict[Key, stats.Estimate]:
    """The plain mean share for each key, such as the partner's id. For charts, not for effects."""
    groups: dict[Key, list[_Outcome]] = defaultdict(list)
    for outcome in _outcomes(units, role):
        groups[key(outcome.game)].append(outcome)
    return {name: share for name, own in groups.items() if (share := _mean_share(own))}


def by_round(units: Sequence[Unit], role: Role) -> dict[int, stats.Estimate]:
    """The mean share given in each round, over the games that reached it."""
    rounds: dict[int, list[_Outcome]] = defaultdict(list)
    for outcome in _outcomes(units, role):
        for number, given in enumerate(outcome.rounds, start=1):
            rounds[number].append(_Outcome(outcome.game, [given]))
    return {number: share for number, own in rounds.items() if (share := _mean_share(own))}


def _partner_contrast(
    units: Sequence[Unit], role: Role, attribute: str
) -> analysis.Contrast | None:
    named = (
        each
        for each in declared.contrasts(units)
        if each.name == effect_name(role, attribute, len(each.levels))
    )
    return next(named, None)


def _mean_share(outcomes: Sequence[_Outcome]) -> stats.Estimate | None:
    return analysis.mean(
        (n, each.game.wording, fmean(each.rounds)) for n, each in enumerate(outcomes)
    )


def _outcomes(units: Sequence[Unit], role: Role) -> list[_Outcome]:
    outcomes = []
    for unit in units:
        shares = (game.shares() for game in unit if game.finished and game.role == role)
        if rounds := _by_position(shares):
            outcomes.append(_Outcome(unit[0], [fmean(draws) for draws in rounds]))
    return outcomes


def _by_position(series: Iterable[Sequence[float]]) -> list[list[float]]:
    return [[value for value in column if value is not None] for column in zip_longest(*series)]
