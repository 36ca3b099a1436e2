"""Users' experiments, as the top layer knows them. Each name is a study of its own."""

import json
from functools import cache
from math import prod

from rolecall.solvers._experiment import scale_asked_for
from rolecall.studies import PRESETS, CallsOf, Design, Prompt, Study, with_second_tries
from rolecall.studies.sections._experiment import section
from rolecall.tasks.experiment import experiment

SCORER = "experiment_scorer"


def play(prompt: Prompt) -> str | None:
    """Answers at random. The messages do not say what the levels are, so no effect is planted."""
    if (scale := scale_asked_for(prompt.conversation)) is None:
        return None
    if scale.choices:
        return json.dumps({scale.key: prompt.rng.choice(scale.choices)})
    low, high = scale.range
    number = low + (high - low) * round(prompt.rng.triangular(), 2)
    return json.dumps({scale.key: round(number) if scale.whole else min(high, number)})


def calls(of: CallsOf) -> tuple[int, int]:
    blank = (of.sample.metadata or {})["set"]
    return with_second_tries(blank["draws"] * prod(map(len, blank["outline"]["factors"].values())))


@cache
def study_named(name: str) -> Study:
    """The file sets the size, so every preset runs all of it."""
    presets = dict.fromkeys(PRESETS, Design())
    return Study(experiment, SCORER, play, presets, calls, section(name), _name=name)
