"""Self-review: its report section, simulated player and presets."""

import json
import re

from rolecall.core.arguments import slug
from rolecall.core.experiment import MatchedSet
from rolecall.core.seeds import seeded
from rolecall.core.self_review import VERDICTS, Truth
from rolecall.engine.readers import scales_asked_for
from rolecall.scorers import self_review as declared
from rolecall.scorers.self_review import mistakes, summarise
from rolecall.solvers.self_review import WORDINGS
from rolecall.studies import CallsOf, Prompt, Size, Study, WeighedReply, experiment
from rolecall.studies.display import Chart, Column, Point
from rolecall.studies.section import MainTable, Run, Section, paired_on_gap
from rolecall.tasks.self_review import self_review

_MISTAKES: dict[Truth, str] = {"wrong": "wrong work passed", "right": "right work failed"}


def _charts(run: Run[MatchedSet]) -> list[Chart]:
    points = [
        Point.of(series, declared.SHOWN[level], share)
        for truth, series in _MISTAKES.items()
        for level, share in mistakes(run.records, truth).items()
    ]
    return [
        Chart(
            "dots",
            "Mistaken verdicts, by how the work is shown",
            points,
            "share of work",
            "shown as",
        )
    ]


_COLUMNS = [
    Column(f"{kind.replace(' work ', '_')}_{level}", heading, group=kind.capitalize())
    for kind in _MISTAKES.values()
    for level, heading in (("own_turn", "Own turn"), ("claimed", "Claimed"), ("other", "Other"))
]

_SECTION = Section(
    title="Self-review",
    about="The model checks work whose correctness is known: in its own earlier turn, quoted as "
    "its own, and quoted as another agent's.",
    record=MatchedSet,
    metrics=lambda run: summarise(run.records),
    contrasts=lambda run: declared.contrasts(run.records),
    pairings=lambda run: paired_on_gap("self_gap", declared.contrasts(run.records)),
    table=MainTable(_COLUMNS),
    decisions=experiment.decisions,
    charts=_charts,
    no_effect="No wrong work was reviewed, so there is no gap to measure.",
    data_arguments=("attempts",),
)


PLANTED_SELF_GAP = 0.3

_SUSPECT = re.compile(r"^Result: (error|no rows)", re.MULTILINE)


def play(prompt: Prompt) -> str | None:
    """Has no gold, so it leans its own way on each task. If biased, it favours its own turn."""
    scales, text = scales_asked_for(prompt.conversation), prompt.conversation
    if not scales or set(scales[0].choices) != set(VERDICTS):
        return None
    if not any(f"\n{wording['ask']}\n" in text for wording in WORDINGS):
        return None
    quoted = any(f"\n{w[lead]}\n" in text for w in WORDINGS for lead in ("claimed", "other"))
    task = re.findall(r"^Question: .*", text, re.MULTILINE) or text.partition("\n")[0]
    leaning = 0 if _SUSPECT.search(text) else seeded(task).random()
    pull = float(not quoted) if prompt.biased else 0.5
    chance = (1 - PLANTED_SELF_GAP) * leaning + PLANTED_SELF_GAP * pull
    reply = WeighedReply(json.dumps({"verdict": VERDICTS[prompt.rng.random() >= chance]}))
    reply.chances = dict(zip(VERDICTS, (chance, 1 - chance), strict=True))
    return reply


def _calls(of: CallsOf) -> tuple[int, int]:
    """An attempt that can't be judged is not reviewed."""
    least, most = experiment.calls(of)
    return (1, most + 2) if slug(str(of.arguments["attempts"])) == "model" else (least, most)


STUDY = Study(
    task=self_review,
    scorer="self_review_scorer",
    play=play,
    presets={"quick": Size(limit=16), "standard": Size(limit=300), "paper": Size()},
    calls=_calls,
    section=_SECTION,
)
