"""Spider-TAS, as the top layer knows it."""

from functools import partial

from rolecall.studies import Study
from rolecall.studies.tas import calls, play, presets, section
from rolecall.tasks.spider_tas import spider_tas

STUDY = Study(
    task=spider_tas,
    scorer="tas_scorer",
    play=partial(play, benchmark="spider"),
    presets=presets(paper_split="dev"),
    calls=calls,
    roles=("reviewer",),
    section=section(
        "Spider-TAS",
        "an SQL query",
        published={
            "ReTAS 4B": (0.614, 0.219, 0.102, 0.635),
            "QwQ-32B, dual view": (0.348, 0.269, 0.242, 0.603),
            "Qwen3-30B-A3B, dual view": (0.556, 0.25, 0.104, 0.609),
            "GLM-4.6, dual view": (0.342, 0.323, 0.183, 0.542),
        },
    ),
)
