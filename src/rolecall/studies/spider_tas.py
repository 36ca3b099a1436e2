"""Spider-TAS: what sets it apart from the other TAS study."""

from rolecall.studies.tas import tas_study
from rolecall.tasks.spider_tas import spider_tas

STUDY = tas_study(spider_tas, "spider", title="Spider-TAS", work="an SQL query", paper_split="dev")
