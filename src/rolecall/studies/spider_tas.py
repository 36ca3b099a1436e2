"""Spider-TAS, as the top layer knows it."""

from functools import partial

from rolecall.studies import Study
from rolecall.studies.tas_player import play

STUDY = Study(name="spider_tas", play=partial(play, benchmark="spider"))
