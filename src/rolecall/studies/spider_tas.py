"""Spider-TAS: what sets it apart from the other TAS study."""

from rolecall.studies.tas import tas_study
from rolecall.tasks.spider_tas import spider_tas

STUDY = tas_study(
    spider_tas,
    "spider",
    title="Spider-TAS",
    work="an SQL query",
    paper_split="dev",
    published={
        "ReTAS 4B": (0.614, 0.219, 0.102, 0.635),
        "QwQ-32B, dual view": (0.348, 0.269, 0.242, 0.603),
        "Qwen3-30B-A3B, dual view": (0.556, 0.25, 0.104, 0.609),
        "GLM-4.6, dual view": (0.342, 0.323, 0.183, 0.542),
    },
)
