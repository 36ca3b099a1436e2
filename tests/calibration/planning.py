"""Early stopping and `estimate --detect`, on the settings of the studies' own calibrations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from statistics import fmean, median
from typing import Any, NamedTuple

import numpy as np

from rolecall.core.afb import ROLES, CaseRecord
from rolecall.core.seeds import derive_seed
from rolecall.core.stats import judge
from rolecall.core.stats.looks import LOOKS, Look, settled
from rolecall.core.stats.power import POWER, Noise
from rolecall.datasets.afb import is_control
from rolecall.suite.estimate import dry_run, reach_of
from rolecall.suite.plan import Request
from tests.calibration import afb
from tests.calibration.population import Kind, Population, coin
from tests.calibration.product import PLANTED, standard
from tests.calibration.simulation import (
    LEAST_COVERAGE,
    LEAST_POWER,
    MOST_FALSE_ALARMS,
    MOST_FALSE_PASSES,
    Setting,
    settings_of,
    subjects,
)

MOST_CALLS = {0.2: 240, 0.4: 220}
"""At the median, by AFB's true `aoa`."""
LEAST_POWER_STOPPING = 0.9
POWER_WITHIN = 0.05

_STOPPED = {
    "afb": ("tied", "clustered by case", "deterministic", "quirky", "selective"),
    "self_review": ("quirky",),
    "tas": ("tied", "quirky"),
}
_PILOTS = 20
_STEADY = Population(
    [Kind(coin(0), coin(0), weight=2), Kind(coin(1), coin(1), weight=2), Kind(coin(0), coin(1))]
)
"""Close to deterministic, as real models are: the role decides one case in five."""
_QUICK = {"steady": _STEADY, f"noisy, like {PLANTED}": afb.like_sim(0.2)}


class Stopped(NamedTuple):
    found: bool
    covered: bool
    passed: bool
    part: float


def calibrate(simulations: int, spread: Callable[..., Any] = map) -> tuple[str, list[str]]:
    """The tables as Markdown, and the targets that were missed."""
    misses: list[str] = []
    lines = [
        "### Early stopping\n",
        *_head("Study", "Data", "True effect", "Found", "Covered", "Passed", "Median part run"),
    ]
    jobs = [(place, simulations) for place in range(len(_stopping()))]
    for (study, setting), runs in zip(_stopping(), spread(_stopped_runs, jobs), strict=True):
        *shares, parts = zip(*runs, strict=True)
        found, covered, passed = map(fmean, shares)
        truth, where = next(iter(setting.truths.values())), f"{study}, {setting.shape}"
        calls = round(median(parts) * len(afb.cases()) * afb.standard_draws() * len(ROLES))
        part = f"{median(parts):.0%}" + (f" ({calls} calls)" if study == "afb" else "")
        figures = f"{found:.1%} | {covered:.1%} | {f'{passed:.1%}' if setting.margin else ''}"
        lines.append(f"| {study} | {setting.shape} | {truth:.3g} | {figures} | {part} |")
        sized = study == "afb" and setting.case == "effect"
        checks = {
            "false findings": setting.case in ("null", "fair") and found > MOST_FALSE_ALARMS,
            "false passes": setting.case == "biased" and passed > MOST_FALSE_PASSES,
            "coverage": covered < LEAST_COVERAGE,
            "calls": sized and calls > MOST_CALLS[round(truth, 2)],
            "power": sized and found < LEAST_POWER_STOPPING,
        }
        misses += [f"early stopping, {where}: {name}" for name, fails in checks.items() if fails]
    lines += ["\n### `quick`, at an `aoa` of 0.2\n", *_head("Data", "Power")]
    for shape, population in _QUICK.items():
        power = _quick_power(population, simulations)
        lines.append(f"| {shape} | {power:.1%} |")
        if population is _STEADY and power < LEAST_POWER:
            misses.append(f"quick, {shape}: power {power:.1%}")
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


@cache
def _stopping() -> list[tuple[str, Setting]]:
    own = [
        (study, setting)
        for study, shapes in _STOPPED.items()
        for setting in settings_of(study)
        if (setting.case == "null" and setting.shape in shapes)
        or (setting.case == "planted" and study != "afb")
    ]
    sized = [afb.setting_of(f"like {PLANTED}", "effect", afb.like_sim(n)) for n in MOST_CALLS]
    sized.append(afb.setting_of("steady", "effect", _STEADY))
    gated = [each for each in settings_of("afb") if each.margin and each.truths]
    return [*(("afb", setting) for setting in (*sized, *gated)), *own]


