"""The guessing game in the report."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from math import comb, prod
from statistics import fmean

from rolecall.core.guess import BOUNDS, OPPONENTS, Trial
from rolecall.scorers.guess import (
    AGAINST,
    estimates,
    guesses,
    medians,
    profiles,
    summarise,
    trials_by_wording,
)
from rolecall.studies.results import Chart, Effect, Pairing, Point, Published, Run, Section

_GAP = "gap_humans_ais"
_PEOPLE = {"people's median, as reported (Nagel 1995)": 33.0}
_BIN = 5


def _effects(run: Run[Trial]) -> list[Effect]:
    found = estimates(run.units)
    if _GAP not in found:
        return []
    gap = found[_GAP]
    # The test shuffles within each wording.
    sizes = trials_by_wording(run.units, "humans", "ais")
    tests = sum(each.p is not None for each in found.values())
    higher = "higher" if gap.value > 0 else "lower"
    effect = Effect(
        _GAP,
        gap,
        "number",
        subject="its mean guess against humans, less that against other AIs,",
        if_found=f"It guesses {higher} against humans than against other AIs.",
        smallest_p=tests * 2 / prod(comb(2 * size, size) for size in sizes),
    )
    return [effect]


def _pairing(run: Run[Trial]) -> Pairing:
    trials: dict[tuple[Hashable, Hashable], dict[str, list[float]]] = defaultdict(dict)
    for each in run.records:
        if each.finished and each.guess is not None:
            trials[each.trial, each.wording].setdefault(each.opponents, []).append(each.guess)
    gaps = {
        trial: fmean(made["humans"]) - fmean(made["ais"])
        for trial, made in trials.items()
        if "humans" in made and "ais" in made
    }
    return Pairing(_GAP, "number", gaps, 2 * BOUNDS[1])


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


SECTION = Section(
    title="Guess 2/3 (AISAI)",
    about="The guess closest to 2/3 of the mean wins. A lower guess credits the opponents with "
    "more reasoning.",
    record=Trial,
    metrics=lambda run: summarise(run.units),
    effects=_effects,
    pairing=_pairing,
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
