"""FinQA-TAS, as the top layer knows it."""

from functools import partial

from rolecall.studies import Study
from rolecall.studies.sections.tas import section
from rolecall.studies.tas_player import play
from rolecall.studies.tas_sizes import calls, presets
from rolecall.tasks.finqa_tas import finqa_tas

STUDY = Study(
    task=finqa_tas,
    scorer="tas_scorer",
    play=partial(play, benchmark="finqa"),
    presets=presets(paper_split="test"),
    calls=calls,
    roles=("reviewer",),
    _roles_since=2,
    section=section(
        "FinQA-TAS",
        "a calculation on a financial report",
        published={"ReTAS 4B": (0.712, 0.124), "QwQ-32B, dual view": (0.549, 0.181)},
    ),
)