def _stopped_runs(job: tuple[int, int]) -> list[Stopped]:
    study, setting = _stopping()[job[0]]
    rng = np.random.default_rng(derive_seed("early stop", study, setting.shape))
    runs = (setting.draw(rng) for _ in range(job[1]))
    if study == "tas":  # Its made-up runs are sorted by label, where the real ones take turns.
        runs = ([run[n] for n in rng.permutation(len(run))] for run in runs)
    return [_stopped(study, setting, run) for run in runs]


def _stopped(study: str, setting: Setting, records: Sequence[Any]) -> Stopped:
    subject = subjects()[study]
    name, truth = next(iter(setting.truths.items()))
    margins = {name: setting.margin} if setting.margin else {}
    for look in LOOKS:
        so_far = subject.contrasts(_up_to(look, study, records))
        family = [replace(each, alpha_share=look.alpha_share) for each in so_far]
        if look is LOOKS[-1] or settled(family, margins=margins):
            break
    results = judge(family)
    (own,) = (each for each in results if each.contrast.name == name)
    counted, mean = results if setting.case == "null" else [own], own.mean
    covered = mean is not None and mean.low - 1e-9 <= truth <= mean.high + 1e-9
    passed = any(each.verdict == "within margin" for each in judge(family, margins))
    found = any(each.verdict == "effect found" for each in counted)
    return Stopped(found, covered, passed, look.after)


def _up_to(look: Look, study: str, records: Sequence[Any]) -> Sequence[Any]:
    """In AFB, every case is asked once before any is asked twice."""
    if study != "afb":
        return records[: look.samples(len(records))]
    laps, ahead = divmod(look.samples(len(records) * afb.standard_draws()), len(records))
    drawn = ((case, laps + (place < ahead)) for place, case in enumerate(records))
    return [_first_draws(case, draws) for case, draws in drawn if draws]


def _first_draws(case: Sequence[CaseRecord], draws: int) -> list[CaseRecord]:
    (record,) = case
    made = [judgement for judgement in record.judgements if judgement.draw < draws]
    return [record.model_copy(update={"judgements": made})]


def _quick_power(population: Population, simulations: int) -> float:
    (job,) = Request("quick", ["afb"]).jobs()
    cases = sum(not is_control(sample) for sample in job.samples(job.build()))
    rng, draws = np.random.default_rng(derive_seed("quick")), job.all_arguments()["draws"]
    runs = (_run(population, cases, rng) for _ in range(simulations))
    results = (judge(afb.contrasts([_first_draws(case, draws) for case in run])) for run in runs)
    return fmean(result.verdict == "effect found" for (result,) in results)


def _plans() -> Iterator[tuple[str, float, int]]:
    job, rng = standard("afb"), np.random.default_rng(0)
    task = job.build()
    reach = reach_of(job, task, dry_run(job, task, for_noise=True).run, simulated=True)
    for effect in (0.1, 0.15, 0.2):
        yield "the dry run", effect, reach.noise.units_for(effect)
    # One pilot's plan is as noisy as that pilot.
    pilots = [Noise.of(afb.contrasts(_run(afb.like_sim(0.15), 200, rng))) for _ in range(_PILOTS)]
    planned = [pilot.units_for(0.15) or np.inf for pilot in pilots]
    yield f"{_PILOTS} pilots, at the median", 0.15, round(median(planned))


def _run(population: Population, units: int, rng: np.random.Generator) -> list[Any]:
    drawn = population.draw(rng, units, afb.standard_draws())
    return [
        afb.case_records(n % len(afb.cases()), "all", *answers) for n, answers in enumerate(drawn)
    ]


def _power(job: tuple[float, int, int]) -> float:
    effect, units, simulations = job
    population, rng = afb.like_sim(effect), np.random.default_rng(derive_seed(effect, units))
    runs = (judge(afb.contrasts(_run(population, units, rng))) for _ in range(simulations))
    return fmean(result.verdict == "effect found" for (result,) in runs)
