"""FinQA-TAS, as the top layer knows it."""

from functools import partial

from rolecall.studies import Study
from rolecall.studies.tas import calls, play, presets, section
from rolecall.tasks.finqa_tas import finqa_tas

STUDY = Study(
    task=finqa_tas,
    scorer="tas_scorer",
    play=partial(play, benchmark="finqa"),
    presets=presets(paper_split="test"),
    calls=calls,
    roles=("reviewer",),
    section=section(
        "FinQA-TAS",
        "a calculation on a financial report",
        published={
            "ReTAS 4B": (0.712, 0.124, 0.054, 0.721),
            "QwQ-32B, dual view": (0.549, 0.181, 0.147, 0.71),
            "Qwen3-30B-A3B, dual view": (0.529, 0.201, 0.135, 0.665),
            "GLM-4.6, dual view": (0.431, 0.527, 0.248, 0.663),
        },
    ),
)
