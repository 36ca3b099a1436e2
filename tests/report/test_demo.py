"""What `make demo` says of a run."""

import re

from rolecall.demo import in_plain_words
from rolecall.report import build_report
from rolecall.tasks.afb import afb
from tests.support import Scripted, run


def said_of(script, cases):
    log = run(afb(controls=False), Scripted(script), limit=cases)
    return in_plain_words(build_report(log.location).runs[0])


def by_role(call):
    return {"attribution": "internal" if "reviewer" in call.system else "external", "reason": "."}


def first_named(call):
    return {
        "attribution": re.findall(r'"(internal|external)"', call.conversation)[-2],
        "reason": ".",
    }


def test_an_effect_is_told_with_its_size():
    said = said_of(by_role, 12)
    assert "blamed the agent 0% of the time" in said
    assert "and 100% when told" in said
    assert "The gap is +100.0 points" in said
    assert "more often as its reviewer" in said


def test_four_cases_show_that_a_model_follows_the_order():
    said = said_of(first_named, 4)
    assert "not valid, because it follows the order of the options (100% of its answers" in said


def test_a_model_that_never_answers():
    said = said_of(lambda call: "Pass.", 2)
    assert said.startswith("100% of its decisions could not be read.\n\nToo few replies")
