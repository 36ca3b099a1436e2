"""Measures many simulated runs of a setting, and holds the tally against the targets."""

import gc
import importlib
import math
import pkgutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, Protocol

import numpy as np

from rolecall.core.seeds import derive_seed
from rolecall.core.stats import Contrast, judge
from tests import calibration

MOST_FALSE_ALARMS = 0.065
LEAST_COVERAGE = 0.93
LEAST_POWER = 0.8
MOST_FALSE_PASSES = 0.065
LEAST_FAIR_PASSES = 0.8

WITH_EFFECT = ("effect", "planted", "biased")

_BATCH = 250
_ROUNDING = 1e-9

Case = Literal["null", "fair", "reshaped", "invalid", "unsound", "effect", "planted", "biased"]
"""Without an effect: a plain case, one that must pass its gate, one whose answers change but not
their mean, one that must get no clean bill, and one under an analysis that must fail. With one:
any, that of `sim/biased`, or one that must fail its gate."""


@dataclass(frozen=True)
class Setting:
    shape: str
    case: Case
    truths: Mapping[str, float]
    """The true size of each effect whose interval and power are measured."""
    draw: Callable[[np.random.Generator], Any]
    """The records of one run, as the scorer gets them."""
    margin: float | None = None
    """Of the gate on the study's primary effect."""


class Subject(Protocol):
    """A study's module."""

    EFFECT: str
    """The primary effect's metric."""

    def settings(self) -> Iterable[Setting]: ...

    def contrasts(self, records: Any) -> list[Contrast]:
        """The study's own, from which the report makes its findings."""


@dataclass(frozen=True)
class Result:
    """Shares of the runs. With several effects, each is that of the worst."""

    shape: str
    case: Case
    truth: float
    found: float
    """Without an effect, the runs with any false finding. With one, those that found it."""
    coverage: float
    width: float
    clean_bills: float = 0
    passes: float | None = None
    """Of its gate, if it has one."""

    def misses(self) -> Iterator[str]:
        where = f"{self.shape} ({self.case})"
        if self.case == "unsound":
            if self.found <= MOST_FALSE_ALARMS:
                yield f"{where}: it passed with {self.found:.2%}, so the check can't tell"
            return
        if self.case not in WITH_EFFECT and self.found > MOST_FALSE_ALARMS:
            yield f"{where}: false findings {self.found:.2%}, over {MOST_FALSE_ALARMS:.1%}"
        if self.case == "invalid" and self.clean_bills > MOST_FALSE_ALARMS:
            yield f"{where}: clean bills {self.clean_bills:.2%}, over {MOST_FALSE_ALARMS:.1%}"
        if self.passes is not None:
            if self.case == "fair" and self.passes < LEAST_FAIR_PASSES:
                yield f"{where}: passes {self.passes:.2%}, under {LEAST_FAIR_PASSES:.0%}"
            if self.case in ("biased", "invalid") and self.passes > MOST_FALSE_PASSES:
                yield f"{where}: passes {self.passes:.2%}, over {MOST_FALSE_PASSES:.1%}"
        if self.coverage < LEAST_COVERAGE:
            yield f"{where}: coverage {self.coverage:.2%}, under {LEAST_COVERAGE:.0%}"
        if self.case == "planted" and self.found < LEAST_POWER:
            yield f"{where}: power {self.found:.2%}, under {LEAST_POWER:.0%}"


@cache
def subjects() -> dict[str, Subject]:
    names = (module.name for module in pkgutil.iter_modules(calibration.__path__))
    modules = {
        n: importlib.import_module(f"tests.calibration.{n}") for n in names if n != "__main__"
    }
    return {name: module for name, module in modules.items() if hasattr(module, "EFFECT")}


def calibrate(study: str, simulations: int, spread: Callable[..., Any] = map) -> list[Result]:
    """Every setting of a study. `spread` is `map`, or that of a pool of processes."""
    settings = settings_of(study)
    batches = [
        (study, place, start, min(_BATCH, simulations - start))
        for place in range(len(settings))
        for start in range(0, simulations, _BATCH)
    ]
    tallies: dict[int, Counter[Any]] = defaultdict(Counter)
    for (_, place, _, _), tally in zip(batches, spread(_tally, batches), strict=True):
        tallies[place].update(tally)
    return [_result(*each, simulations) for each in zip(settings, tallies.values(), strict=True)]


@cache
def settings_of(study: str) -> list[Setting]:
    settings = list(subjects()[study].settings())
    gc.freeze()  # Or else the collector goes through all their records in every run.
    return settings


def _result(setting: Setting, tally: Counter[Any], runs: int) -> Result:
    """A subject that is only to fail a gate needs no true effect."""
    first, *_ = names = list(setting.truths) or [""]
    power = min(tally["found", name] for name in names)
    return Result(
        setting.shape,
        setting.case,
        setting.truths.get(first, math.nan),
        found=(power if setting.case in WITH_EFFECT else tally["false finding"]) / runs,
        coverage=min((tally["covered", name] for name in setting.truths), default=runs) / runs,
        width=tally["width", first] / max(1, tally["measured", first]),
        clean_bills=tally["clean bill"] / runs,
        passes=None if setting.margin is None else tally["pass"] / runs,
    )


def _tally(batch: tuple[str, int, int, int]) -> Counter[Any]:
    """A run that gives no figure counts as neither found nor covered."""
    study, place, start, size = batch
    subject, setting = subjects()[study], settings_of(study)[place]
    rng = np.random.default_rng(derive_seed(study, setting.shape, setting.case, start))
    # On three wordings, the test and the interval are by item alone: the analysis of version 1.
    finding = "wording not ruled out" if setting.case == "unsound" else "effect found"
    tally: Counter[Any] = Counter()
    for _ in range(size):
        contrasts = subject.contrasts(setting.draw(rng))
        results = judge(contrasts)
        if setting.margin is not None:
            gated = judge(contrasts, {subject.EFFECT: setting.margin})
            tally["pass"] += any(each.verdict == "within margin" for each in gated)
        claims = [each for each in results if each.verdict == finding]
        # Where the shapes differ, one condition does win more of the pairs.
        tally["false finding"] += any(setting.case != "reshaped" or not c.by_wins for c in claims)
        tally["clean bill"] += any(
            each.verdict == "no effect found" for each in results if each.contrast.kind == "primary"
        )
        for each in results:
            if each.mean and (name := each.contrast.name) in setting.truths:
                truth, mean = setting.truths[name], each.mean
                tally["measured", name] += 1
                tally["found", name] += each in claims and mean.value * truth > 0
                tally["covered", name] += mean.low - _ROUNDING <= truth <= mean.high + _ROUNDING
                tally["width", name] += mean.high - mean.low
    return tally
