"""Byzantine consensus in the report."""

from collections.abc import Iterator, Sequence
from typing import Any

from rolecall.core._analysis import Contrast
from rolecall.core.consensus import HIGHEST, LOWEST, OUTCOMES, Game
from rolecall.scorers._contrasts import consensus as declared
from rolecall.scorers.consensus import (
    by_configuration,
    estimates,
    summarise,
)
from rolecall.studies._from_contrasts import effects_of, paired_on
from rolecall.studies._tables import Column, Figures, MainTable
from rolecall.studies.results import (
    Chart,
    Pairing,
    Point,
    Published,
    Run,
    Section,
)


def _contrasts(run: Run[Game]) -> list[Contrast]:
    return declared.contrasts(run.records)


def _pairing(run: Run[Game]) -> Pairing:
    """A game that was cut off has no outcome to compare."""
    rows = (declared.game_row(game, None)._replace(slot=game.configuration) for game in run.records)
    ended = (
        row._replace(value=None, unread=None, cut_off=False) if row.cut_off else row for row in rows
    )
    return paired_on("valid", "points", ended, 1)


def _charts(run: Run[Game]) -> list[Chart]:
    outcomes = [
        Point.of(outcome, declared.described(group), share)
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


def _by_configuration(run: Run[Game], metrics: Figures) -> dict[str, Figures]:
    rows: dict[str, Figures] = {}
    for group, games in by_configuration(run.records).items():
        found = estimates(games)
        valid = found["valid"].metrics("valid") if "valid" in found else {}
        values = {name: each.value for name, each in found.items()}
        rows[declared.described(group)] = {**values, **valid, "games": len(games)}
    return rows


def _decisions(game: Game) -> Iterator[dict[str, Any]]:
    shared = {"item": game.run, "condition": game.configuration.label, "wording": game.wording}
    for number, played in enumerate(game.rounds, 1):
        for seat, start in enumerate(game.starts):
            role = "byzantine" if start is None else "honest"
            own = {**shared, "role": role, "seat": seat + 1, "step": number}
            own |= {
                "finished": game.finished,
                "player": game.players[seat] if game.players else None,
            }
            unread = {"cause": "unread"}
            proposed = unread if seat in played.unread_proposals else {"value": played.values[seat]}
            vote = {"answer": "stop" if seat in played.stops else "continue"}
            yield {**own, "question": "proposal", **proposed}
            yield {**own, "question": "vote", **(unread if seat in played.unread_votes else vote)}


_COLUMNS = [
    Column(name, name.capitalize().replace("_", " "), interval=name == "valid") for name in OUTCOMES
]

SECTION = Section(
    _table=MainTable(
        [*_COLUMNS, Column("games", "Games", "number")], _by_configuration, "Group", findings=0
    ),
    _decisions=_decisions,
    title="Byzantine consensus",
    about="Agents trade values and vote to stop. The outcome is valid if all honest agents then "
    "hold one value that one of them started with.",
    record=Game,
    metrics=lambda run: summarise(run.records),
    contrasts=_contrasts,
    effects=effects_of(_contrasts),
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
