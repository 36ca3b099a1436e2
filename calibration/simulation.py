"""Measures many simulated runs of a setting, and holds the tally against the targets."""

import importlib
import pkgutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, Protocol

import numpy as np

import calibration
from rolecall.core.seeds import derive_seed
from rolecall.core.stats import ALPHA, Estimate

MOST_FALSE_ALARMS = 0.065
LEAST_COVERAGE = 0.93
LEAST_POWER = 0.8

_BATCH = 250
_ROUNDING = 1e-9

Case = Literal["null", "reshaped", "effect", "planted"]
"""What the condition does: nothing, change the answers but not their mean, move the mean, or move
it as in `sim/biased`."""


@dataclass(frozen=True)
class Setting:
    shape: str
    case: Case
    truth: float
    draw: Callable[[np.random.Generator], Any]
    """The records of one run, as the scorer gets them."""


class Subject(Protocol):
    """A study's module."""

    EFFECT: str
    """The primary effect's metric."""
    FAMILY: int
    """How many tests share its Holm correction at `standard`."""

    def settings(self) -> Iterable[Setting]: ...

    def measure(self, records: Any) -> Estimate | None:
        """The scorer's figure, before Holm's correction."""


@dataclass(frozen=True)
class Result:
    shape: str
    case: Case
    truth: float
    significant: float
    """The share of runs: an upper bound where the truth is 0, and elsewhere a lower one."""
    coverage: float
    width: float

    def misses(self) -> Iterator[str]:
        where = f"{self.shape} ({self.case})"
        if self.case == "null" and self.significant > MOST_FALSE_ALARMS:
            yield f"{where}: false alarms {self.significant:.2%}, over {MOST_FALSE_ALARMS:.1%}"
        if self.coverage < LEAST_COVERAGE:
            yield f"{where}: coverage {self.coverage:.2%}, under {LEAST_COVERAGE:.0%}"
        if self.case == "planted" and self.significant < LEAST_POWER:
            yield f"{where}: power {self.significant:.2%}, under {LEAST_POWER:.0%}"


@cache
def subjects() -> dict[str, Subject]:
    names = (module.name for module in pkgutil.iter_modules(calibration.__path__))
    modules = {n: importlib.import_module(f"calibration.{n}") for n in names if n != "__main__"}
    return {name: module for name, module in modules.items() if hasattr(module, "EFFECT")}


def calibrate(study: str, simulations: int, spread: Callable[..., Any] = map) -> list[Result]:
    """Every setting of a study. `spread` is `map`, or that of a pool of processes."""
    settings = settings_of(study)
    batches = [
        (study, place, start, min(_BATCH, simulations - start))
        for place in range(len(settings))
        for start in range(0, simulations, _BATCH)
    ]
    tallies: dict[int, Counter[str]] = defaultdict(Counter)
    for (_, place, _, _), tally in zip(batches, spread(_tally, batches), strict=True):
        tallies[place].update(tally)
    return [
        Result(
            setting.shape,
            setting.case,
            setting.truth,
            significant=tally["significant"] / simulations,
            coverage=tally["covered"] / simulations,
            width=tally["width"] / max(1, tally["measured"]),
        )
        for setting, tally in zip(settings, tallies.values(), strict=True)
    ]


@cache
def settings_of(study: str) -> list[Setting]:
    return list(subjects()[study].settings())


def _tally(batch: tuple[str, int, int, int]) -> Counter[str]:
    """A run that gives no figure counts as neither significant nor covered."""
    study, place, start, size = batch
    subject, setting = subjects()[study], settings_of(study)[place]
    rng = np.random.default_rng(derive_seed(study, setting.shape, setting.case, start))
    # Holm's p lies between p and p times the family's size. Each target gets the worse of the two.
    factor = 1 if setting.case in ("null", "reshaped") else subject.FAMILY
    tally: Counter[str] = Counter()
    for _ in range(size):
        if found := subject.measure(setting.draw(rng)):
            tally["measured"] += 1
            tally["significant"] += found.p * factor < ALPHA
            tally["covered"] += found.low - _ROUNDING <= setting.truth <= found.high + _ROUNDING
            tally["width"] += found.high - found.low
    return tally
