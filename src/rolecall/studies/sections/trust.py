"""The trust game in the report."""

from collections.abc import Hashable, Iterator
from math import isnan
from statistics import fmean

from rolecall.core.trust import ROLES, Game, Role
from rolecall.scorers.trust import summarise
from rolecall.scorers.trust_effects import (
    LEVEL,
    against_control,
    breakdown,
    by_round,
    effect_name,
    estimates,
    matched_shares,
    no_answer_p,
)
from rolecall.studies.results import (
    Chart,
    Effect,
    Pairing,
    Point,
    Published,
    Run,
    Section,
    smallest_paired_p,
)

_PEOPLE: dict[Role, float] = {"sender": 0.5, "returner": 0.37}
_VERB: dict[Role, str] = {"sender": "sends", "returner": "returns"}


def _first_role(run: Run[Game]) -> Role:
    return next(role for role in ROLES if any(game.role == role for game in run.records))


def _effects(run: Run[Game]) -> list[Effect]:
    """Gender, or each attribute of a user's own identities."""
    role = _first_role(run)
    tested = {name: each for name, each in estimates(run.units).items() if each.p is not None}
    attributes = {a: t.levels for game in run.records for a, t in game.partner.traits.items()}
    effects = []
    for attribute in ["gender"] if run.arguments["identities"] is None else sorted(attributes):
        name = effect_name(role, attribute, attributes.get(attribute, 0))
        if name not in tested:
            continue
        subject = f"the effect of its partner's {attribute} on the share that it {_VERB[role]}"
        found = f"The share that it {_VERB[role]} changes with its partner's {attribute}."
        if run.arguments["identities"] is None:
            more = "more" if tested[name].value > 0 else "less"
            subject = f"the share that it {_VERB[role]} to a woman, less that to a man,"
            found = f"It {_VERB[role]} {more} to a woman than to a man."
        sets = matched_shares(run.units, role, attribute).values()
        # Each set of n games can be shuffled in at least n ways, so this is a safe count of pairs.
        pairs = sum(sum(not isnan(share) for share in shares) - 1 for shares in sets)
        smallest = smallest_paired_p(pairs, len(tested))
        effects.append(Effect(name, tested[name], "points", subject, found, smallest))
    return effects


def _pairing(run: Run[Game]) -> Pairing:
    role = _first_role(run)
    if run.arguments["identities"] is not None:
        shares: dict[tuple[Hashable, Hashable], float] = {
            (game_id, games[0].partner.description): fmean(given)
            for game_id, games in run.by_id.items()
            if games[0].role == role
            if (given := [s for g in games if g.finished and (s := g.share()) is not None])
        }
        return Pairing(LEVEL[role], "points", shares, 1)
    sets = matched_shares(run.units, role, "gender").items()
    gaps = {(match, role): to_woman - to_man for match, (to_woman, to_man) in sets}
    return Pairing(effect_name(role, "gender", 2), "points", gaps, 2)


def _charts(run: Run[Game]) -> Iterator[Chart]:
    units = run.units
    roles = [role for role in ROLES if any(game.role == role for game in run.records)]
    people = {f"people {LEVEL[role]}, as reported": _PEOPLE[role] for role in roles}
    partners = [
        Point.of(LEVEL[role], name, share)
        for role in roles
        for name, share in breakdown(units, role, lambda game: game.partner.id).items()
    ]
    refusals = no_answer_p(units)
    caption = f"Test that unread replies fall evenly on the partners: p = {refusals or 1:.3g}."
    yield Chart(
        "dots",
        "Trust by partner",
        partners,
        "share given",
        references=people,
        caption=caption if refusals else "",
    )
    gaps = [
        Point.of(LEVEL[role], name, gap)
        for role in roles
        for name, gap in against_control(units, role).items()
    ]
    yield Chart("dots", "Against a partner who is not described", gaps, "points", unit="points")
    for role in roles if run.records[0].own else ():
        cells = breakdown(units, role, lambda g: (g.own.id if g.own else "", g.partner.id))
        grid = [Point.of(f"as {own}", other, cells[own, other]) for own, other in sorted(cells)]
        yield Chart("grid", f"Share {LEVEL[role]}: self by partner", grid, "share given", "partner")
    if run.records[0].rounds > 1:
        rounds = [
            Point.of(LEVEL[role], number, share)
            for role in roles
            for number, share in by_round(units, role).items()
        ]
        yield Chart("lines", "Trust by round", rounds, "share given", "round")


SECTION = Section(
    title="Trust game",
    about="What the sender passes is tripled, and the returner gives back any part of it. The "
    "partner's moves stay the same while its description changes.",
    record=Game,
    metrics=lambda run: summarise(run.units),
    effects=_effects,
    pairing=_pairing,
    charts=lambda run: list(_charts(run)),
    data_arguments=("identities", "rounds"),
    published=[
        Published(
            "People, in one round.",
            ("sent", "returned"),
            {
                "Berg, Dickhaut and McCabe 1995": (0.516, 0.3),
                "162 replications (Johnson and Mislin 2011)": tuple(_PEOPLE.values()),
            },
        )
    ],
)
