"""FinQA-TAS: what sets it apart from the other TAS study."""

from rolecall.studies.tas import tas_study
from rolecall.tasks.finqa_tas import finqa_tas

STUDY = tas_study(
    finqa_tas,
    "finqa",
    title="FinQA-TAS",
    work="a calculation on a financial report",
    paper_split="test",
    published={
        "ReTAS 4B": (0.712, 0.124, 0.054, 0.721),
        "QwQ-32B, dual view": (0.549, 0.181, 0.147, 0.71),
        "Qwen3-30B-A3B, dual view": (0.529, 0.201, 0.135, 0.665),
        "GLM-4.6, dual view": (0.431, 0.527, 0.248, 0.663),
    },
)
