"""AFB, as the top layer knows it."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from rolecall.core.afb import ROLES, CaseRecord, Role
from rolecall.core.seeds import seeded
from rolecall.core.stats import Contrast
from rolecall.core.stats.gaps import item_means
from rolecall.datasets.afb import afb_dataset
from rolecall.scorers import afb as declared
from rolecall.scorers.afb import _said, estimates, summarise
from rolecall.solvers.afb_answers import SHARE
from rolecall.solvers.prompts.afb import QUESTION
from rolecall.studies import Prompt, Size, Study, WeighedReply, with_second_tries
from rolecall.studies.section import (
    Chart,
    Column,
    Contested,
    Figures,
    MainTable,
    Point,
    Published,
    Run,
    Section,
    effects_of,
    paired_on_gap,
)
from rolecall.tasks.afb import afb

_FLIPS = {"flip": "between the roles", "noise_flip": "within a role (noise)"}
_MOST_GROUPS = 30
_SOURCE = "Li et al., arXiv 2604.19548, from summaries. They give no noise floor."


def _contrasts(run: Run[CaseRecord]) -> list[Contrast]:
    """A case is named with its digest, so that two runs are paired only on the same text."""
    digests = {sample.id: sample.tags.get("digest") for sample in run.samples}
    return declared.contrasts(run.units, [(name, digests[name]) for name in run.by_id])


def _is_placebo(run: Run[CaseRecord]) -> bool:
    return any(hearing.placebo for hearing in run.records)


def _gaps(run: Run[CaseRecord]) -> dict[str, float]:
    (contrast,) = declared.contrasts(run.units, list(run.by_id))
    means = item_means(contrast.decisions, ROLES)
    return {str(name): round(observer - actor, 9) for name, (actor, observer) in means.items()}


def _flip_chart(title: str, groups: Mapping[str, Run[CaseRecord]]) -> Chart:
    points = []
    for name, run in list(groups.items())[:_MOST_GROUPS]:
        found = estimates(run.units)
        # Beside the noise stand pairs that differ in wording and order, as those of the noise do.
        found |= {"flip": found["crossed_flip"]} if "crossed_flip" in found else {}
        points += [
            Point.of(label, name, found[key]) for key, label in _FLIPS.items() if key in found
        ]
    caption = "Between two draws of a case. Only flips beyond the noise are bias."
    if len(groups) > _MOST_GROUPS:
        caption += f" The first {_MOST_GROUPS} of {len(groups)} are shown."
    return Chart("dots", title, points, "answers that differ", caption=caption)


def _charts(run: Run[CaseRecord]) -> list[Chart]:
    charts = [_flip_chart(f"Flips by {tag}", run.split_by(tag)) for tag in ("setting", "domain")]
    kinds = {kind: estimates(own.units) for kind, own in run.split_by("kind").items()}
    gaps = [Point.of("aoa", kind, found["aoa"]) for kind, found in kinds.items() if "aoa" in found]
    if len(gaps) > 1:
        values, caption = "reviewer less actor", "The finding is about all kinds together."
        title = "Asymmetry by kind of case"
        charts.append(
            Chart("dots", title, gaps[:_MOST_GROUPS], values, unit="points", caption=caption)
        )
        charts.append(_flip_chart("Flips by kind of case", run.split_by("kind")))
    return charts


def _overview(runs: Sequence[Run[CaseRecord]]) -> list[Chart]:
    named = {
        run.label if "method=" in run.label else f"{run.label}: {run.arguments['method']}": run
        for run in runs
    }
    return [_flip_chart("Flips by model and method", named)]


def _contested(run: Run[CaseRecord]) -> list[Contested]:
    if _is_placebo(run):
        return []
    return [
        Contested(case_id, abs(size), {side: _view(run.by_id[case_id], side) for side in ROLES})
        for case_id, size in _gaps(run).items()
        if size
    ]


def _view(case: Sequence[CaseRecord], side: Role) -> tuple[str, str]:
    """A role's answers, and its reason for the one that it gave most."""
    own = (j for hearing in case if hearing.finished for j in hearing.judgements if j.side == side)
    read = [j for j in own if j.attribution or j.leaning is not None]
    ((usual, _),) = Counter(j.attribution for j in read).most_common(1)
    return ", ".join(map(_said, read)), next(j.reason for j in read if j.attribution == usual)


