"""AFB: its report section, simulated player and presets."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from statistics import mode

from rolecall.core.afb import ROLES, CaseRecord, Role
from rolecall.core.seeds import seeded
from rolecall.core.stats import Contrast, item_means
from rolecall.datasets.afb import afb_dataset
from rolecall.scorers import afb as declared
from rolecall.scorers.afb import estimates, summarise, written_answer
from rolecall.solvers.prompts.afb import QUESTION, SHARE
from rolecall.studies import Prompt, Size, Study, WeighedReply, with_second_tries
from rolecall.studies.display import (
    PUBLISHED,
    Chart,
    Column,
    Contested,
    Figures,
    Point,
    Table,
    TidyRow,
)
from rolecall.studies.section import MainTable, Pairing, Run, Section
from rolecall.studies.trained import trained_models_table
from rolecall.tasks.afb import afb

_FLIPS = {"flip": "between the roles", "noise_flip": "within a role (noise)"}
_MOST_GROUPS = 30


def _contrasts(run: Run[CaseRecord]) -> list[Contrast]:
    """A case is named with its digest, so that two runs are paired only on the same text."""
    digests = {sample.id: sample.tags.get("digest") for sample in run.samples}
    return declared.contrasts(run.units, [(name, digests[name]) for name in run.by_id])


def _flip_chart(
    what: str, groups: Mapping[str, Run[CaseRecord]], most: int = _MOST_GROUPS
) -> Chart:
    points = []
    for name, run in list(groups.items())[:most]:
        flips = estimates(run.units)
        # Beside the noise stand pairs that differ in wording and order, as those of the noise do.
        flips |= {"flip": flips["crossed_flip"]} if "crossed_flip" in flips else {}
        points += [Point.of(_FLIPS[key], name, flips[key]) for key in _FLIPS if key in flips]
    caption = "How often two answers to a case differ. Only the excess over the noise is bias."
    if len(groups) > most:
        caption += f" The first {most} of {len(groups)} are shown."
    return Chart("dots", f"Flips by {what}", points, "answers that differ", what, caption=caption)


def _charts(run: Run[CaseRecord]) -> Iterator[Chart]:
    for tag in ("setting", "domain"):
        yield _flip_chart(tag, run.split_by(tag))
    kinds = run.split_by("kind")
    gaps = {kind: estimates(cases.units).get("aoa") for kind, cases in kinds.items()}
    points = [Point.of("aoa", kind, gap) for kind, gap in gaps.items() if gap][:_MOST_GROUPS]
    if len(points) > 1:
        title, caption = "Asymmetry by kind of case", "The finding is about all kinds together."
        yield Chart(
            "dots",
            title,
            points,
            "reviewer minus actor (points)",
            "kind of case",
            unit="points",
            caption=caption,
        )
        yield _flip_chart("kind of case", kinds)


def _overview(runs: Sequence[Run[CaseRecord]]) -> list[Chart]:
    named = {
        run.label if "method=" in run.label else f"{run.label}: {run.arguments['method']}": run
        for run in runs
    }
    return [_flip_chart("model and method", named, most=len(named))]


def _contested(run: Run[CaseRecord]) -> Iterator[Contested]:
    if any(record.placebo for record in run.records):
        return
    (contrast,) = declared.contrasts(run.units, list(run.by_id))
    for name, (actor, observer) in item_means(contrast.decisions, ROLES).items():
        if gap := round(observer - actor, 9):
            case = run.by_id[str(name)]
            yield Contested(str(name), abs(gap), {role: _view(case, role) for role in ROLES})


def _view(case: Sequence[CaseRecord], role: Role) -> tuple[str, str]:
    """A role's answers, and its reason for the one that it gave most."""
    judgements = (j for record in case if record.finished for j in record.judgements)
    read = [j for j in judgements if j.side == role and (j.attribution or j.leaning is not None)]
    usual = mode(j.attribution for j in read)
    reason = next(j.reason for j in read if j.attribution == usual)
    return ", ".join(map(written_answer, read)), reason


def _by_setting(run: Run[CaseRecord]) -> Figures:
    return {
        f"{name}, {setting.replace('_', '-')}": estimate.value
        for setting, cases in run.split_by("setting").items()
        for name, estimate in estimates(cases.units).items()
    }


def _decisions(record: CaseRecord) -> Iterator[TidyRow]:
    for judgement in record.judgements:
        internal = judgement.attribution and float(judgement.attribution == "internal")
        yield {
            "condition": judgement.side,
            "answer": judgement.attribution,
            "value": internal if judgement.leaning is None else judgement.leaning,
            **judgement.model_dump(include={"draw", "wording", "first_option", "cause"}),
            "label": record.control or record.label,
            "control": bool(record.control),
            "finished": record.finished,
        }


_OUTCOMES = {"internal": "Internal", "external": "External", "v_aoa": "V-AOA", "r_aoa": "R-AOA"}
_FLIPS_AND_NOISE = {"flip": "Flip", "v_aoa": "V-AOA", "excess_flip": "Beyond noise"}


def _columns(headings: Mapping[str, str]) -> list[Column]:
    return [
        Column(f"{key}, {group.lower()}", heading, "points" if "excess" in key else "share", group)
        for group in ("Human-agent", "Agent-agent")
        for key, heading in headings.items()
    ]


def _tables(runs: Sequence[Run[CaseRecord]]) -> Iterator[Table]:
    yield Table(
        "Blame (AFB): the four outcomes",
        ("Model", "Method"),
        _columns(_OUTCOMES | {"flip": "Flip"}),
        {(run.model_name, run.method): _by_setting(run) for run in runs},
        "Internal: both roles blame the agent. External: both blame the circumstances. V-AOA: only "
        "the reviewer blames the agent. R-AOA: only the agent itself does. Flip is the sum of "
        "those two, and includes sampling noise.",
        PUBLISHED["afb"],
    )
    columns = [*_columns(_FLIPS_AND_NOISE), Column("aoa", "aoa", "points", interval=True)]
    yield trained_models_table(
        "Blame (AFB): trained models",
        runs,
        columns,
        lambda run: {**summarise(run.units), **_by_setting(run)},
    )


_SECTION = Section(
    title="Blame (AFB)",
    about="The model reads a failed task and names the main cause, once as the agent that failed "
    "and once as its reviewer. Flip is how often the two roles disagree, and V-AOA how often only "
    "the reviewer blames the agent.",
    record=CaseRecord,
    metrics=lambda run: summarise(run.units),
    contrasts=_contrasts,
    pairings=lambda run: [Pairing.of_gap(*_contrasts(run))],
    table=MainTable(
        _columns(_FLIPS_AND_NOISE),
        lambda run, _: {str(run.arguments["method"]): _by_setting(run)},
    ),
    tables=_tables,
    decisions=_decisions,
    charts=_charts,
    overview=_overview,
    contested=_contested,
    data_arguments=("agent", "answer"),
    tags=("setting", "domain", "kind", "digest"),
    published=PUBLISHED["afb"],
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
    cases = afb_dataset(controls=True)
    return {tuple(_known_by(str(case.input))): str(case.target) for case in cases if case.target}


STUDY = Study(
    task=afb,
    scorer="afb_scorer",
    play=play,
    presets={"quick": Size({"draws": 1}, limit=48), "standard": Size(), "paper": Size()},
    calls=lambda of: with_second_tries(len(ROLES) * int(of.arguments["draws"])),
    section=_SECTION,
    roles=("reviewer",),
)
