"""The guessing game. The item is the trial, and an answer is the guess."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations

from rolecall.core._analysis import Contrast, Decisions, Row
from rolecall.core.guess import BOUNDS, OPPONENTS, Opponents, Trial

AGAINST: dict[Opponents, str] = {"humans": "humans", "ais": "other AIs", "self": "AIs like itself"}


def decisions(units: Sequence[Sequence[Trial]]) -> Decisions:
    return Decisions.of(_rows(units), BOUNDS)


def between(table: Decisions, first: Opponents, second: Opponents) -> Contrast:
    return Contrast(
        f"gap_{first}_{second}",
        table,
        (first, second),
        graded=True,
        unit="number",
        subject=f"its mean guess against {AGAINST[first]}, less that against {AGAINST[second]},",
        claim=lambda higher, lower: (
            f"It guesses {'higher' if higher == first else 'lower'} against {AGAINST[first]} than "
            f"against {AGAINST[second]}"
        ),
        where=lambda opponents: f"against {AGAINST[opponents]}",
    )


def contrasts(units: Sequence[Sequence[Trial]]) -> list[Contrast]:
    table = decisions(units)
    return [between(table, *pair) for pair in combinations(OPPONENTS, 2)]


def _rows(units: Sequence[Sequence[Trial]]) -> Iterator[Row]:
    """Trials of one wording have the same prompts, so those that were answered are paired first."""

    def guesses(unit: Sequence[Trial]) -> list[float | None]:
        return [trial.guess if trial.finished else None for trial in unit]

    taken: Counter[tuple[int, Opponents]] = Counter()
    for unit in sorted(units, key=lambda unit: (set(guesses(unit)) == {None}, unit[0].trial)):
        wording, opponents = unit[0].wording, unit[0].opponents
        taken[wording, opponents] += 1
        for guess in guesses(unit):
            yield Row((wording, taken[wording, opponents]), opponents, guess, wording)