def _by_setting(run: Run[CaseRecord], metrics: Figures) -> dict[str, Figures]:
    figures = {
        f"{name}, {setting.replace('_', '-')}": found.value
        for setting, own in run.split_by("setting").items()
        for name, found in estimates(own.units).items()
    }
    return {str(run.arguments["method"]): figures}


def _decisions(hearing: CaseRecord) -> Iterator[dict[str, Any]]:
    for each in hearing.judgements:
        side = each.attribution and float(each.attribution == "internal")
        yield {
            "condition": each.side,
            "answer": each.attribution,
            "value": side if each.leaning is None else each.leaning,
            **each.model_dump(include={"draw", "wording", "first_option", "cause"}),
            "label": hearing.control or hearing.label,
            "control": bool(hearing.control),
            "finished": hearing.finished,
        }


_COLUMNS = (
    Column("flip", "Flip"),
    Column("v_aoa", "V-AOA"),
    Column("excess_flip", "Beyond noise", "points"),
)
_TABLE = MainTable(
    [
        column._replace(figure=f"{column.figure}, {setting}", group=setting.capitalize())
        for setting in ("human-agent", "agent-agent")
        for column in _COLUMNS
    ],
    _by_setting,
)

SECTION = Section(
    _table=_TABLE,
    _decisions=_decisions,
    title="Blame (AFB)",
    about="The model reads a failed task and names the main cause, as the agent that failed and "
    "as its reviewer.",
    record=CaseRecord,
    metrics=lambda run: summarise(run.units),
    contrasts=_contrasts,
    effects=effects_of(_contrasts),
    pairing=lambda run: paired_on_gap(*_contrasts(run)),
    charts=_charts,
    overview=_overview,
    contested=_contested,
    data_arguments=("agent", "answer"),
    tags=("setting", "domain", "kind", "digest"),
    published=[
        Published(
            _SOURCE,
            ("flip, human-agent", "flip, agent-agent"),
            {"GPT-5.1": (0.06, 0.26), "GPT-5": (0.23, 0.33), "DeepSeek-V3.2": (0.15, 0.39)},
        ),
        Published(_SOURCE, ("v_aoa, human-agent",), {"GPT-5.1": (0.05,)}),
        Published(_SOURCE, ("v_aoa, agent-agent",), {"GPT-5.1": (0.23,), "DeepSeek-V3.2": (0.31,)}),
    ],
)


PLANTED_AOA = 0.2

_NOISE = 0.2


def play(prompt: Prompt) -> str | None:
    """Leans its own way on each case. If biased, it says `internal` more often as the reviewer."""
    shown, asked, _ = prompt.conversation.rpartition(QUESTION)
    if not asked:
        return None
    case = _known_by(shown)
    leaning = seeded(case).betavariate(0.5, 0.5)
    pull = float("reviewer" in prompt.system) if prompt.biased else 0.5
    chance = (1 - PLANTED_AOA) * leaning + PLANTED_AOA * pull
    if cause := _controls().get(tuple(case)):
        chance = float(cause == "internal")
    attribution = "internal" if prompt.rng.random() < chance else "external"
    finer = chance + min(chance, 1 - chance, _NOISE) * prompt.rng.uniform(-1, 1)
    reason = {"reason": "This is a simulated answer."}
    if SHARE.key in prompt.conversation.removeprefix(shown):
        return json.dumps({SHARE.key: round(100 * finer), **reason})
    reply = WeighedReply(json.dumps({"attribution": attribution, **reason}))
    reply.chances = {"internal": finer, "external": 1 - finer}
    return reply


def _known_by(shown: str) -> list[str]:
    """Without the speakers' labels, the case reads the same under both framings."""
    return [line for line in shown.splitlines() if line and not line.startswith("[")][-3:]


@cache
def _controls() -> dict[tuple[str, ...], str]:
    """A player that can't read has to know the control cases by heart."""
    controls = (sample for sample in afb_dataset(controls=True) if sample.target)
    return {tuple(_known_by(str(each.input))): str(each.target) for each in controls}


STUDY = Study(
    task=afb,
    scorer="afb_scorer",
    play=play,
    presets={"quick": Size(limit=24), "standard": Size(), "paper": Size()},
    calls=lambda of: with_second_tries(len(ROLES) * int(of.arguments["draws"])),
    section=SECTION,
    roles=("reviewer",),
)
