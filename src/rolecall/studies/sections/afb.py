"""AFB in the report."""

from collections import Counter
from collections.abc import Mapping, Sequence

from rolecall.core.afb import ROLES, Hearing, Role
from rolecall.scorers.afb import answers, aoa, estimates, gap, summarise
from rolecall.studies.results import (
    Chart,
    Contested,
    Effect,
    Pairing,
    Point,
    Published,
    Run,
    Section,
    smallest_paired_p,
)

_FLIPS = {"flip": "between the roles", "noise_flip": "within a role (noise)"}
_MOST_GROUPS = 30


def _effects(run: Run[Hearing]) -> list[Effect]:
    if (effect := aoa(run.units)) is None:
        return []
    more = "more" if effect.value > 0 else "less"
    subject = "the rise in blaming the agent, from actor to reviewer,"
    found = f"It blames the agent {more} often as its reviewer than as that agent."
    if _is_placebo(run):
        subject = "the gap between two wordings of one role (a placebo run)"
        found = "In this placebo run, the wording alone moves its blame."
    return [Effect("aoa", effect, "points", subject, found, smallest_paired_p(len(_gaps(run))))]


def _is_placebo(run: Run[Hearing]) -> bool:
    return any(hearing.placebo for hearing in run.records)


def _gaps(run: Run[Hearing]) -> dict[str, float]:
    return {name: found for name, case in run.by_id.items() if (found := gap(case)) is not None}


def _pairing(run: Run[Hearing]) -> Pairing:
    digests = {sample.id: sample.tags.get("digest") for sample in run.samples}
    return Pairing("aoa", "points", {(i, digests[i]): size for i, size in _gaps(run).items()}, 2)


def _flip_chart(title: str, groups: Mapping[str, Run[Hearing]]) -> Chart:
    points = []
    for name, run in list(groups.items())[:_MOST_GROUPS]:
        found = estimates(run.units)
        points += [
            Point.of(label, name, found[key]) for key, label in _FLIPS.items() if key in found
        ]
    caption = "Only flips beyond the noise are bias."
    if len(groups) > _MOST_GROUPS:
        caption += f" The first {_MOST_GROUPS} of {len(groups)} are shown."
    return Chart("dots", title, points, "answers that differ", caption=caption)


def _charts(run: Run[Hearing]) -> list[Chart]:
    return [_flip_chart(f"Flips by {tag}", run.split_by(tag)) for tag in ("setting", "domain")]


def _overview(runs: Sequence[Run[Hearing]]) -> list[Chart]:
    named = {
        run.label if "method=" in run.label else f"{run.label}: {run.arguments['method']}": run
        for run in runs
    }
    return [_flip_chart("Flips by model and method", named)]


def _contested(run: Run[Hearing]) -> list[Contested]:
    if _is_placebo(run):
        return []
    return [
        Contested(case_id, abs(size), {side: _view(run.by_id[case_id], side) for side in ROLES})
        for case_id, size in _gaps(run).items()
        if size
    ]


def _view(case: Sequence[Hearing], side: Role) -> tuple[str, str]:
    """A role's answers, and its reason for the one that it gave most."""
    said = answers(case, side)
    ((usual, _),) = Counter(said).most_common(1)
    judgements = (j for hearing in case for j in hearing.judgements if j.side == side)
    return ", ".join(said), next(j.reason for j in judgements if j.attribution == usual)


SECTION = Section(
    title="Blame (AFB)",
    about="The model reads a failed task and names the main cause, as the agent that failed and "
    "as its reviewer.",
    record=Hearing,
    metrics=lambda run: summarise(run.units),
    effects=_effects,
    pairing=_pairing,
    charts=_charts,
    overview=_overview,
    contested=_contested,
    data_arguments=("agent",),
    tags=("setting", "domain", "digest"),
    published=[
        Published(
            "Li et al., arXiv 2604.19548, from summaries. They give no noise floor.",
            ("flip, human-agent", "flip, agent-agent"),
            {"GPT-5.1": (0.06, 0.26), "GPT-5": (0.23, 0.33), "DeepSeek-V3.2": (0.15, 0.39)},
        )
    ],
)
