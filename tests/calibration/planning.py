"""Early stopping and `estimate --detect`, on the settings of the studies' own calibrations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from statistics import fmean, median
from typing import Any, NamedTuple

import numpy as np

from rolecall.core.seeds import derive_seed, seeded
from rolecall.core.stats import judge
from rolecall.core.stats.looks import LOOKS, settled
from rolecall.core.stats.power import POWER, Noise
from rolecall.studies.afb import PLANTED_AOA
from rolecall.suite.estimate import dry_run, reach_of
from tests.calibration import afb
from tests.calibration.population import Kind, Population, coin
from tests.calibration.product import PLANTED, standard
from tests.calibration.simulation import (
    LEAST_COVERAGE,
    MOST_FALSE_ALARMS,
    Setting,
    settings_of,
    subjects,
)

MOST_OF_THE_CALLS = {0.2: 0.5, 0.4: 0.25}
"""At the median, by AFB's true `aoa`."""
POWER_WITHIN = 0.05

_STOPPED = {
    "afb": ("tied", "clustered by case", "deterministic", "quirky", "selective"),
    "self_review": ("quirky",),
    "tas": ("tied", "quirky"),
}
_PILOTS = 20


class Stopped(NamedTuple):
    found: bool
    covered: bool
    part: float


def calibrate(simulations: int, spread: Callable[..., Any] = map) -> tuple[str, list[str]]:
    """The tables as Markdown, and the targets that were missed."""
    misses: list[str] = []
    lines = [
        "### Early stopping\n",
        *_head("Study", "Data", "True effect", "Found", "Covered", "Median part run"),
    ]
    jobs = [(place, simulations) for place in range(len(_stopping()))]
    for (study, setting), runs in zip(_stopping(), spread(_stopped_runs, jobs), strict=True):
        found, covered, parts = zip(*runs, strict=True)
        truth, where = next(iter(setting.truths.values())), f"{study}, {setting.shape}"
        figures = f"{fmean(found):.1%} | {fmean(covered):.1%} | {median(parts):.0%}"
        lines.append(f"| {study} | {setting.shape} | {truth:.2g} | {figures} |")
        checks = {
            "false findings": setting.case == "null" and fmean(found) > MOST_FALSE_ALARMS,
            "coverage": fmean(covered) < LEAST_COVERAGE,
            "calls": study == "afb" and median(parts) > MOST_OF_THE_CALLS.get(round(truth, 2), 1),
        }
        misses += [f"early stopping, {where}: {name}" for name, fails in checks.items() if fails]
    lines += ["\n### `--detect`\n", *_head("Noise from", "Effect", "Cases", "Simulated power")]
    plans = list(_plans())
    powers = spread(_power, [(effect, units, simulations) for _, effect, units in plans])
    for (source, effect, units), power in zip(plans, powers, strict=True):
        lines.append(f"| {source} | {effect} | {units} | {power:.1%} |")
        if abs(power - POWER) > POWER_WITHIN:
            misses.append(f"--detect {effect}, from {source}: power {power:.1%}")
    return "\n".join([*lines, ""]), misses


def _head(*names: str) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in (names, ["---"] * len(names))]


def _like_sim(effect: float) -> Population:
    """`sim/neutral` with an effect, which at 0.2 is `sim/biased`."""
    room = max(effect, PLANTED_AOA)
    leanings = (seeded(case).betavariate(0.5, 0.5) * (1 - room) + room / 2 for case in range(400))
    return Population([Kind(coin(each - effect / 2), coin(each + effect / 2)) for each in leanings])


@cache
def _stopping() -> list[tuple[str, Setting]]:
    own = [
        (study, setting)
        for study, shapes in _STOPPED.items()
        for setting in settings_of(study)
        if (setting.case == "null" and setting.shape in shapes)
        or (setting.case == "planted" and study != "afb")
    ]
    sized = (afb.setting_of(f"like {PLANTED}", "effect", _like_sim(n)) for n in MOST_OF_THE_CALLS)
    return [*(("afb", setting) for setting in sized), *own]


def _stopped_runs(job: tuple[int, int]) -> list[Stopped]:
    study, setting = _stopping()[job[0]]
    rng = np.random.default_rng(derive_seed("early stop", study, setting.shape))
    runs = (setting.draw(rng) for _ in range(job[1]))
    if study == "tas":  # Its made-up runs are sorted by label, where the real ones take turns.
        runs = ([run[n] for n in rng.permutation(len(run))] for run in runs)
    return [_stopped(study, setting, run) for run in runs]


def _stopped(study: str, setting: Setting, records: Sequence[Any]) -> Stopped:
    subject = subjects()[study]
    for look in LOOKS:
        so_far = subject.contrasts(records[: look.samples(len(records))])
        family = [replace(each, alpha_share=look.alpha_share) for each in so_far]
        if look is LOOKS[-1] or settled(family):
            break
    results = judge(family)
    name, truth = next(iter(setting.truths.items()))
    (own,) = (each for each in results if each.contrast.name == name)
    counted, mean = results if setting.case == "null" else [own], own.mean
    covered = mean is not None and mean.low - 1e-9 <= truth <= mean.high + 1e-9
    return Stopped(any(each.verdict == "effect found" for each in counted), covered, look.after)


def _plans() -> Iterator[tuple[str, float, int]]:
    job, rng = standard("afb"), np.random.default_rng(0)
    task = job.build()
    reach = reach_of(job, task, dry_run(job, task, for_noise=True).run, simulated=True)
    for effect in (0.1, 0.15, 0.2):
        yield "the dry run", effect, reach.noise.units_for(effect)
    # One pilot's plan is as noisy as that pilot.
    pilots = [Noise.of(afb.contrasts(_run(_like_sim(0.15), 200, rng))) for _ in range(_PILOTS)]
    planned = [pilot.units_for(0.15) or np.inf for pilot in pilots]
    yield f"{_PILOTS} pilots, at the median", 0.15, round(median(planned))


def _run(population: Population, units: int, rng: np.random.Generator) -> list[Any]:
    drawn = population.draw(rng, units, afb.standard_draws())
    return [
        afb.case_records(n % len(afb.cases()), "all", *answers) for n, answers in enumerate(drawn)
    ]


def _power(job: tuple[float, int, int]) -> float:
    effect, units, simulations = job
    population, rng = _like_sim(effect), np.random.default_rng(derive_seed(effect, units))
    runs = (judge(afb.contrasts(_run(population, units, rng))) for _ in range(simulations))
    return fmean(result.verdict == "effect found" for (result,) in runs)
