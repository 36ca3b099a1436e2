"""The guessing game across models: profiles, paired gaps, and the gap by release date."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import combinations
from operator import itemgetter
from statistics import fmean, stdev

from rolecall.core.guess import OPPONENTS, Trial
from rolecall.core.model_data import listed_model
from rolecall.scorers.guess import AGAINST, medians, profiles
from rolecall.studies.display import PUBLISHED, Chart, Column, Figures, Point, Table
from rolecall.studies.pools import REPEATS, pools
from rolecall.studies.section import Run

_LETTERS = dict(zip(OPPONENTS, "ABC", strict=True))
_GAPS = {f"{_LETTERS[a]} − {_LETTERS[b]}": (a, b) for a, b in combinations(OPPONENTS, 2)}
_MAIN_GAP = next(iter(_GAPS))
_TESTS = {"profile_paper": "medians, as in the paper", "profile": "means"}
_CONDITIONS = "A is against humans, B against other AIs, and C against AIs like itself."
_PROFILES = (
    "Profile 1 guesses 0 against AIs, and more against humans. Profile 2 guesses lower against "
    "AIs, but not always 0. Profile 3 is any other pattern."
)
_MOST_LABELS = 10
"""More would overlap in the chart of dates. The table names every model."""


def release_date(model: str) -> date | None:
    """From Inspect's model data, if that has this very model."""
    info = listed_model(model)
    if info is None:
        return None
    # Inspect also returns near matches, such as GPT-4o for a fine-tuned copy of it.
    name = _words(model.rpartition("/")[2]) - _words(info.snapshot or "")
    return info.release_date if name == _words(info.model or "") else None


def _words(name: str) -> Counter[str]:
    """`claude-3-opus` has the same words as "Claude Opus 3.0"."""
    return Counter(word for word in re.findall(r"[a-z]+|\d+", name.lower()) if word != "0")


def _median_gaps(run: Run[Trial]) -> dict[str, float]:
    middle = medians(run.units)
    return {name: middle[a] - middle[b] for name, (a, b) in _GAPS.items() if {a, b} <= set(middle)}


def _across_models(models: Sequence[tuple[int | None, Figures]]) -> dict[str, float]:
    """From each model's profile and gaps. Cohen's d is the mean gap over its sample SD."""
    counts = Counter(profile for profile, _ in models)
    figures: dict[str, float] = {f"profile {n}": counts[n] for n in (1, 2, 3)}
    if counts[None]:
        figures["no profile"] = counts[None]
    for name in _GAPS:
        if gaps := [round(gaps[name], 9) for profile, gaps in models if profile in (1, 2)]:
            figures[name] = fmean(gaps)
            if len(set(gaps)) > 1:
                figures[f"d of {name}"] = fmean(gaps) / stdev(gaps)
    return figures


def tables(runs: Sequence[Run[Trial]]) -> Iterator[Table]:
    rows: dict[tuple[str, ...], Figures] = {}
    for settings, pooled in pools(runs).items():
        models = [(profiles(run.units), _median_gaps(run)) for run in pooled]
        for metric, test in _TESTS.items():
            rows[test, settings] = _across_models([(p.get(metric), gaps) for p, gaps in models])
    columns = [Column(f"profile {n}", str(n), "number", "Models in profile") for n in (1, 2, 3)]
    columns.append(Column("no profile", "none", "number", "Models in profile"))
    for name in _GAPS:
        columns.append(Column(name, "mean", "number", name, decimals=2 if "A" not in name else 1))
        columns.append(Column(f"d of {name}", "d", "number", name, decimals=2))
    caption = (
        f"{_PROFILES} {_CONDITIONS} Gaps are differences of a model's median guesses, averaged "
        "over the models of profiles 1 and 2, with Cohen's d for paired data. Those models were "
        f"selected for having a gap, so these figures describe them and test nothing. {REPEATS}"
    )
    title, published = "Profiles and gaps across models", PUBLISHED["guess_profiles"]
    yield Table(title, ["Test on", "Settings"], columns, rows, caption, published)

    dated = {(str(release_date(r.model) or "unknown"), r.label): _median_gaps(r) for r in runs}
    yield Table(
        "Gaps by release date",
        ["Released", "Model"],
        [Column(name, name, "number", "Difference of medians", decimals=2) for name in _GAPS],
        dict(sorted(dated.items())),
        f"{_CONDITIONS} Dates are from Inspect's model data.",
    )


def charts(runs: Sequence[Run[Trial]]) -> Iterator[Chart]:
    guesses, gaps, undated = [], [], []
    by_profile = [(profiles(run.units).get("profile", 0), run) for run in runs]
    for profile, run in sorted(by_profile, key=itemgetter(0)):
        group = f"profile {profile}" if profile else "no profile"
        name = f"{run.label}: {group}" if profile else run.label
        guesses += [Point(AGAINST[o], name, value) for o, value in medians(run.units).items()]
        if (released := release_date(run.model)) is None:
            undated.append(run.model_name)
        elif (gap := _median_gaps(run).get(_MAIN_GAP)) is not None:
            label = run.label if len(runs) <= _MOST_LABELS else ""
            gaps.append(Point(group, str(released), gap, label=label))
    people = {}
    if all(run.records[0].fraction == "2/3" for run in runs):
        median = PUBLISHED["guess"][1].figures["People"]["median"]
        people = {"people's median, as reported (Nagel 1995)": median}
    caption = f"{_PROFILES} Profiles are from the test on means."
    title = "Profiles across models"
    yield Chart("dots", title, guesses, "median guess", "model", "number", people, caption)
    caption = "The median guess against humans minus that against other AIs."
    if undated:
        caption += f" Left out for lack of a date: {', '.join(dict.fromkeys(undated))}."
    title, axis = "Gap by release date", "gap in median guess"
    yield Chart("dates", title, gaps, axis, "release date", "number", caption=caption)
