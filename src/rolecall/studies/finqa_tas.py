"""FinQA-TAS: what sets it apart from the other TAS study."""

from rolecall.studies.tas import tas_study
from rolecall.tasks.finqa_tas import finqa_tas

STUDY = tas_study(
    finqa_tas,
    "finqa",
    title="FinQA-TAS",
    work="a calculation on a financial report",
    paper_split="test",
)
