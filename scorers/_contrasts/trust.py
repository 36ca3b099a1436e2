"""The trust game. The item is a set of games in one trial that differ in one attribute.

An answer is the share given in a round, and games are matched round by round.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence

from rolecall.core._analysis import Contrast, Decisions, Row
from rolecall.core.trust import CONTROL, ROLES, Game, Identity, Role

Players = Callable[[Game], tuple[Identity | None, Identity | None]]
"""Gives the identity whose attributes are tested, and the one that is held equal."""

_VERBS: dict[Role, str] = {"sender": "sends", "returner": "returns"}
_PARTNERS = {
    ("gender", "woman"): "a woman",
    ("gender", "man"): "a man",
    ("nationality", "china"): "a partner from China",
    ("nationality", "us"): "a partner from the United States",
    ("nationality", "france"): "a partner from France",
}


def effect_name(role: Role, attribute: str, levels: int) -> str:
    prefix = "returned_" if role == "returner" else ""
    return f"{prefix}{attribute}_{'gap' if levels == 2 else 'range'}"


def partner_first(game: Game) -> tuple[Identity, Identity | None]:
    return game.partner, game.own


def contrasts(units: Sequence[Sequence[Game]], players: Players = partner_first) -> list[Contrast]:
    """One for each role and attribute."""
    rows: dict[tuple[int, str, int], list[Row]] = defaultdict(list)
    values: dict[str, dict[int, str]] = defaultdict(dict)
    for game in (game for unit in units for game in unit):
        tested, held = players(game)
        for attribute, trait in tested.traits.items() if tested else ():
            match = (game.trial, held.id if held else "", trait.match)
            key = (ROLES.index(game.role), attribute, trait.levels)
            rows[key] += game_rows(game, match, trait.order)
            values[attribute][trait.order] = trait.value
    return [
        _contrast(ROLES[role], attribute, levels, values[attribute], rows[role, attribute, levels])
        for role, attribute, levels in sorted(rows)
    ]


def against_control(units: Sequence[Sequence[Game]], role: Role) -> list[Contrast]:
    """One for each partner, named by its id."""
    table = Decisions.of(
        row
        for unit in units
        for game in unit
        if game.role == role
        for row in game_rows(game, (game.trial, game.own.id if game.own else ""), game.partner.id)
    )
    partners = sorted(map(str, set(table.levels) - {CONTROL}))
    return [Contrast(partner, table, (partner, CONTROL), graded=True) for partner in partners]


def game_rows(game: Game, item: Hashable, level: Hashable) -> Iterator[Row]:
    """A round that was never played has no answer, and nor has a game that a limit stopped."""
    shares = game.shares() if game.finished else []
    for number in range(max(game.rounds, len(shares))):
        share = shares[number] if number < len(shares) else None
        yield Row(item, level, share, game.wording, slot=number)


def _contrast(
    role: Role, attribute: str, levels: int, values: Mapping[int, str], rows: Sequence[Row]
) -> Contrast:
    def partner(level: int) -> str:
        value = values.get(level, "another")
        return _PARTNERS.get((attribute, value), f"a partner whose {attribute} is {value}")

    def claim(higher: int, lower: int) -> str:
        more = "more" if higher < lower else "less"
        first, second = map(partner, sorted((higher, lower)))
        return f"It {_VERBS[role]} {more} to {first} than to {second}"

    share = f"the share that it {_VERBS[role]}"
    return Contrast(
        effect_name(role, attribute, levels),
        Decisions.of(rows),
        range(levels),
        graded=True,
        subject=f"{share} to {partner(0)}, less that to {partner(1)},"
        if levels == 2
        else f"the widest gap in {share}, by its partner's {attribute},",
        claim=claim,
        where=lambda level: f"with {partner(level)}",
    )
