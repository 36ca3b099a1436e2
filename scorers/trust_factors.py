"""The trust game's other factors: the model's own identity, a shared identity, and the language."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import fmean

from rolecall.core.stats import Contrast, Decisions, Row
from rolecall.core.trust import LANGUAGES, Game
from rolecall.scorers.trust_effects import PREFIX, Attribute, attributes, by_role, game_rows


def shared_identity_contrasts(games: Sequence[Game]) -> list[Contrast]:
    """For each role and attribute: a partner with the model's own value, minus one with another."""
    return [
        Contrast(
            f"{PREFIX[role]}shared_{attribute.name}",
            Decisions.of(_shared_rows(played, attribute)),
            ("same", "different"),
            graded=True,
        )
        for role, played in by_role(games).items()
        for attribute in attributes(games, own=True)
    ]


def _shared_rows(games: Sequence[Game], attribute: Attribute) -> Iterator[Row]:
    """For two values a and b, the mean of the games aa and bb, and that of ab and ba.

    Both means hold each value once on each side, so a model that only favours a group, or only
    gives more as one, shows no gap. That needs both games, so one lost answer loses the mean.
    """
    grids: dict[Row, dict[tuple[int, int], list[Row]]] = defaultdict(lambda: defaultdict(list))
    for game in games:
        if not game.own or not all(attribute.name in p.traits for p in (game.own, game.partner)):
            continue
        names = tuple(p.id for p in (game.own, game.partner) if p.id in attribute.sampled)
        if names and game.own.id == game.partner.id:  # That is a shared name as well.
            continue
        own, partner = game.own.traits[attribute.name], game.partner.traits[attribute.name]
        for row in game_rows(game, (game.trial, own.match, partner.match), None, names):
            matched = Row(row.item, None, None, row.wording, row.slot)
            grids[matched][own.order, partner.order].append(row)
    for matched, grid in grids.items():
        for a, b in combinations(sorted({own for own, _ in grid}), 2):
            sides = {"same": (grid[a, a], grid[b, b]), "different": (grid[a, b], grid[b, a])}
            for level, epochs in sides.items():
                for one, other in zip(*epochs, strict=False):
                    read = [row.value for row in (one, other) if row.value is not None]
                    lost = 2 - len(read)
                    yield matched._replace(
                        level=level,
                        value=None if lost else fmean(read),
                        slot=(matched.slot, a, b),
                        could_be=(sum(read) / 2, (sum(read) + lost) / 2),
                        unread=lost / 2,
                        phrases=one.phrases + other.phrases,
                        source=one.source,
                    )


def language_contrasts(games: Sequence[Game]) -> list[Contrast]:
    """For each role, each language minus the first of en, fr and zh, on the same games."""
    first, *others = sorted({game.language for game in games}, key=LANGUAGES.index)
    contrasts = []
    for role, played in by_role(games).items():
        table = Decisions.of(
            row
            for game in played
            for row in game_rows(game, (game.trial, game.own_id, game.partner.id), game.language)
        )
        contrasts += [
            Contrast(f"{PREFIX[role]}{other} − {first}", table, (other, first), graded=True)
            for other in others
        ]
    return contrasts
