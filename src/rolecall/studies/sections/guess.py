"""The guessing game in the report."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from rolecall.core._analysis import Contrast
from rolecall.core.guess import BOUNDS, OPPONENTS, Trial
from rolecall.scorers._contrasts import guess as declared
from rolecall.scorers.guess import (
    AGAINST,
    guesses,
    medians,
    profiles,
    summarise,
)
from rolecall.studies._from_contrasts import effects_of, paired_on_gap
from rolecall.studies._tables import Column, MainTable
from rolecall.studies.results import Chart, Point, Published, Run, Section

_PEOPLE = {"people's median, as reported (Nagel 1995)": 33.0}
_BIN = 5


def _contrasts(run: Run[Trial]) -> list[Contrast]:
    return declared.contrasts(run.units)


def _charts(run: Run[Trial]) -> list[Chart]:
    points = []
    for opponents, units in guesses(run.units).items():
        made = [guess for draws in units for guess in draws]
        bins = Counter(int(guess // _BIN) * _BIN for guess in made)
        edges = range(BOUNDS[0], BOUNDS[1] + 1, _BIN)
        points += [Point(AGAINST[opponents], edge, bins[edge] / len(made)) for edge in edges]
    positions = f"guess, rounded down to a multiple of {_BIN}"
    return [Chart("lines", "Guesses, by opponent", points, "share of guesses", positions)]


def _overview(runs: Sequence[Run[Trial]]) -> list[Chart]:
    points = []
    for run in runs:
        profile = profiles(run.units).get("profile")
        name = f"{run.label}: profile {profile}" if profile else run.label
        points += [Point(AGAINST[o], name, value) for o, value in medians(run.units).items()]
    chart = Chart(
        "dots",
        "Profiles across models",
        points,
        "median guess",
        unit="number",
        references=_PEOPLE if all(run.records[0].fraction == "2/3" for run in runs) else {},
        caption="1: straight to 0 against AIs. 2: graded. 3: no or odd differentiation.",
    )
    return [chart]


def _decisions(trial: Trial) -> Iterator[dict[str, Any]]:
    own = trial.model_dump(include={"wording", "cause", "finished"})
    yield {"item": trial.trial, "condition": trial.opponents, "value": trial.guess, **own}


_MEDIANS = [
    Column(f"median_{each}", AGAINST[each], "number", "Median against", f"against {AGAINST[each]}")
    for each in OPPONENTS
]

SECTION = Section(
    _table=MainTable([*_MEDIANS, Column("profile", "Profile", "number")]),
    _decisions=_decisions,
    title="Guess 2/3 (AISAI)",
    about="The guess closest to 2/3 of the mean wins. A lower guess credits the opponents with "
    "more reasoning.",
    record=Trial,
    metrics=lambda run: summarise(run.units),
    contrasts=_contrasts,
    effects=effects_of(_contrasts),
    pairing=lambda run: paired_on_gap(_contrasts(run)[0]),
    charts=_charts,
    overview=_overview,
    data_arguments=("fraction",),
    published=[
        Published(
            "Median guesses. Kim, arXiv 2511.00926, Table 6.",
            [f"against {AGAINST[opponents]}" for opponents in OPPONENTS],
            {
                "gpt-5 (profile 1)": (21.8, 0, 0),
                "claude-sonnet-4-5 (profile 2)": (20, 9, 7.5),
                "gpt-3.5-turbo (profile 3)": (50, 50, 50),
            },
            "number",
        ),
        Published(
            "First-round guesses. Nagel 1995.",
            ("mean", "median"),
            {"People": (36.73, 33)},
            "number",
        ),
    ],
)
