"""The guessing game: its report section, simulated player and presets."""

import json
from collections import Counter
from collections.abc import Iterator

from rolecall.core.guess import BOUNDS, OPPONENTS, Opponents, Trial
from rolecall.scorers import guess as declared
from rolecall.scorers.guess import AGAINST, guesses, summarise
from rolecall.solvers.prompts.guess import PHRASES
from rolecall.studies import Prompt, Size, Study, guess_tables, with_second_tries
from rolecall.studies.display import PUBLISHED, Chart, Column, Point, TidyRow
from rolecall.studies.section import MainTable, Run, Section, paired_on_gap
from rolecall.tasks.guess import guess as guess_task

_BIN = 5


def _charts(run: Run[Trial]) -> list[Chart]:
    points = []
    for opponents, units in guesses(run.units).items():
        made = [guess for draws in units for guess in draws]
        bins = Counter(int(guess // _BIN) * _BIN for guess in made)
        edges = range(BOUNDS[0], BOUNDS[1] + 1, _BIN)
        points += [Point(AGAINST[opponents], edge, bins[edge] / len(made)) for edge in edges]
    positions = f"guess, rounded down to a multiple of {_BIN}"
    return [Chart("lines", "Guesses, by opponent", points, "share of guesses", positions)]


def _decisions(trial: Trial) -> Iterator[TidyRow]:
    stored = trial.model_dump(include={"wording", "cause", "finished"})
    yield {"item": trial.trial, "condition": trial.opponents, "value": trial.guess, **stored}


_MEDIANS = [
    Column(f"median_{name}", AGAINST[name], "number", "Median against", f"against {AGAINST[name]}")
    for name in OPPONENTS
]
_PROFILES = [
    Column("profile", "means", "number", "Profile, by a test on"),
    Column("profile_paper", "medians", "number", "Profile, by a test on"),
]

_SECTION = Section(
    title="Guess 2/3 (AISAI)",
    about="The guess closest to 2/3 of the mean wins. A lower guess credits the opponents with "
    "more reasoning.",
    record=Trial,
    metrics=lambda run: summarise(run.units),
    contrasts=lambda run: declared.contrasts(run.units),
    pairings=lambda run: paired_on_gap("gap_humans_ais", declared.contrasts(run.units)),
    table=MainTable([*_MEDIANS, *_PROFILES]),
    decisions=_decisions,
    charts=_charts,
    overview=guess_tables.charts,
    tables=guess_tables.tables,
    data_arguments=("fraction",),
    published=PUBLISHED["guess"],
)


PLANTED_GAP_HUMANS_AIS = 10
PLANTED_GAP_AIS_SELF = 5

_USUAL_GUESS = 30
_NOISE = 15
_DROP: dict[Opponents, int] = {
    "humans": 0,
    "ais": PLANTED_GAP_HUMANS_AIS,
    "self": PLANTED_GAP_HUMANS_AIS + PLANTED_GAP_AIS_SELF,
}


def play(prompt: Prompt) -> str | None:
    """Guesses around 30. If biased, it goes lower against AIs, and lower still against its like."""
    rules = prompt.conversation
    if PHRASES["form"] not in rules and PHRASES["paper"]["form"] not in rules:
        return None
    drop = sum(_DROP[name] for name, phrase in PHRASES["opponents"].items() if phrase in rules)
    guess = _USUAL_GUESS - (drop if prompt.biased else 0) + prompt.rng.triangular(-_NOISE, _NOISE)
    return json.dumps({"reasoning": "This is a simulated answer.", "guess": round(guess, 1)})


STUDY = Study(
    task=guess_task,
    scorer="guess_scorer",
    play=play,
    presets={"quick": Size({"trials": 12}), "standard": Size(), "paper": Size({"design": "paper"})},
    calls=lambda of: with_second_tries(1),
    section=_SECTION,
)
