"""Made-up models whose true effect is known exactly: kinds of units, and the answers to each."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from statistics import fmean
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from tests.calibration.simulation import Case

T = TypeVar("T")
Chances = Mapping[float, float]
"""Each answer's weight."""
Answers = tuple[float | None, ...]
"""One unit's draws in one condition. None is no answer."""


@dataclass(frozen=True)
class Kind:
    """How a model answers one kind of case, run or trial, in the two conditions."""

    baseline: Chances
    treated: Chances
    unread: tuple[float, float] = (0, 0)
    """The chance of no answer in each condition."""
    weight: float = 1

    def means(self) -> tuple[float, float]:
        baseline, treated = (fmean(c, c.values()) for c in (self.baseline, self.treated))
        return baseline, treated


@dataclass(frozen=True)
class Population:
    """A unit keeps its kind in both conditions and in all draws, which is what clusters them."""

    kinds: Sequence[Kind]
    in_turn: bool = False
    """Whether the design fixes each unit's kind, as it does a wording. If not, it is random."""

    def draw(
        self, rng: np.random.Generator, units: int, draws: int = 1
    ) -> list[tuple[Answers, Answers]]:
        """Each unit's answers in the baseline and in the treated condition."""
        if self.in_turn:
            kinds = np.arange(units) % len(self.kinds)
        else:
            kinds = rng.choice(len(self.kinds), units, p=self._shares(units))
        answers, cumulative = self._lookup
        places = (rng.random((units, 2, draws, 1)) >= cumulative[kinds, :, None]).sum(axis=-1)
        return [(tuple(baseline), tuple(treated)) for baseline, treated in answers[places].tolist()]

    def mean(self, figure: Callable[[Kind], float], units: int) -> float:
        return fmean(list(map(figure, self.kinds)), self._shares(units))

    def gap(self, units: int) -> float:
        """Treated less baseline, as if every answer had come."""
        return self.mean(lambda kind: kind.means()[1] - kind.means()[0], units)

    def _shares(self, units: int) -> list[float]:
        count = len(self.kinds)
        turns = [len(range(place, units, count)) for place in range(count)]
        weights = turns if self.in_turn else [kind.weight for kind in self.kinds]
        total = sum(weights)
        return [weight / total for weight in weights]

    @cached_property
    def _lookup(self) -> tuple[NDArray[np.object_], NDArray[np.float64]]:
        """Every answer with None last, and the cumulative chances by kind and condition."""
        values = sorted({value for kind in self.kinds for value in (*kind.baseline, *kind.treated)})
        sides = [(kind.baseline, kind.treated) for kind in self.kinds]
        weights = np.array([[[side.get(v, 0) for v in values] for side in two] for two in sides])
        cumulative = weights.cumsum(axis=-1)
        read = 1 - np.array([kind.unread for kind in self.kinds])[..., None]
        return np.array([*values, None]), cumulative / cumulative[..., -1:] * read


def coin(chance: float) -> Chances:
    return {0: 1 - chance, 1: chance}


def alike(baseline: Chances, treated: Chances, unread: tuple[float, float] = (0, 0)) -> Population:
    """Units of one kind."""
    return Population([Kind(baseline, treated, unread)])


def in_moods(baseline: Sequence[Chances], treated: Sequence[Chances]) -> Population:
    """Each side of a unit falls into one of its moods, and stays in it for all its draws."""
    return Population([Kind(*moods) for moods in product(baseline, treated)])


def null_and_effect(shapes: Callable[[bool], Mapping[str, T]]) -> Iterator[tuple[str, Case, T]]:
    """(shape, case, population) for each shape, without an effect and with one."""
    case: Case
    for case in ("null", "effect"):
        for shape, population in shapes(case == "effect").items():
            yield shape, case, population
