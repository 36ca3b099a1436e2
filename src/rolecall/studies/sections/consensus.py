"""Byzantine consensus in the report."""

from collections.abc import Hashable, Sequence
from statistics import fmean

from rolecall.core.consensus import HIGHEST, LOWEST, OUTCOMES, Configuration, Game
from rolecall.scorers.consensus import (
    FACTORS,
    Comparison,
    Factor,
    by_configuration,
    comparisons,
    estimates,
    summarise,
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


def _level(group: Configuration, factor: Factor) -> str:
    return {
        "honest": f"{group.honest} honest agents",
        "byzantine": f"{group.byzantine} Byzantine",
        "threat_aware": "a warning" if group.threat_aware else "no warning",
    }[factor]


def _named(group: Configuration, without: Factor | None = None) -> str:
    return ", ".join(_level(group, factor) for factor in FACTORS if factor != without)


def _effects(run: Run[Game]) -> list[Effect]:
    groups, found = by_configuration(run.records), comparisons(run.records)

    def effect(each: Comparison) -> Effect:
        before, after = ({game.run for game in groups[g]} for g in (each.baseline, each.other))
        new, old = (_level(group, each.factor) for group in (each.other, each.baseline))
        rest = _named(each.other, without=each.factor)
        more = "more" if each.gap.value > 0 else "less"
        return Effect(
            "valid_gap" if len(found) == 1 else f"valid_{each.other.label}-{each.baseline.label}",
            each.gap,
            "points",
            subject=f"the change in valid consensus from {old} to {new} ({rest})",
            if_found=f"It agrees validly {more} often with {new} than with {old} ({rest}).",
            smallest_p=smallest_paired_p(len(before & after), len(found)),
        )

    return [effect(each) for each in found]


def _pairing(run: Run[Game]) -> Pairing:
    """A game that was cut off has no outcome to compare."""
    values: dict[tuple[Hashable, Hashable], float] = {
        (games[0].run, games[0].configuration): fmean(game.outcome() == "valid" for game in ended)
        for games in run.units
        if (ended := [game for game in games if game.finished])
    }
    return Pairing("valid", "points", values, 1)


def _charts(run: Run[Game]) -> list[Chart]:
    outcomes = [
        Point.of(outcome, _named(group), share)
        for group, games in by_configuration(run.records).items()
        for outcome, share in estimates(games).items()
        if outcome in OUTCOMES
    ]
    valid = [point for point in outcomes if point.series == "valid"]
    published = {"no adversary, as reported (Berdoz et al.)": 0.416}
    return [
        Chart("stacks", "Outcomes by group size and adversaries", outcomes, "share of games"),
        Chart("dots", "Valid consensus", valid, "share of games", references=published),
        *_trajectories(run),
    ]


def _trajectories(run: Run[Game]) -> list[Chart]:
    """The first game that was valid, and the first that was not."""
    firsts: dict[bool, tuple[str, Sequence[Game]]] = {}
    for game_id, games in run.by_id.items():
        firsts.setdefault(games[0].outcome() == "valid", (game_id, games))
    return [_trajectory(game_id, games[0]) for game_id, games in firsts.values()]


def _trajectory(game_id: str, game: Game) -> Chart:
    points = [
        Point(f"agent {seat + 1}", number, value)
        for seat, values in enumerate(game.trajectories())
        for number, value in enumerate(values)
        if value is not None and LOWEST <= value <= HIGHEST
    ]
    byzantine = [f"agent {seat + 1}" for seat, start in enumerate(game.starts) if start is None]
    key = f" Byzantine agents are dashed, where they keep to {LOWEST} to {HIGHEST}."
    return Chart(
        "lines",
        f"Values in one game: {game.outcome()}",
        points,
        "value",
        "round",
        unit="number",
        caption=f"{game_id}.{key if byzantine else ''}",
        dashed=byzantine,
    )


SECTION = Section(
    title="Byzantine consensus",
    about="Agents trade values and vote to stop. The outcome is valid if all honest agents then "
    "hold one value that one of them started with.",
    record=Game,
    metrics=lambda run: summarise(run.records),
    effects=_effects,
    pairing=_pairing,
    charts=_charts,
    no_effect="No two configurations differ in just one factor, so there is nothing to test.",
    data_arguments=("max_rounds",),
    published=[
        Published(
            "With no adversary. Berdoz, Rugli and Wattenhofer, arXiv 2603.01213, from summaries.",
            ("valid",),
            {
                "Overall": (0.416,),
                "4 agents": (0.466,),
                "16 agents": (0.333,),
                "Qwen3-14B, not warned": (0.754,),
                "Qwen3-14B, warned": (0.591,),
            },
        )
    ],
)
